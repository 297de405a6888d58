#ifndef ORRERY_SERVER_HTTP_SERVER_H_
#define ORRERY_SERVER_HTTP_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/http/route.h"
#include "server/transport/address.h"

namespace orrery {

// Offers routes over HTTP until it is destroyed, with a thread for each
// connection. The gate and whatever the routes use must outlive it.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Listen(Routes routes,
                                                            Address address,
                                                            Gate& gate);

  // Cancels the calls under way, and waits for them.
  ~HttpServer();

  // With the port that was chosen, if 0 was asked for.
  const Address& address() const;

 private:
  struct Parts;

  explicit HttpServer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_SERVER_H_
