#ifndef ORRERY_SERVER_TRANSPORT_SETTINGS_H_
#define ORRERY_SERVER_TRANSPORT_SETTINGS_H_

#include <cstdint>
#include <string>

#include "proto/wire/stream.h"
#include "server/service/token.h"

namespace orrery {

// What the two ports take on. docs/limits.md lists them.
struct TransportLimits {
  // A gRPC message, or a JSON body.
  int64_t request_bytes = kMaxMessageBytes;
  // The arrays of one REST reply, before they become text.
  int64_t result_bytes = int64_t{2} << 30;
  int64_t json_depth = 32;
  // Under way on both ports together. Each has a thread.
  int64_t calls = 256;
  // Open on the HTTP port. Each has a thread.
  int64_t connections = 1024;
  int64_t idle_seconds = 60;
  // For the calls under way when the server is told to stop.
  int64_t grace_seconds = 10;
};

struct TransportSettings {
  Tokens tokens;
  TransportLimits limits = {};
  // In PEM. Both are empty for plain text.
  std::string certificate = {};
  std::string private_key = {};
};

// Fails unless the key is that of the certificate.
absl::Status CheckCertificate(const TransportSettings& settings);

}  // namespace orrery

#endif  // ORRERY_SERVER_TRANSPORT_SETTINGS_H_
