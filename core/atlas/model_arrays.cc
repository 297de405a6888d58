// A model as named arrays, and back.

#include <algorithm>
#include <utility>

#include "core/atlas/charts/chart_arrays.h"
#include "core/atlas/dynamics/guard.h"
#include "core/atlas/dynamics/kinds.h"
#include "core/atlas/model.h"
#include "core/data/array_reader.h"
#include "core/features/monomials.h"

namespace orrery::atlas {
namespace {

absl::StatusOr<std::vector<Index>> FindIndices(const NamedArrays& arrays,
                                               const std::string& name,
                                               Index size, Index lowest,
                                               Index highest) {
  ASSIGN_OR_RETURN(const auto array, FindArray<Index>(arrays, name, {size}));
  for (const Index value : array.values) {
    if (value < lowest || value > highest) {
      return InvalidArgument("the array '{}' holds {}, outside {} to {}", name,
                             value, lowest, highest);
    }
  }
  return std::vector(array.values.begin(), array.values.end());
}

void SaveCurvatures(const Geometry& geometry, NamedArrays& arrays) {
  const std::vector<Curvature>& curvatures = geometry.curvatures;
  const Index clusters = geometry.clusters();
  const Index rank = geometry.rank();
  Index modes = 0;
  for (const Curvature& curvature : curvatures) {
    modes = std::max(modes, curvature.modes.rows());
  }
  arrays["curvature_modes"] =
      StackCharts({clusters, modes, geometry.state_size()},
                  [&](Index k) { return curvatures[k].modes; });
  arrays["curvature_coefficients"] =
      StackCharts({clusters, CountMonomials(rank, 2), modes}, [&](Index k) {
        const Matrix& own = curvatures[k].coefficients;
        const Index own_rank = geometry.bases[k].rows();
        Matrix padded = Matrix::Zero(CountMonomials(rank, 2), own.cols());
        padded.topRows(1 + own_rank) = own.topRows(1 + own_rank);
        padded.middleRows(1 + rank, CountProducts(own_rank)) =
            own.bottomRows(CountProducts(own_rank));
        return padded;
      });
}

absl::Status LoadCurvatures(const NamedArrays& arrays, Geometry& geometry) {
  const Index clusters = geometry.clusters();
  const Index rank = geometry.rank();
  ArrayReader reader(arrays);
  const auto modes = reader.View("curvature_modes",
                                 {clusters, kAnyLength, geometry.state_size()});
  RETURN_IF_ERROR(reader.status());
  const Index count = modes.shape[1];
  const auto coefficients = reader.View(
      "curvature_coefficients", {clusters, CountMonomials(rank, 2), count});
  RETURN_IF_ERROR(reader.status());
  for (Index k = 0; k < clusters; ++k) {
    const Index own_rank = geometry.bases[k].rows();
    const auto padded =
        ChartPart(coefficients, k, CountMonomials(rank, 2), count);
    Matrix own(CountMonomials(own_rank, 2), count);
    own.topRows(1 + own_rank) = padded.topRows(1 + own_rank);
    own.bottomRows(CountProducts(own_rank)) =
        padded.middleRows(1 + rank, CountProducts(own_rank));
    geometry.curvatures.push_back(
        {std::move(own), ChartPart(modes, k, count, geometry.state_size())});
  }
  return absl::OkStatus();
}

absl::StatusOr<Geometry> LoadGeometry(const NamedArrays& arrays) {
  ArrayReader reader(arrays);
  Geometry geometry = {reader.Read("centroids", {kAnyLength, kAnyLength}), {}};
  const Index clusters = geometry.clusters();
  const Index size = geometry.state_size();
  const auto bases = reader.View("bases", {clusters, kAnyLength, size});
  if (reader.Has("weights")) geometry.weights = reader.Read("weights", {size});
  RETURN_IF_ERROR(reader.status());
  if ((geometry.weights.array() <= 0).any()) {
    return InvalidArgument("the array 'weights' must be positive");
  }
  ASSIGN_OR_RETURN(const auto ranks,
                   FindIndices(arrays, "ranks", clusters, 0,
                               std::min(size, bases.shape[1])));
  for (Index k = 0; k < clusters; ++k) {
    geometry.bases.emplace_back(ChartPart(bases, k, ranks[k], size));
  }
  if (reader.Has("curvature_modes")) {
    RETURN_IF_ERROR(LoadCurvatures(arrays, geometry));
  }
  return geometry;
}

absl::StatusOr<Envelope> LoadEnvelope(const NamedArrays& arrays,
                                      const Geometry& geometry) {
  const Index clusters = geometry.clusters();
  ArrayReader reader(arrays);
  Envelope envelope;
  envelope.mean = reader.Read("mean", {geometry.state_size()});
  const Vector distances = reader.Read("mean_distances", {2});
  envelope.deviations = reader.Read("deviations", {clusters, geometry.rank()});
  const auto global = reader.View("global_deviations", {kAnyLength}).values;
  envelope.global_deviations = Vector::Map(global.data(), std::ssize(global));
  envelope.largest_offsets = reader.Read("largest_offsets", {clusters});
  envelope.largest_residuals = reader.Read("largest_residuals", {clusters});
  RETURN_IF_ERROR(reader.status());
  if (distances.minCoeff() <= 0) {
    return InvalidArgument("the array 'mean_distances' must be positive");
  }
  envelope.spread = distances[0];
  envelope.largest_distance = distances[1];
  return envelope;
}

absl::Status AddDynamics(const DynamicsEntry& kind, const NamedArrays& arrays,
                         Model& model) {
  const Geometry& geometry = model.geometry;
  ASSIGN_OR_RETURN(const SharedDynamics free, LoadDynamics(arrays, geometry));
  RETURN_IF_ERROR(CheckSwitchesFit(geometry.clusters(), geometry.rank()));
  model.SetDynamics(free);
  // The guard comes from the search.
  if (kind.learner == nullptr || !arrays.contains("guard"))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto factors,
                   FindArray<double>(arrays, "guard",
                                     {geometry.clusters(), geometry.rank()}));
  Guard guard;
  for (Index k = 0; k < geometry.clusters(); ++k) {
    guard.emplace_back(ChartPart(factors, k, 1, geometry.bases[k].rows()));
  }
  model.SetDynamics(WithGuard(model.dynamics, std::move(guard)));
  return absl::OkStatus();
}

}  // namespace

