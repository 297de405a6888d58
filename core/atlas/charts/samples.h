// Picks the snapshots in and around a chart that its regressions train on.

#ifndef ORRERY_CORE_ATLAS_CHARTS_SAMPLES_H_
#define ORRERY_CORE_ATLAS_CHARTS_SAMPLES_H_

#include <vector>

#include "core/atlas/charts/geometry.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {

// How near each snapshot is to each centroid.
class CentroidDistances {
 public:
  // `centroids` is (K, N). Takes one pass over the data, unless K = 1.
  static absl::StatusOr<CentroidDistances> Measure(const Snapshots& data,
                                                   const Matrix& centroids,
                                                   const Progress& progress);

  // (M): the chart with the nearest centroid.
  const std::vector<Index>& nearest() const { return nearest_; }

  // Whether centroid k is within `band` times the row's nearest distance.
  bool Within(Index row, Index k, double band) const {
    return k == nearest_[row] || band * ratios_(row, k) > 1;
  }

  // Up to `most` rows, spread evenly over those of `ranges` that are within
  // `band` of chart k.
  std::vector<Index> Sample(Index k, double band,
                            const std::vector<Range>& ranges, Index most) const;

 private:
  FloatMatrix ratios_;  // (M, K): the nearest distance over each distance.
  std::vector<Index> nearest_;
};

// The most samples for one chart's regression on that many terms: enough to
// compare settings by.
Index MostSamples(Index clusters, Index terms);

// The coordinates (rows, r_k) in chart k of the listed snapshots.
absl::StatusOr<Matrix> CoordinatesOf(const Snapshots& data, RowList rows,
                                     const Geometry& geometry, Index k,
                                     const Progress& progress);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_CHARTS_SAMPLES_H_
