// Building and passing on absl::Status errors.
//
// A message names the field or the file and line, the value, the rule that it
// breaks, and what to do.

#ifndef ORRERY_CORE_BASE_STATUS_H_
#define ORRERY_CORE_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fmt/core.h"

namespace orrery {

template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format,
                   Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// The caller's mistake: a bad option, file or state.
template <typename... Args>
absl::Status InvalidArgument(fmt::format_string<Args...> format,
                             Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format,
               std::forward<Args>(args)...);
}

}  // namespace orrery

// The expression may hold a lambda that uses the macro itself.
#define RETURN_IF_ERROR(expression) \
  ORRERY_RETURN_IF_ERROR(ORRERY_JOIN(returned_, __COUNTER__), expression)

// ASSIGN_OR_RETURN(auto value, FunctionReturningStatusOr());
#define ASSIGN_OR_RETURN(target, expression) \
  ORRERY_ASSIGN_OR_RETURN(ORRERY_JOIN(result_, __LINE__), target, expression)

#define ORRERY_JOIN(a, b) ORRERY_JOIN_EXPANDED(a, b)
#define ORRERY_JOIN_EXPANDED(a, b) a##b
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ORRERY_RETURN_IF_ERROR(status, expression)                       \
  do {                                                                   \
    if (absl::Status status = (expression); !status.ok()) return status; \
  } while (false)
#define ORRERY_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) return std::move(result).status();      \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // ORRERY_CORE_BASE_STATUS_H_
