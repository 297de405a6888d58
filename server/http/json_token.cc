#include "server/http/json_token.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "fmt/format.h"

namespace orrery {

std::string JsonToken::Describe() const {
  if (kind == kNull) return "null";
  if (kind == kOpenList) return "a list";
  if (kind == kOpenObject) return "an object";
  return kind == kString ? fmt::format("\"{:.40}\"", text)
                         : fmt::format("{:.40}", text);
}

template <typename Number>
std::optional<Number> JsonToken::As() const {
  Number value = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, value);
  if (read.ec == std::errc() && read.ptr == end && std::isfinite(value)) {
    return value;
  }
  if constexpr (std::is_integral_v<Number>) {
    // Beyond 2^53, a double may not be the number that was written.
    const std::optional<double> real = As<double>();
    if (real && std::abs(*real) < 0x1p53 && *real == std::trunc(*real) &&
        std::in_range<Number>(static_cast<int64_t>(*real))) {
      return static_cast<Number>(*real);
    }
  }
  return std::nullopt;
}

template std::optional<double> JsonToken::As() const;
template std::optional<int32_t> JsonToken::As() const;
template std::optional<int64_t> JsonToken::As() const;
template std::optional<uint32_t> JsonToken::As() const;
template std::optional<uint64_t> JsonToken::As() const;

}  // namespace orrery
