#include "core/atlas/territory.h"

#include "core/linalg/kernels.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {

absl::StatusOr<Territory> Territory::Measure(const Snapshots& data,
                                             const Matrix& centroids,
                                             const Progress& progress) {
  Territory territory;
  territory.nearest_.resize(data.rows());
  if (centroids.rows() == 1) return territory;
  territory.ratios_.resize(data.rows(), centroids.rows());
  const auto visit = [&](Range rows, const MatrixView& tile) {
    Vector squared(centroids.rows());
    for (Index i = rows.begin; i < rows.end; ++i) {
      SquaredDistances(tile.row(i - rows.begin).data(), centroids,
                       squared.data());
      const double least = squared.minCoeff(&territory.nearest_[i]);
      territory.ratios_.row(i) = (least / squared.array()).sqrt().cast<float>();
    }
  };
  RETURN_IF_ERROR(ForEachTile(data, progress, "measuring distances", visit));
  return territory;
}

}  // namespace orrery::atlas
