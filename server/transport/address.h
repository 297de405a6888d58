#ifndef ORRERY_SERVER_TRANSPORT_ADDRESS_H_
#define ORRERY_SERVER_TRANSPORT_ADDRESS_H_

#include <string>

#include "absl/status/statusor.h"

namespace orrery {

// Where a server listens: HOST:PORT or unix:PATH.
struct Address {
  // "localhost" becomes 127.0.0.1, and a path becomes absolute, so that one
  // place has one spelling.
  static absl::StatusOr<Address> Parse(const std::string& text);

  // Whether only this machine can reach it.
  bool IsLocal() const;
  std::string ToString() const;

  std::string host;
  int port = 0;
  // Empty unless it is a Unix socket.
  std::string path;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_TRANSPORT_ADDRESS_H_
