// Who may do what. docs/server.md gives the rules.

#ifndef ORRERY_SERVER_SERVICE_TOKEN_H_
#define ORRERY_SERVER_SERVICE_TOKEN_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace google::protobuf {
class Message;
}

namespace orrery {

// What a caller has, and what a call needs. Each includes those before it.
enum class Access { kOpen, kRun, kFull };

struct Tokens {
  std::string full;
  // Empty if there is no run-only token.
  std::string run = {};
};

// Fails with UNAUTHENTICATED unless the value of an Authorization header is
// "Bearer TOKEN". The time it takes tells nothing about the tokens.
absl::StatusOr<Access> CheckBearer(std::string_view authorization,
                                   const Tokens& tokens);

// Fails with PERMISSION_DENIED if a request names a stored data set, which a
// run would reveal. Temporary ones hold only what their caller sent.
absl::Status CheckRunOnly(const google::protobuf::Message& request);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_TOKEN_H_
