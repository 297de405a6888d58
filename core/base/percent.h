#ifndef ORRERY_CORE_BASE_PERCENT_H_
#define ORRERY_CORE_BASE_PERCENT_H_

#include <cmath>
#include <string>

#include "fmt/format.h"

namespace orrery {

// A share as a person would say it: "0.0271%", "1250%", "under 0.001%".
inline std::string FormatPercent(double share) {
  const double size = std::abs(100 * share);
  if (size > 0 && size < 1e-3) return "under 0.001%";
  if (size >= 1e6) return "over 1000000%";
  return size < 999 ? fmt::format("{:.3g}%", 100 * share)
                    : fmt::format("{:.0f}%", 100 * share);
}

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_PERCENT_H_
