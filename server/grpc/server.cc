#include "server/grpc/server.h"

#include <fcntl.h>

#include <chrono>
#include <optional>
#include <utility>

#include "grpc/health/v1/health.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "proto/wire/grpc_runtime.h"
#include "server/grpc/handlers.h"
#include "server/grpc/reflection_guard.h"
#include "server/store/file.h"
#include "server/transport/log.h"

namespace orrery {
namespace {

// Beyond one for each call, to refuse more and to answer health checks.
constexpr int kSpareThreads = 256;
constexpr auto kShutdownGrace = std::chrono::seconds(1);

absl::Status CannotListen(const Address& address) {
  return Error(absl::StatusCode::kUnavailable,
               "cannot listen on {}: it is in use, or not an address of this "
               "machine. Choose another with --grpc",
               address.ToString());
}

// gRPC would replace the socket of a server that is still running.
absl::StatusOr<File> LockSocket(const Address& address) {
  ASSIGN_OR_RETURN(File lock,
                   File::Open(address.path + ".lock", O_RDWR | O_CREAT));
  ASSIGN_OR_RETURN(const bool locked, lock.TryLock(0));
  if (!locked) return CannotListen(address);
  return lock;
}

void ApplyLimits(const TransportLimits& limits, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(limits.request_bytes));
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(
      static_cast<int>(limits.calls) + kSpareThreads));
  // A client reconnects by itself. The pings end the calls of one that
  // vanished.
  for (const char* wait :
       {GRPC_ARG_MAX_CONNECTION_IDLE_MS, GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
        GRPC_ARG_KEEPALIVE_TIME_MS, GRPC_ARG_KEEPALIVE_TIMEOUT_MS}) {
    builder.AddChannelArgument(wait,
                               static_cast<int>(limits.idle_seconds * 1000));
  }
}

// A Unix socket crosses no network, and has no name for a certificate to match.
std::shared_ptr<grpc::ServerCredentials> CredentialsFor(
    const Address& address, const TransportSettings& settings) {
  if (settings.certificate.empty() || !address.path.empty()) {
    return grpc::InsecureServerCredentials();
  }
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs = {{settings.private_key, settings.certificate}};
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct GrpcServer::Parts {
  Parts(Service& service, Gate* gate) : handlers(service, gate) {}

  void Start(grpc::ServerBuilder& builder) {
    KeepGrpcRunning();
    builder.RegisterService(&handlers);
    server = builder.BuildAndStart();
  }

  std::optional<File> socket_lock;
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Listen(Service& service,
                                                               Address address,
                                                               Gate& gate) {
  auto parts = std::make_unique<Parts>(service, &gate);
  if (!address.path.empty()) {
    ASSIGN_OR_RETURN(File lock, LockSocket(address));
    parts->socket_lock.emplace(std::move(lock));
  }
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Links the health service's messages, so that reflection finds them.
  grpc::health::v1::HealthCheckRequest::descriptor();

  grpc::ServerBuilder builder;
  // Otherwise a second server would share the port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  ApplyLimits(gate.settings().limits, builder);
  std::vector<
      std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>>
      guards;
  guards.push_back(std::make_unique<ReflectionGuard>(gate.settings().tokens));
  builder.experimental().SetInterceptorCreators(std::move(guards));
  int port = 0;
  builder.AddListeningPort(address.ToString(),
                           CredentialsFor(address, gate.settings()), &port);
  // gRPC would print a screenful about an address that is in use.
  gpr_set_log_function([](gpr_log_func_args* /*entry*/) {});
  parts->Start(builder);
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(LogLevel::kWarning, {{"event", "grpc"}, {"error", entry->message}});
  });
  if (parts->server == nullptr) return CannotListen(address);
  address.port = port;
  return std::unique_ptr<GrpcServer>(
      new GrpcServer(std::move(parts), std::move(address)));
}

std::unique_ptr<GrpcServer> GrpcServer::InProcess(Service& service) {
  auto parts = std::make_unique<Parts>(service, nullptr);
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  parts->Start(builder);
  return std::unique_ptr<GrpcServer>(new GrpcServer(std::move(parts), {}));
}

GrpcServer::GrpcServer(std::unique_ptr<Parts> parts, Address address)
    : parts_(std::move(parts)), address_(std::move(address)) {}

GrpcServer::~GrpcServer() {
  parts_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

void GrpcServer::ReportStopping() {
  parts_->server->GetHealthCheckService()->Shutdown();
}

std::shared_ptr<grpc::Channel> GrpcServer::channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return parts_->server->InProcessChannel(arguments);
}

}  // namespace orrery
