#include "core/atlas/charts/diagnostics.h"

#include <algorithm>

#include "core/atlas/charts/samples.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {
namespace {

constexpr double kBoundaryBand = 1.15;

ErrorTally TallyOf(Vector state, Vector projected, const Vector& scale) {
  if (scale.size() > 0) {
    state.array() *= scale.array();
    projected.array() *= scale.array();
  }
  const double error = (projected - state).norm();
  return {1, error * error, state.norm() > 0 ? error / state.norm() : 0};
}

void AddTally(const ErrorTally& more, ErrorTally& tally) {
  tally.count += more.count;
  tally.squared += more.squared;
  tally.relative += more.relative;
}

Vector ProjectOn(const Geometry& geometry, Index k, const Vector& state) {
  ReducedStates reduced = {{k}, Matrix::Zero(1, geometry.rank())};
  reduced.coordinates.leftCols(geometry.bases[k].rows()) =
      geometry.Coordinates(k, state);
  return geometry.Decode(reduced);
}

}  // namespace

void Diagnostics::operator+=(const Diagnostics& other) {
  AddTally(other.all, all);
  AddTally(other.at_boundaries, at_boundaries);
  AddTally(other.after_switches, after_switches);
}

absl::StatusOr<Diagnostics> Diagnose(const Geometry& geometry,
                                     const Snapshots& data,
                                     const Progress& progress,
                                     const Vector& scale) {
  RETURN_IF_ERROR(data.CheckFinite({0, data.rows()}));
  ASSIGN_OR_RETURN(
      const CentroidDistances distances,
      CentroidDistances::Measure(data, geometry.centroids, progress));
  const std::vector<Index>& nearest = distances.nearest();
  const Blocks tiles(data.rows(), (1 << 20) / data.cols());
  Stage work(progress, "measuring errors", tiles.count());
  const auto over_tile = [&](Index t) -> absl::StatusOr<Diagnostics> {
    ASSIGN_OR_RETURN(const Matrix states, data.Read(tiles[t]));
    const Matrix projected = geometry.Decode(geometry.Encode(states));
    Diagnostics sums;
    for (Index i = 0; i < states.rows(); ++i) {
      const Index row = tiles[t].begin + i;
      const ErrorTally error = TallyOf(states.row(i), projected.row(i), scale);
      AddTally(error, sums.all);
      Index near = 0;
      for (Index k = 0; k < geometry.clusters(); ++k) {
        near += distances.Within(row, k, kBoundaryBand) ? 1 : 0;
      }
      if (near > 1) AddTally(error, sums.at_boundaries);
      const bool starts =
          std::ranges::binary_search(data.extents(), row, {}, &Range::begin);
      if (!starts && nearest[row - 1] != nearest[row]) {
        AddTally(TallyOf(states.row(i),
                         ProjectOn(geometry, nearest[row - 1], states.row(i)),
                         scale),
                 sums.after_switches);
      }
    }
    RETURN_IF_ERROR(work.Advance(1));
    return sums;
  };
  return ParallelSum<Diagnostics>({0, tiles.count()}, over_tile);
}

}  // namespace orrery::atlas
