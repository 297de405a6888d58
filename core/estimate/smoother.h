#ifndef ORRERY_CORE_ESTIMATE_SMOOTHER_H_
#define ORRERY_CORE_ESTIMATE_SMOOTHER_H_

#include <deque>
#include <vector>

#include "core/estimate/filter.h"

namespace orrery::estimate {

// The smoother of Rauch, Tung and Striebel, for the consecutive `rows` of a
// filter that was told to smooth. Returns what all of them say about the first
// `count`. Without `with_factors`, the beliefs have only their means.
std::vector<Belief> Smooth(const std::deque<Outcome>& rows, Index count,
                           bool with_factors);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_SMOOTHER_H_
