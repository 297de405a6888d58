#ifndef ORRERY_SERVER_HTTP_JSON_TOKEN_H_
#define ORRERY_SERVER_HTTP_JSON_TOKEN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace orrery {

// One event of the JSON parser.
struct JsonToken {
  enum Kind {
    kNull,
    kBool,
    kNumber,
    kString,
    kKey,
    kOpenObject,
    kCloseObject,
    kOpenList,
    kCloseList,
  };

  // For messages: 12, "text", null, a list or an object.
  std::string Describe() const;

  // The value of a number or a string, if it is one that the type holds. 10.0
  // and 1e3 are whole numbers. `Number` is double or a 32- or 64-bit integer.
  template <typename Number>
  std::optional<Number> As() const;

  Kind kind;
  // A number as it was written, a string without its escapes, or "true".
  std::string_view text = {};
};

using JsonTokenSink = absl::FunctionRef<absl::Status(const JsonToken&)>;

// Gives `take` each token of the text, which may be empty, until either fails.
absl::Status ReadJsonTokens(std::string_view text, int64_t max_depth,
                            JsonTokenSink take);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_JSON_TOKEN_H_
