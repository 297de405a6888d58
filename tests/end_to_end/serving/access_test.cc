#include <csignal>
#include <filesystem>
#include <set>

#include "absl/strings/str_split.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/grpcpp.h"
#include "server/transport/rpcs.h"
#include "tests/end_to_end/serving/serving.h"

namespace orrery {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// The outcome of any gRPC call that gets one message and at most one reply.
grpc::StatusCode CallByName(const std::shared_ptr<grpc::Channel>& channel,
                            const std::string& token,
                            const std::string& method) {
  grpc::GenericStub stub(channel);
  grpc::ClientContext context;
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  const grpc::Slice empty;
  grpc::CompletionQueue queue;
  const auto call = stub.PrepareUnaryCall(&context, method,
                                          grpc::ByteBuffer(&empty, 1), &queue);
  call->StartCall();
  grpc::ByteBuffer reply;
  grpc::Status status;
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool done = false;
  queue.Next(&tag, &done);
  return status.error_code();
}

std::string ExampleOf(const Rpc& rpc) {
  std::string route(rpc.route);
  const size_t open = route.find('{');
  if (open == std::string::npos) return route;
  return route.substr(0, open) + "1" + route.substr(route.find('}') + 1);
}

TEST_F(Serving, OnlyTheHealthChecksNeedNoToken) {
  Listen();
  for (const char* token : {"", "guess"}) {
    for (const Rpc& rpc : kRpcs) {
      ExpectError(Http(token).Send(ExampleOf(rpc)), 401, "token");
      EXPECT_EQ(CallByName(Channel(), token,
                           "/orrery.v1.Orrery/" + std::string(rpc.name)),
                grpc::UNAUTHENTICATED)
          << rpc.name;
    }
    for (const char* route : {"GET /metrics", "GET /openapi.json", "GET /x"}) {
      EXPECT_THAT(Http(token).Send(route).headers,
                  HasSubstr("WWW-Authenticate: Bearer"));
    }
    EXPECT_EQ(Http(token).Send("GET /healthz").status, 200);
    EXPECT_EQ(Http(token).Send("GET /readyz").status, 200);
    EXPECT_EQ(CallByName(Channel(), token, "/grpc.health.v1.Health/Check"),
              grpc::OK);
  }
  for (const std::string& near : {Token() + Token(), Token().substr(0, 63)}) {
    EXPECT_EQ(Http(near).Send("GET /v1/models").status, 401);
  }
  const std::string reflect =
      "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  EXPECT_EQ(CallByName(Channel(), "", reflect), grpc::CANCELLED);
  EXPECT_EQ(CallByName(Channel(), kRunToken, reflect), grpc::OK);
}

TEST_F(Serving, AStrangerIsRefusedBeforeTheRequestIsRead) {
  Listen();
  grpc::GenericStub stub(Channel());
  for (const Rpc& rpc : kRpcs) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() +
                         std::chrono::seconds(20));
    grpc::CompletionQueue queue;
    const auto call = stub.PrepareCall(
        &context, "/orrery.v1.Orrery/" + std::string(rpc.name), &queue);
    void* tag = nullptr;
    bool done = false;
    grpc::Status status;
    call->StartCall(&status);
    queue.Next(&tag, &done);
    call->Finish(&status, &status);  // Without having sent a request.
    queue.Next(&tag, &done);
    ASSERT_EQ(status.error_code(), grpc::UNAUTHENTICATED) << rpc.name;
  }
}

