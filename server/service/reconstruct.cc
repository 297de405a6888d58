#include <utility>

#include "core/linalg/parallel.h"
#include "proto/convert/convert.h"
#include "server/service/states.h"
#include "server/service/verbs.h"

namespace orrery {

absl::StatusOr<v1::ReconstructSummary> RunReconstruct(
    const ServedModel& served, const v1::ReconstructRequest& request,
    const TensorSink& sink) {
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
    ASSIGN_OR_RETURN(const Matrix states, served.model->Reconstruct(arrays));
    RETURN_IF_ERROR(sink("states", WriteStates(states, served.layout)));
  }
  v1::ReconstructSummary summary;
  summary.set_model(served.name);
  summary.set_snapshots(cluster.shape(0));
  return summary;
}

}  // namespace orrery
