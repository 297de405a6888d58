#include "server/transport/address.h"

#include <arpa/inet.h>

#include <filesystem>

#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace orrery {

absl::StatusOr<Address> Address::Parse(const std::string& text) {
  constexpr std::string_view kUnix = "unix:";
  Address address;
  if (text.starts_with(kUnix) && text.size() > kUnix.size()) {
    address.path =
        std::filesystem::absolute(text.substr(kUnix.size())).lexically_normal();
    return address;
  }
  const size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > UINT16_MAX) {
    return InvalidArgument(
        "the address '{}' must be HOST:PORT, such as 127.0.0.1:7420, or "
        "unix:PATH",
        text);
  }
  address.host = text.substr(0, colon);
  if (address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

bool Address::IsLocal() const {
  in_addr ip = {};
  return !path.empty() || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 &&
          ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

std::string Address::ToString() const {
  return path.empty() ? fmt::format("{}:{}", host, port) : "unix:" + path;
}

}  // namespace orrery
