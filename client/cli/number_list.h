#ifndef ORRERY_CLIENT_CLI_NUMBER_LIST_H_
#define ORRERY_CLIENT_CLI_NUMBER_LIST_H_

#include <string>
#include <type_traits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "google/protobuf/repeated_field.h"

namespace orrery::cli {

// Reads an option's value, such as "2,3,5", into a request's field.
template <typename T>
absl::Status ReadNumberList(std::string_view option, const std::string& text,
                            google::protobuf::RepeatedField<T>& numbers) {
  for (const absl::string_view entry :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    bool read = false;
    if constexpr (std::is_integral_v<T>) {
      read = absl::SimpleAtoi(entry, numbers.Add());
    } else {
      read = absl::SimpleAtod(entry, numbers.Add());
    }
    if (!read) {
      return InvalidArgument(
          "{} is '{}', but must be {}numbers with commas between them", option,
          text, std::is_integral_v<T> ? "whole " : "");
    }
  }
  return absl::OkStatus();
}

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_NUMBER_LIST_H_
