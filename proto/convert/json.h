#ifndef ORRERY_PROTO_CONVERT_JSON_H_
#define ORRERY_PROTO_CONVERT_JSON_H_

#include <string>

#include "google/protobuf/message.h"
#include "nlohmann/json.hpp"

namespace orrery {

using Json = nlohmann::ordered_json;

// A message as scripts want it, which protobuf's own mapping is not: keys as in
// the .proto and in its order, 64-bit integers as numbers, zeros and empty
// lists included, and null for an optional value that is not set. A Tensor is
// nested lists. Messages and alternatives that are not set are left out, and so
// are bytes.
Json ToJson(const google::protobuf::Message& message);

// One line of text. NaN and infinities become null.
std::string Dump(const Json& json);

}  // namespace orrery

#endif  // ORRERY_PROTO_CONVERT_JSON_H_
