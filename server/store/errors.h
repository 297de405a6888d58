#ifndef ORRERY_SERVER_STORE_ERRORS_H_
#define ORRERY_SERVER_STORE_ERRORS_H_

#include <string_view>

#include "absl/status/status.h"

namespace orrery {

// In a catch block: the exception as an error.
absl::Status ExceptionStatus();

// Calls a function that returns Status or StatusOr, and turns whatever it
// throws (SQLite's errors, a failed allocation) into an error.
template <typename Function>
auto Guarded(const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (...) {
    return ExceptionStatus();
  }
}

// After a failed system call: "cannot ACTION PATH: what errno says".
absl::Status FileError(std::string_view action, std::string_view path);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_ERRORS_H_
