#ifndef ORRERY_SERVER_GRPC_SERVER_H_
#define ORRERY_SERVER_GRPC_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/transport/address.h"

namespace grpc {
class Channel;
}

namespace orrery {

class Gate;
class Service;

// Offers a service over gRPC until it is destroyed. The service must outlive
// it.
class GrpcServer {
 public:
  // Listens with reflection and the health service. Calls pass `gate`.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Listen(Service& service,
                                                            Address address,
                                                            Gate& gate);

  // Opens no socket, so it needs no token: only channel() reaches it.
  static std::unique_ptr<GrpcServer> InProcess(Service& service);

  // Gives the calls under way a moment to finish, and then cancels them.
  ~GrpcServer();

  // Makes the health service answer NOT_SERVING.
  void ReportStopping();

  // With the port that was chosen, if 0 was asked for.
  const Address& address() const { return address_; }
  std::shared_ptr<grpc::Channel> channel() const;

 private:
  struct Parts;

  GrpcServer(std::unique_ptr<Parts> parts, Address address);

  std::unique_ptr<Parts> parts_;
  Address address_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_GRPC_SERVER_H_
