#ifndef ORRERY_PROTO_WIRE_GRPC_RUNTIME_H_
#define ORRERY_PROTO_WIRE_GRPC_RUNTIME_H_

#include <mutex>

#include "absl/base/internal/sysinfo.h"
#include "grpc/grpc.h"

namespace orrery {

// Keeps gRPC running until the process ends. Otherwise it shuts down with its
// last channel or server, and if a write ever had to wait for a socket, that
// takes up to ten seconds.
inline void KeepGrpcRunning() {
  static std::once_flag once;
  std::call_once(once, [] {
    // gRPC 1.51 takes a lock between connect() and reading errno. Abseil counts
    // the processors when a lock is first contended, which sets errno where
    // there is no /sys, and so fails the connection. Have it count them now.
    absl::base_internal::NumCPUs();
    grpc_init();
  });
}

}  // namespace orrery

#endif  // ORRERY_PROTO_WIRE_GRPC_RUNTIME_H_
