// GoogleTest assertions on absl::Status and absl::StatusOr.

#ifndef ORRERY_TESTS_SUPPORT_STATUS_MATCHERS_H_
#define ORRERY_TESTS_SUPPORT_STATUS_MATCHERS_H_

#include <string>

#include "core/base/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace orrery {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// EXPECT_THAT(Fit(...), IsRejected("row 17")): an INVALID_ARGUMENT error whose
// message holds the text.
MATCHER_P(IsRejected, text, "is rejected with '" + std::string(text) + "'") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status.ToString();
  return absl::IsInvalidArgument(status) &&
         std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace orrery

#define ASSERT_OK(expression) \
  ASSERT_EQ(::orrery::StatusOf(expression), absl::OkStatus())

#define ASSERT_OK_AND_ASSIGN(target, expression)                      \
  ORRERY_ASSERT_OK_AND_ASSIGN(ORRERY_JOIN(result_, __LINE__), target, \
                              expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ORRERY_ASSERT_OK_AND_ASSIGN(result, target, expression) \
  auto result = (expression);                                   \
  ASSERT_OK(result);                                            \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // ORRERY_TESTS_SUPPORT_STATUS_MATCHERS_H_
