// The table of rpcs.inc as data.

#ifndef ORRERY_SERVER_TRANSPORT_RPCS_H_
#define ORRERY_SERVER_TRANSPORT_RPCS_H_

#include <string_view>

#include "server/service/token.h"

namespace orrery {

struct Rpc {
  enum Form { kUnary, kStreamIn, kStreamOut, kDownload };

  Form form;
  std::string_view name;
  Access access;
  std::string_view route;
};

inline constexpr Rpc kRpcs[] = {
#define ORRERY_RPC(form, method, request, response, access, route) \
  {Rpc::k##form, #method, Access::access, route},
#include "server/transport/rpcs.inc"
#undef ORRERY_RPC
};

// What the table does not list takes the full token.
constexpr Access AccessOf(std::string_view method) {
  for (const Rpc& rpc : kRpcs) {
    if (rpc.name == method) return rpc.access;
  }
  return Access::kFull;
}

}  // namespace orrery

#endif  // ORRERY_SERVER_TRANSPORT_RPCS_H_
