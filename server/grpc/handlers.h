// Each RPC: pass the gate, call the service, translate the status.

#ifndef ORRERY_SERVER_GRPC_HANDLERS_H_
#define ORRERY_SERVER_GRPC_HANDLERS_H_

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "orrery/v1/orrery.grpc.pb.h"
#include "proto/convert/convert.h"
#include "server/service/service.h"
#include "server/transport/gate.h"
#include "server/transport/rpcs.h"

namespace orrery {

inline std::string_view AuthorizationOf(
    const grpc::ServerContextBase& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return "";
  return {header->second.data(), header->second.size()};
}

inline grpc::Status ToGrpc(const absl::Status& status) {
  // gRPC drops a status whose text is longer than about 8 kB once escaped.
  constexpr size_t kMaxErrorBytes = 2000;
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()),
          ToUtf8(std::string(status.message().substr(0, kMaxErrorBytes)))};
}

// A small run answers with a burst of small messages. Those that closely follow
// the first wait for a later one or the status, and share its packet. The first
// cannot wait: its write ends only when the headers have left.
class Batching {
 public:
  grpc::WriteOptions OptionsFor(const google::protobuf::Message& message) {
    const Clock::time_point now = Clock::now();
    if (!end_) {
      end_ = now + kBurst;
      return {};
    }
    if (now > *end_) return {};
    bytes_ += message.ByteSizeLong();
    if (bytes_ > kBytes) return {};
    return grpc::WriteOptions().set_buffer_hint();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr auto kBurst = std::chrono::milliseconds(1);
  static constexpr size_t kBytes = 16 << 10;

  std::optional<Clock::time_point> end_;
  size_t bytes_ = 0;
};

class Handlers final : public v1::Orrery::Service {
 public:
  // Without a gate, every caller is trusted.
  Handlers(orrery::Service& service, Gate* gate)
      : service_(service), gate_(gate) {}

  // What gRPC passes in and out, for each form.
  template <typename Request, typename Response>
  struct Unary {
    using In = const Request;
    using Out = Response;
  };
  template <typename Request, typename Response>
  struct StreamIn {
    using In = grpc::ServerReader<Request>;
    using Out = Response;
  };
  template <typename Request, typename Response>
  struct StreamOut {
    using In = const Request;
    using Out = grpc::ServerWriter<Response>;
  };
  template <typename Request, typename Response>
  using Download = StreamOut<Request, Response>;

  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define ORRERY_RPC(form, method, request, response, access, route)          \
  grpc::Status method(grpc::ServerContext* context,                         \
                      form<v1::request, v1::response>::In* in,              \
                      form<v1::request, v1::response>::Out* out) override { \
    return Handle(*context, #method, [&](const Call* call) {                \
      return Run(&orrery::Service::method, call, *in, *out);                \
    });                                                                     \
  }
  // NOLINTEND(bugprone-macro-parentheses)
#include "server/transport/rpcs.inc"
#undef ORRERY_RPC

 private:
  grpc::Status Handle(const grpc::ServerContext& context,
                      std::string_view method,
                      const std::function<absl::Status(const Call*)>& run) {
    if (gate_ == nullptr) return ToGrpc(run(nullptr));
    Call call(
        *gate_,
        {"grpc", method, AccessOf(method), [&] { return context.peer(); }},
        AuthorizationOf(context));
    if (call.status().ok()) call.Update(run(&call));
    return ToGrpc(call.status());
  }

  static absl::Status Allow(const Call* call,
                            const google::protobuf::Message& request) {
    return call == nullptr ? absl::OkStatus() : call->Allow(request);
  }

  template <typename Method, typename Request, typename Response>
  absl::Status Run(Method method, const Call* call, const Request& in,
                   Response& out) {
    RETURN_IF_ERROR(Allow(call, in));
    ASSIGN_OR_RETURN(out, (service_.*method)(in));
    return absl::OkStatus();
  }

  template <typename Method, typename Request, typename Response>
  absl::Status Run(Method method, const Call* call,
                   grpc::ServerReader<Request>& in, Response& out) {
    absl::Status allowed;
    absl::StatusOr<Response> result = (service_.*method)([&](Request& message) {
      if (!in.Read(&message)) return false;
      allowed.Update(Allow(call, message));
      return allowed.ok();
    });
    RETURN_IF_ERROR(allowed);
    ASSIGN_OR_RETURN(out, std::move(result));
    return absl::OkStatus();
  }

  // A write fails once the call is cancelled or past its deadline, and that
  // stops the work.
  template <typename Method, typename Request, typename Response>
  absl::Status Run(Method method, const Call* call, const Request& in,
                   grpc::ServerWriter<Response>& out) {
    RETURN_IF_ERROR(Allow(call, in));
    Batching batching;
    return (service_.*method)(in, [&](const Response& message) {
      return out.Write(message, batching.OptionsFor(message))
                 ? absl::OkStatus()
                 : absl::CancelledError("the client left");
    });
  }

  orrery::Service& service_;
  Gate* const gate_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_GRPC_HANDLERS_H_
