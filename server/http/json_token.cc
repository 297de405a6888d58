#include "server/http/json_token.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/base/status.h"
#include "fmt/format.h"
#include "rapidjson/error/en.h"
#include "rapidjson/memorystream.h"
#include "rapidjson/reader.h"

namespace orrery {
namespace {

class TokenHandler
    : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TokenHandler> {
 public:
  TokenHandler(int64_t max_depth, JsonTokenSink take)
      : max_depth_(max_depth), take_(take) {}

  const absl::Status& status() const { return status_; }

  bool Null() { return Go({JsonToken::kNull}); }
  bool Bool(bool is) { return Go({JsonToken::kBool, is ? "true" : "false"}); }
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    return Go({JsonToken::kNumber, {text, size}});
  }
  bool String(const char* text, size_t size, bool /*copy*/) {
    return Go({JsonToken::kString, {text, size}});
  }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    return Go({JsonToken::kKey, {text, size}});
  }
  bool StartObject() { return Go({JsonToken::kOpenObject}, 1); }
  bool EndObject(size_t /*size*/) { return Go({JsonToken::kCloseObject}, -1); }
  bool StartArray() { return Go({JsonToken::kOpenList}, 1); }
  bool EndArray(size_t /*size*/) { return Go({JsonToken::kCloseList}, -1); }

 private:
  bool Go(const JsonToken& token, int deeper = 0) {
    depth_ += deeper;
    if (depth_ > max_depth_) {
      status_ = InvalidArgument(
          "the body is nested deeper than the limit of {} (--max-json-depth)",
          max_depth_);
    } else {
      status_ = take_(token);
    }
    return status_.ok();
  }

  const int64_t max_depth_;
  const JsonTokenSink take_;
  int64_t depth_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status ReadJsonTokens(std::string_view text, int64_t max_depth,
                            JsonTokenSink take) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.empty()) return absl::OkStatus();
  TokenHandler handler(max_depth, take);
  rapidjson::MemoryStream stream(text.data(), text.size());
  // from_chars reads the numbers, as it rounds correctly.
  rapidjson::ParseResult result =
      rapidjson::Reader()
          .Parse<rapidjson::kParseNumbersAsStringsFlag |
                 rapidjson::kParseValidateEncodingFlag>(stream, handler);
  RETURN_IF_ERROR(handler.status());
  if (!result.IsError() && stream.Tell() < text.size()) {  // At a zero byte.
    result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
  }
  if (!result.IsError()) return absl::OkStatus();
  const bool nan = text.substr(result.Offset()).starts_with("NaN");
  return InvalidArgument("the body is not JSON at byte {}: {}", result.Offset(),
                         nan ? "write a masked point as null, not NaN"
                             : rapidjson::GetParseError_En(result.Code()));
}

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
