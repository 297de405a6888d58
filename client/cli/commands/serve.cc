#include <cstdio>

#include "client/cli/interrupt.h"
#include "client/cli/session.h"
#include "core/base/status.h"
#include "server/grpc/server.h"
#include "server/service/service.h"

namespace orrery::cli {
namespace {

// A server on all interfaces is also the one on loopback.
absl::Status Announce(Store& store, Address address) {
  if (address.host == "0.0.0.0" || address.host == "[::]") {
    RETURN_IF_ERROR(store.Announce(address.ToString()));
    address.host = "127.0.0.1";
  }
  return store.Announce(address.ToString());
}

class Serve : public Command {
  Usage Describe() override {
    return {
        "serve",
        "Serve the store over gRPC until Ctrl-C or SIGTERM",
        "orrery serve --store ./models --grpc 127.0.0.1:7420",
        {{"--grpc ADDRESS", &grpc_,
          "HOST:PORT or unix:PATH (default 127.0.0.1:7420); port 0 picks one"},
         {"--allow-plaintext", &allow_plaintext_,
          "Listen beyond loopback, though nothing is encrypted"}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Address address, Address::Parse(grpc_));
    if (!address.IsLocal() && !allow_plaintext_) {
      return InvalidArgument(
          "{} is beyond loopback, and the token and the data would cross the "
          "network unencrypted. Use an SSH tunnel, or pass --allow-plaintext "
          "behind a proxy that adds TLS",
          grpc_);
    }
    ASSIGN_OR_RETURN(std::string token, session.options().GivenToken());
    ASSIGN_OR_RETURN(const auto directory, session.options().StoreDirectory());
    ASSIGN_OR_RETURN(const auto store, Store::Open(directory));
    std::string token_source = "the one given";
    if (token.empty()) {
      ASSIGN_OR_RETURN(token, store->Token());
      token_source = "in " + Store::TokenPath(directory).native();
    }

    Service service(*store);
    ASSIGN_OR_RETURN(const auto server,
                     GrpcServer::Listen(service, address, token));
    RETURN_IF_ERROR(Announce(*store, server->address()));
    const std::string bound = server->address().ToString();
    session.Print({{"grpc", bound}, {"store", directory.native()}},
                  fmt::format("Serving {} over gRPC at {}\nThe token is {}\n",
                              directory.native(), bound, token_source));
    (void)std::fflush(stdout);

    WaitForInterrupt();
    absl::Status withdrawn = store->Withdraw();
    // Before the server stops, so that watchers hear how their jobs ended.
    service.StopJobs();
    return withdrawn;
  }

  std::string grpc_ = "127.0.0.1:7420";
  bool allow_plaintext_ = false;
};

}  // namespace

void AddServeCommand(Commands& commands) {
  commands.push_back(std::make_unique<Serve>());
}

}  // namespace orrery::cli
