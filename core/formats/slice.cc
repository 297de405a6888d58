#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/open.h"

namespace orrery {

Range Slice::Within(Index length) const {
  const auto place = [length](Index index) {
    return std::clamp<Index>(index < 0 ? index + length : index, 0, length);
  };
  const Index begin = place(start.value_or(0));
  return {begin, std::max(begin, place(stop.value_or(length)))};
}

absl::StatusOr<Slice> ParseSlice(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), ':');
  std::array<std::optional<Index>, 3> numbers;
  bool valid = parts.size() == 2 || parts.size() == 3;
  for (size_t i = 0; valid && i < parts.size(); ++i) {
    valid = absl::StripAsciiWhitespace(parts[i]).empty() ||
            absl::SimpleAtoi(parts[i], &numbers[i].emplace());
  }
  if (!valid || numbers[2].value_or(1) < 1) {
    return InvalidArgument(
        "--rows is '{}', but must be START:STOP or START:STOP:STEP with a "
        "positive step, such as 0:1000, -200: or ::5",
        text);
  }
  return Slice{numbers[0], numbers[1], numbers[2].value_or(1)};
}

}  // namespace orrery
