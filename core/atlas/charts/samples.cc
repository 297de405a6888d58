#include "core/atlas/charts/samples.h"

#include <algorithm>
#include <utility>

#include "core/base/random.h"

namespace orrery::atlas {

absl::StatusOr<CentroidDistances> CentroidDistances::Measure(
    const Snapshots& data, const Matrix& centroids, const Progress& progress) {
  CentroidDistances distances;
  distances.nearest_.resize(data.rows());
  if (centroids.rows() == 1) return distances;
  distances.ratios_.resize(data.rows(), centroids.rows());
  const auto visit = [&](Range rows, const Matrix& squares) {
    const Blocks tiles(rows, 4096);
    ParallelFor(tiles.count(), [&](Index t) {
      for (Index i = tiles[t].begin; i < tiles[t].end; ++i) {
        const auto squared = squares.row(i - rows.begin);
        const double least = squared.minCoeff(&distances.nearest_[i]);
        distances.ratios_.row(i) =
            (least / squared.array()).sqrt().cast<float>();
      }
    });
  };
  RETURN_IF_ERROR(ForEachDistances(data, Range{0, data.rows()}, centroids,
                                   {progress, "measuring distances"}, visit));
  return distances;
}

std::vector<Index> CentroidDistances::Sample(Index k, double band,
                                             const std::vector<Range>& ranges,
                                             Index most) const {
  std::vector<Index> near;
  for (const Range range : ranges) {
    for (Index row = range.begin; row < range.end; ++row) {
      if (Within(row, k, band)) near.push_back(row);
    }
  }
  return Random(k).Among(near, most);
}

Index MostSamples(Index clusters, Index terms) {
  constexpr Index kEnough = 25'000;
  return std::clamp(10 * terms, kEnough / clusters, kEnough);
}

absl::StatusOr<Matrix> CoordinatesOf(const Snapshots& data, RowList rows,
                                     const Geometry& geometry, Index k,
                                     const Progress& progress) {
  Matrix basis = geometry.bases[k];
  if (geometry.weights.size() > 0) {
    basis.array().rowwise() *= geometry.weights.array();
  }
  const Vector centroid = geometry.centroids.row(k);
  ASSIGN_OR_RETURN(auto projection, CenteredRows(data, rows, centroid, progress,
                                                 "sampling charts")
                                        .Project(basis));
  return std::move(projection.coordinates);
}

}  // namespace orrery::atlas
