#ifndef ORRERY_PROTO_WIRE_GRPC_RUNTIME_H_
#define ORRERY_PROTO_WIRE_GRPC_RUNTIME_H_

#include <mutex>

#include "grpc/grpc.h"

namespace orrery {

// Keeps gRPC running until the process ends. Otherwise it shuts down with its
// last channel or server, and if a write ever had to wait for a socket, that
// takes up to ten seconds.
inline void KeepGrpcRunning() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

}  // namespace orrery

#endif  // ORRERY_PROTO_WIRE_GRPC_RUNTIME_H_
