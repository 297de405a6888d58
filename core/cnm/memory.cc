#include <algorithm>

#include "core/cnm/fit.h"
#include "core/cnm/model.h"
#include "core/cnm/sweep.h"
#include "core/pod/memory.h"
#include "core/pod/span.h"

namespace orrery::cnm {
namespace {

// What a choice of K is taken to give.
constexpr Index kLikelyClusters = 50;
// Tiles, trial runs and the like.
constexpr double kWorkspaceValues = 4e6;

}  // namespace

double FitBytes(const Options& options, const Snapshots& data) {
  const auto rows = static_cast<double>(data.rows());
  const auto cols = static_cast<double>(data.cols());
  const auto clusters = static_cast<double>(
      std::clamp<Index>(options.clusters.value_or(kLikelyClusters), 0,
                        std::min(data.rows(), kMostClusters)));
  const double compressed = SnapshotSpan::Suits(data)
                                ? SnapshotSpan::Values(data)
                                : CompressionValues(data, kDirections);
  // Labels, bounds and visits, and a copy of the short rows to try or align.
  const double by_row = rows * (16 + std::min<double>(cols, kDirections));
  // Centroids are held as anchors, as sums and as the model.
  const double centroids =
      3 * clusters * cols *
      static_cast<double>(
          1 + (data.layout().drivers.empty() ? 0 : data.extents().size()));
  return sizeof(double) * (kWorkspaceValues + compressed + by_row + centroids +
                           6 * clusters * clusters);
}

}  // namespace orrery::cnm
