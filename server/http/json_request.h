// Requests from JSON and from URLs, by the fields of their messages. Protobuf's
// own parser drops nulls from lists, and is slow on large and deep input.

#ifndef ORRERY_SERVER_HTTP_JSON_REQUEST_H_
#define ORRERY_SERVER_HTTP_JSON_REQUEST_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "orrery/v1/tensor.pb.h"

namespace orrery {

// A tensor of a request in which nulls became NaN.
struct TensorWithNulls {
  std::string place;
  const v1::Tensor* tensor;
};

// Fills an empty message from a JSON object; no text is an empty one. Keys are
// spelled as in the .proto, or in camelCase. An error names its place.
absl::StatusOr<std::vector<TensorWithNulls>> ReadJsonRequest(
    std::string_view text, int64_t max_depth,
    google::protobuf::Message& request);

// The field that a parameter of a URL sets, or null: the one of that name, or
// the list of them.
const google::protobuf::FieldDescriptor* FindParameter(
    const google::protobuf::Descriptor& message, const std::string& name);

// Sets that field, or adds to the front of that list.
absl::Status SetParameter(const std::string& name, const std::string& value,
                          google::protobuf::Message& request);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_JSON_REQUEST_H_
