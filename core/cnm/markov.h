// The cluster Markov model (Kaiser et al., 2014): probabilities p that evolve
// as p Q in steps of a fixed lag.

#ifndef ORRERY_CORE_CNM_MARKOV_H_
#define ORRERY_CORE_CNM_MARKOV_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/cnm/visits.h"

namespace orrery::cnm {

// Q (K, K), from all pairs `lag` rows apart within a trajectory. A cluster that
// starts no pair keeps its probability. `emphases` may be empty.
Matrix MarkovMatrix(std::span<const Index> labels,
                    const std::vector<Range>& trajectories, Index clusters,
                    Index lag, std::span<const Emphasis> emphases = {});

// The distributions (steps, K) after `probabilities` (K).
Matrix EvolveProbabilities(const Matrix& markov, Vector probabilities,
                           Index steps);

struct MarkovAnalysis {
  // (K): where the probability settles, averaged over any cycle.
  Vector stationary;
  // (K - 1), falling, in lags: -1 / ln|λ| for each eigenvalue but the first.
  // Infinite for one that never decays.
  std::vector<double> time_scales;
  // Clusters that are left for good.
  std::vector<Index> transient;
  // Clusters of the groups that are never left, other than the likeliest group.
  std::vector<Index> disconnected;
};

// `start` (K) is a distribution. It matters only if several groups of clusters
// are never left: each then keeps what flows into it from there.
absl::StatusOr<MarkovAnalysis> AnalyzeMarkov(const Matrix& markov,
                                             const Vector& start);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_MARKOV_H_
