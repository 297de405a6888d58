// Project, and Reconstruct, which undoes it.

#include "core/model/project.h"

#include <utility>

#include "core/linalg/parallel.h"
#include "proto/convert/convert.h"
#include "server/families/messages.h"
#include "server/service/states.h"
#include "server/service/verbs.h"

namespace orrery {

absl::StatusOr<v1::ProjectSummary> RunProject(const ServedModel& served,
                                              const Snapshots& data,
                                              const v1::ProjectRequest& request,
                                              const TensorSink& sink) {
  if (served.signature().window > 1)
    RETURN_IF_ERROR(CheckSameStep(data, served));
  const auto send = [&](Projection block) {
    if (request.omit_coordinates())
      block.arrays = {{"residual", block.arrays["residual"]}};
    RETURN_IF_ERROR(SendArrays(block.arrays, sink));
    if (!request.reconstruction()) return absl::OkStatus();
    return SendStates({{"reconstruction", block.reconstruction}}, served.layout,
                      sink);
  };
  ASSIGN_OR_RETURN(const ProjectionErrors errors,
                   Project(served.model, data, BlockRows(served.layout),
                           request.reconstruction(), send));
  v1::ProjectSummary summary;
  summary.set_model(served.name);
  summary.set_snapshots(data.rows());
  summary.set_mean_squared_error(errors.mean_squared);
  summary.set_mean_relative_error(errors.mean_relative);
  summary.set_unfamiliar_states(errors.unfamiliar);
  CopyValues(errors.warnings, summary.mutable_warnings());
  return summary;
}

absl::StatusOr<v1::ReconstructSummary> RunReconstruct(
    const ServedModel& served, const v1::ReconstructRequest& request,
    const TensorSink& sink) {
  if (served.model.transform().seasons() != nullptr) {
    return InvalidArgument(
        "{} follows the seasons, and coordinates have no dates: ask `orrery "
        "project` "
        "for the reconstruction",
        served.name);
  }
  const v1::Tensor& coordinates = request.coordinates();
  const v1::Tensor& cluster = request.cluster();
  if (coordinates.shape_size() != 2 || cluster.shape_size() != 1 ||
      cluster.shape(0) != coordinates.shape(0) || cluster.shape(0) < 1) {
    return InvalidArgument(
        "coordinates must be (rows, rank) and cluster (rows), as project gives "
        "them");
  }
  RETURN_IF_ERROR(CheckTensor(coordinates));
  RETURN_IF_ERROR(CheckTensor(cluster));
  const Blocks blocks(cluster.shape(0), BlockRows(served.layout));
  for (Index b = 0; b < blocks.count(); ++b) {
    NamedArrays arrays;
    ASSIGN_OR_RETURN(arrays["cluster"],
                     FromProto(SliceRows(cluster, blocks[b])));
    ASSIGN_OR_RETURN(arrays["coordinates"],
                     FromProto(SliceRows(coordinates, blocks[b])));
    ASSIGN_OR_RETURN(const Members members,
                     served.model.rom().FromCoordinates(arrays));
    RETURN_IF_ERROR(SendStates({{"states", served.model.Decode(members)}},
                               served.layout, sink));
  }
  v1::ReconstructSummary summary;
  summary.set_model(served.name);
  summary.set_snapshots(cluster.shape(0));
  return summary;
}

}  // namespace orrery
