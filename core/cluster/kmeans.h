// k-means: K centres that minimize the summed squared distance from each point
// to its nearest (Lloyd, 1982).

#ifndef ORRERY_CORE_CLUSTER_KMEANS_H_
#define ORRERY_CORE_CLUSTER_KMEANS_H_

#include <cstdint>

#include "core/cluster/lloyd.h"
#include "core/cluster/method.h"
#include "core/data/pass.h"

namespace orrery {

struct KMeansOptions {
  Index clusters = 1;
  KMeansMethod method = KMeansMethod::kFull;
  uint64_t seed = 0;
  Team* team = nullptr;  // Shares the restarts, unless it is null.
};

// k-means on short rows (M, n). Seeds and restarts use a weighted sample; the
// best is finished on all rows. Fails if fewer than K rows differ.
absl::StatusOr<KMeansResult> KMeans(const Eigen::Ref<const FloatMatrix>& rows,
                                    const KMeansOptions& options,
                                    const Progress& progress);

extern const Errand kRestartsErrand;

}  // namespace orrery

#endif  // ORRERY_CORE_CLUSTER_KMEANS_H_
