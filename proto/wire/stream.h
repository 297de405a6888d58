// Streams of messages, apart from any transport.

#ifndef ORRERY_PROTO_WIRE_STREAM_H_
#define ORRERY_PROTO_WIRE_STREAM_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

namespace orrery {

// Bulk data travels in pieces of this size.
inline constexpr int64_t kPartBytes = 1 << 20;

// The largest message that a client or the server takes.
inline constexpr int kMaxMessageBytes = 64 << 20;

// Takes the next message. An error means that the receiver wants no more.
template <typename Message>
using Sink = std::function<absl::Status(Message)>;

// Gets the next message, or returns false at the end. A broken stream ends
// like a whole one, so readers check what they got against what was declared.
template <typename Message>
using Feed = std::function<bool(Message&)>;

// Sends bytes in the `data` field of a stream's messages. `sink` must outlive
// the result.
template <typename Message>
Sink<std::string_view> DataTo(const Sink<Message>& sink) {
  return [&sink](std::string_view bytes) {
    absl::Status status;
    for (size_t sent = 0; status.ok() && sent < bytes.size();
         sent += kPartBytes) {
      Message message;
      message.set_data(std::string(bytes.substr(sent, kPartBytes)));
      status = sink(std::move(message));
    }
    return status;
  };
}

}  // namespace orrery

#endif  // ORRERY_PROTO_WIRE_STREAM_H_
