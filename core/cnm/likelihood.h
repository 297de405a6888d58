// Choosing the order L. A model that replays its training data has the long-run
// statistics of the truth, so only predictions of unseen visits can judge L.

#ifndef ORRERY_CORE_CNM_LIKELIHOOD_H_
#define ORRERY_CORE_CNM_LIKELIHOOD_H_

#include <optional>
#include <vector>

#include "core/cnm/network.h"

namespace orrery::cnm {

// The highest order that is chosen without being asked for.
inline constexpr Index kHighestChosenOrder = 32;

// The log-likelihood of a held-out jump; entry i is for order i + 1.
struct Likelihoods {
  std::vector<double> means;
  std::vector<double> standard_errors;

  // The smallest of the rising `orders` within one standard error of their
  // best.
  Index ChooseAmong(const std::vector<Index>& orders) const;
  // The same of all the orders that were scored.
  Index ChooseOrder() const;
};

// Scores the orders up to `highest`. Each history's probabilities are smoothed
// towards those of its suffix (Witten and Bell, 1991), down to even chances for
// all `clusters`. Returns nothing if `held_out` has fewer than two jumps.
std::optional<Likelihoods> ScoreOrders(const Network& network,
                                       const Visits& held_out, Index clusters,
                                       Index highest);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_LIKELIHOOD_H_
