// One global POD basis, to compare an atlas with. An atlas does not keep it,
// but its charts describe the data's covariance: the spread of the centroids,
// plus each chart's variance along its modes. The leading eigenvectors of that
// are exact for one chart. For several, they miss only what all the charts
// miss.

#ifndef ORRERY_CORE_REPORT_GLOBAL_BASIS_H_
#define ORRERY_CORE_REPORT_GLOBAL_BASIS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/atlas/model.h"

namespace orrery::report {

// (K): each chart's share of the training snapshots.
Vector ChartShares(const atlas::Model& model);

// All that the projection needs of `states` (rows, N), whatever N is: (rows,
// K (r + 1)), the products of their offsets from the mean with that of each
// centroid, and then with its modes.
Matrix ChartOverlaps(const atlas::Model& model, ConstMatrixRef states);

// The listed values (rows, values.size()) of those states, as a global basis of
// the atlas's rank represents them.
absl::StatusOr<Matrix> ReconstructGlobally(const atlas::Model& model,
                                           ConstMatrixRef overlaps,
                                           const std::vector<Index>& values);

}  // namespace orrery::report

#endif  // ORRERY_CORE_REPORT_GLOBAL_BASIS_H_