NamedArrays ToArrays(Model model) {
  Geometry& geometry = model.geometry;
  const Envelope& envelope = model.envelope;
  NamedArrays arrays;
  arrays["centroids"] = ToArray(geometry.centroids);
  std::vector<Index> ranks(geometry.clusters());
  std::ranges::transform(geometry.bases, ranks.begin(), &Matrix::rows);
  arrays["ranks"] = ToArray(std::move(ranks));
  arrays["labels"] = ToArray(model.labels);
  if (geometry.weights.size() > 0)
    arrays["weights"] = ToArray(geometry.weights);
  if (!geometry.curvatures.empty()) SaveCurvatures(geometry, arrays);

  arrays["mean"] = ToArray(envelope.mean);
  arrays["mean_distances"] =
      ToArray(Vector{{envelope.spread, envelope.largest_distance}});
  arrays["deviations"] = ToArray(envelope.deviations);
  arrays["global_deviations"] = ToArray(envelope.global_deviations);
  arrays["largest_offsets"] = ToArray(envelope.largest_offsets);
  arrays["largest_residuals"] = ToArray(envelope.largest_residuals);

  if (model.dynamics != nullptr)
    arrays.merge(SaveDynamics(*model.dynamics, geometry));
  arrays["bases"] =
      StackCharts({geometry.clusters(), geometry.rank(), geometry.state_size()},
                  [&](Index k) { return std::move(geometry.bases[k]); });
  return arrays;
}

absl::StatusOr<Model> FromArrays(const NamedArrays& arrays) {
  Model model;
  ASSIGN_OR_RETURN(model.geometry, LoadGeometry(arrays));
  ASSIGN_OR_RETURN(model.envelope, LoadEnvelope(arrays, model.geometry));
  ASSIGN_OR_RETURN(model.labels, FindIndices(arrays, "labels", kAnyLength, -1,
                                             model.geometry.clusters() - 1));
  ASSIGN_OR_RETURN(const DynamicsEntry* kind, FindKind(arrays));
  if (kind != nullptr) RETURN_IF_ERROR(AddDynamics(*kind, arrays, model));
  return model;
}

}  // namespace orrery::atlas
