#ifndef ORRERY_CORE_EVALUATE_IMPLIED_TIME_SCALE_H_
#define ORRERY_CORE_EVALUATE_IMPLIED_TIME_SCALE_H_

#include <cmath>
#include <functional>

#include "core/base/matrix.h"

namespace orrery {

struct ImpliedTimeScale {
  Index lag = 1;
  double rows = 0;  // The time in which the slowest motion decays by e.
};

// Features that miss part of a slow motion make it look fast at short lags
// (Swope, Pitera and Suits, 2004). This doubles the lag, up to `longest`, for
// as long as the time scale rises by a tenth. `eigenvalue` gives that of the
// motion at a lag.
inline ImpliedTimeScale ConvergeTimeScale(
    Index lag, Index longest, const std::function<double(Index)>& eigenvalue) {
  const auto at = [&](Index tried) {
    return ImpliedTimeScale{
        tried, -static_cast<double>(tried) / std::log(eigenvalue(tried))};
  };
  ImpliedTimeScale found = at(lag);
  // Past the time scale itself, little but noise is left to measure.
  while (2 * found.lag <= longest &&
         static_cast<double>(2 * found.lag) <= found.rows) {
    const ImpliedTimeScale next = at(2 * found.lag);
    if (!(next.rows > 1.1 * found.rows && std::isfinite(next.rows))) break;
    found = next;
  }
  return found;
}

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_IMPLIED_TIME_SCALE_H_
