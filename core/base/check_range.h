#ifndef ORRERY_CORE_BASE_CHECK_RANGE_H_
#define ORRERY_CORE_BASE_CHECK_RANGE_H_

#include <optional>
#include <string_view>

#include "core/base/status.h"

namespace orrery {

// Accepts an option that is unset or within its bounds, which NaN is not.
template <typename T>
absl::Status CheckRange(std::string_view name, std::optional<T> value, T lowest,
                        T highest) {
  if (!value.has_value() || (*value >= lowest && *value <= highest)) {
    return absl::OkStatus();
  }
  return InvalidArgument("{} is {}, but must be from {} to {}", name, *value,
                         lowest, highest);
}

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_CHECK_RANGE_H_
