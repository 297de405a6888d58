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
#include "server/store/file.h"

namespace orrery {
namespace {

// Each call under way has a thread.
constexpr int kMaxThreads = 512;
constexpr auto kShutdownGrace = std::chrono::seconds(2);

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

}  // namespace

struct GrpcServer::Parts {
  Parts(Service& service, std::optional<std::string> token)
      : handlers(service, std::move(token)) {}

  void Start(grpc::ServerBuilder& builder) {
    KeepGrpcRunning();
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
    builder.RegisterService(&handlers);
    server = builder.BuildAndStart();
  }

  std::optional<File> socket_lock;
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Listen(
    Service& service, Address address, const std::string& token) {
  auto parts = std::make_unique<Parts>(service, token);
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
  int port = 0;
  builder.AddListeningPort(address.ToString(),
                           grpc::InsecureServerCredentials(), &port);
  // gRPC would print a screenful about an address that is in use.
  gpr_set_log_function([](gpr_log_func_args* /*entry*/) {});
  parts->Start(builder);
  gpr_set_log_function(nullptr);
  if (parts->server == nullptr) return CannotListen(address);
  address.port = port;
  return std::unique_ptr<GrpcServer>(
      new GrpcServer(std::move(parts), std::move(address)));
}

std::unique_ptr<GrpcServer> GrpcServer::InProcess(Service& service) {
  auto parts = std::make_unique<Parts>(service, std::nullopt);
  grpc::ServerBuilder builder;
  parts->Start(builder);
  return std::unique_ptr<GrpcServer>(new GrpcServer(std::move(parts), {}));
}

GrpcServer::GrpcServer(std::unique_ptr<Parts> parts, Address address)
    : parts_(std::move(parts)), address_(std::move(address)) {}

GrpcServer::~GrpcServer() {
  parts_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

std::shared_ptr<grpc::Channel> GrpcServer::channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return parts_->server->InProcessChannel(arguments);
}

}  // namespace orrery