TEST_F(Serving, TheRunOnlyTokenListsAndRunsModelsAndNoMore) {
  Listen();
  FitWaves();
  const std::set<std::string_view> runs = {
      "GetModel",    "ListModels", "Project",   "Forecast",
      "Reconstruct", "Propagate",  "Evaluate",  "ComparePartitions",
      "Estimate",    "Sensors",    "Linearize", "Differentiate",
      "GetMesh",     "Locate"};
  for (const Rpc& rpc : kRpcs) {
    EXPECT_EQ(Http(kRunToken).Send(ExampleOf(rpc)).status == 403,
              !runs.contains(rpc.name))
        << rpc.name;
  }
  const Words run_only = {std::string("ORRERY_TOKEN=") + kRunToken};
  for (const char* line : {"list", "forecast m waves.npy --steps 3 -o f.npy"}) {
    EXPECT_EQ(Run(line, run_only).status, 0) << line;
  }
  for (const char* line :
       {"export m -o m.npz", "rm m@1", "fit atlas m waves.npy", "data list",
        "data add more waves.npy", "data rm waves",
        "project m dataset:waves"}) {
    EXPECT_THAT(Run(line, run_only).err, HasSubstr("run-only token")) << line;
  }

  HttpClient runner = Http(kRunToken);
  const std::string project = "POST /v1/models/m:project";
  ExpectError(runner.Send(project + "?dataset=waves"), 403, "'waves'");
  const json lent =
      runner.Send("POST /v1/datasets", folder.Read("waves.npy")).Parsed();
  const json request = {{"datasets", {lent.at("name")}}};
  EXPECT_EQ(runner.Send(project, request.dump()).Parsed()["snapshots"], 200);
  EXPECT_EQ(Ask("GET /v1/datasets")["datasets"].size(), 1);
}

TEST_F(Serving, BothPortsSpeakTls) {
  for (const std::string name : {"own", "other"}) {
    const Outcome made =
        Process(folder,
                {"/usr/bin/openssl", "req", "-x509", "-newkey", "ec",
                 "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                 "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1",
                 "-keyout", name + ".key", "-out", name + ".pem"})
            .Wait();
    ASSERT_EQ(made.status, 0) << made.err;
  }
  ExpectRefusal("serve --tls-cert own.pem", "together");
  ExpectRefusal("serve --tls-cert own.pem --tls-key none", "--tls-key none");
  ExpectRefusal("serve --tls-cert own.pem --tls-key other.key",
                "own private key");
  ExpectRefusal("serve --http 0.0.0.0:0", "--allow-plaintext");

  Listen("--tls-cert own.pem", {"ORRERY_TLS_KEY=own.key"});
  EXPECT_EQ(Run("list --tls-ca own.pem").status, 0);
  EXPECT_EQ(Run("list --tls-ca other.pem").status, 1);
  EXPECT_THAT(Run("list").err, HasSubstr("--tls-ca"));
  const auto status = [&](const std::string& trusted) {
    return HttpClient("https://" + http_address, Token(), folder / trusted)
        .Send("GET /v1/models")
        .status;
  };
  EXPECT_EQ(status("own.pem"), 200);
  EXPECT_EQ(status("other.pem"), 0);
  EXPECT_EQ(Send("GET /v1/models").status, 0);
}

TEST_F(Serving, TheStoreIsPrivateAndTheLogHoldsNoToken) {
  namespace fs = std::filesystem;
  Listen("--log-level debug");
  FitWaves();
  Http(kRunToken).Send("GET /v1/models/%22%0A?token=" + Token());
  Http("mistyped").Send("GET /v1/models");
  std::vector<fs::path> paths(fs::recursive_directory_iterator(folder / store),
                              {});
  paths.emplace_back(folder / store);
  for (const fs::path& path : paths) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all,
              fs::perms::none)
        << path;
  }

  const std::string log = StopServer(SIGTERM).err;
  for (const std::string& secret : Words{Token(), kRunToken, "mistyped"}) {
    EXPECT_THAT(log, testing::Not(HasSubstr(secret)));
  }
  Words seen;
  for (const auto& text : Words(absl::StrSplit(log, '\n', absl::SkipEmpty()))) {
    const json line = json::parse(text);
    EXPECT_TRUE(line.contains("time"));
    seen.push_back(line.at("level").get<std::string>() + " " +
                   line.value("method", line.at("event").get<std::string>()));
  }
  EXPECT_THAT(
      seen, testing::IsSupersetOf({"info serving", "info Fit", "debug WatchJob",
                                   "warning ListModels", "info stopping"}));
}

}  // namespace
}  // namespace orrery
