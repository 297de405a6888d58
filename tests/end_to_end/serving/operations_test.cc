// The transports' limits, the metrics, and stopping.

#include <chrono>
#include <csignal>
#include <thread>

#include "client/cpp/client.h"
#include "grpcpp/grpcpp.h"
#include "orrery/v1/orrery.grpc.pb.h"
#include "tests/end_to_end/serving/serving.h"

namespace orrery {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr const char* kForecastRoute = "POST /v1/models/m:forecast";

TEST_F(Serving, SizesPastALimitAreRefused) {
  FitWaves();
  Listen("--max-request-bytes 2000 --max-result-bytes 10000",
         {"ORRERY_MAX_JSON_DEPTH=3", "ORRERY_MAX_UPLOAD_BYTES=5000"});
  std::string body = R"({"datasets": ["waves"], "steps": 5})";
  body.resize(2000, ' ');
  EXPECT_EQ(Send(kForecastRoute, body).status, 200);
  for (const char* header :
       {"Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"}) {
    ExpectError(Send(kForecastRoute, body + " ", {header}), 413, "2000 bytes");
  }
  ExpectError(Send(kForecastRoute, std::string(20 << 20, ' '), {"Expect:"}),
              413, "2000");
  const RawConnection boaster(http_address);
  boaster.Write(
      "PUT /v1/datasets/d HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer " +
      Token() + "\r\nContent-Length: 99999999999\r\n\r\n");
  EXPECT_THAT(boaster.ReadToEnd(), HasSubstr("limit of 5000 bytes"));
  EXPECT_EQ(Client(address, Token()).Project("m", waves).status().code(),
            absl::StatusCode::kResourceExhausted);

  ExpectError(Send(kForecastRoute, R"({"initial": [[[1]]]})"), 400,
              "limit of 3");
  ExpectError(Send(kForecastRoute, R"({"datasets": ["waves"], "steps": 500})"),
              400, "--max-result-bytes");
  ExpectRefusal("serve --max-calls 0", "--max-calls is 0");
}

TEST_F(Serving, CallsPastTheLimitAreRefusedUntilAClientLeaves) {
  FitWaves();
  Listen("--max-calls 2");
  auto first = Begin(kForecastRoute, kEndless);
  auto second = Begin(kForecastRoute, kEndless);
  ASSERT_TRUE(CallsBecome(2));
  ExpectError(Send("GET /v1/models"), 429, "--max-calls");
  EXPECT_THAT(Run("list").err, HasSubstr("--max-calls"));
  EXPECT_EQ(Send("GET /readyz").status, 200);
  first.reset();
  ASSERT_TRUE(CallsBecome(1));
  EXPECT_EQ(Run("list").status, 0);
}

TEST_F(Serving, ADeadlineStopsTheWorkOnBothPorts) {
  FitWaves();
  Listen("--idle-seconds 1");
  // A connection that waits for its reply is not idle.
  ExpectError(Send(kForecastRoute, kEndless, {"X-Server-Timeout: 1.5"}), 504,
              "X-Server-Timeout");
  ExpectError(Send(kForecastRoute, kEndless, {"X-Server-Timeout: soon"}), 400,
              "seconds");

  v1::Orrery::Stub stub(Channel());
  grpc::ClientContext context;
  context.AddMetadata("authorization", "Bearer " + Token());
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::seconds(2));
  v1::ForecastRequest request;
  request.set_model("m");
  request.add_datasets("waves");
  request.set_steps(10'000'000'000);
  request.set_every(100'000);
  const auto reader = stub.Forecast(&context, request);
  int messages = 0;
  for (v1::ForecastResponse response; reader->Read(&response);) ++messages;
  EXPECT_GT(messages, 0);
  EXPECT_EQ(reader->Finish().error_code(), grpc::DEADLINE_EXCEEDED);
  EXPECT_TRUE(CallsBecome(0));
}

TEST_F(Serving, AClientThatStopsReadingOrSendingLosesItsCall) {
  FitWaves();
  Listen("--idle-seconds 1");
  v1::Orrery::Stub stub(Channel());
  grpc::ClientContext reading;
  grpc::ClientContext sending;
  for (grpc::ClientContext* context : {&reading, &sending})
    context->AddMetadata("authorization", "Bearer " + Token());
  v1::ForecastRequest request;
  request.set_model("m");
  request.add_datasets("waves");
  request.set_steps(10'000'000'000);
  const auto reader = stub.Forecast(&reading, request);
  v1::Dataset dataset;
  const auto writer = stub.UploadDataset(&sending, &dataset);

  // Other calls keep the connection itself alive.
  const Client client(Channel(), Token());
  const std::string ended =
      R"(orrery_calls_total{code="DEADLINE_EXCEEDED",method=")";
  for (const char* method : {"Forecast", "UploadDataset"}) {
    EXPECT_TRUE(Eventually([&] {
      return client.ListModels().ok() &&
             Metric(ended + method + R"(",transport="grpc"})") == 1;
    })) << method;
  }
  EXPECT_TRUE(CallsBecome(0));
}

TEST_F(Serving, IdleConnectionsStallNobodyAndAreClosed) {
  Listen("--idle-seconds 1");
  const Client client(address, Token());
  ASSERT_OK(client.ListModels());
  std::vector<std::unique_ptr<RawConnection>> idle;
  idle.reserve(40);
  for (int i = 0; i < 40; ++i) {
    idle.push_back(
        std::make_unique<RawConnection>(i % 4 == 0 ? address : http_address));
  }
  idle.back()->Write("GET /healthz HT");
  EXPECT_EQ(Send("GET /v1/models").status, 200);
  for (const auto& connection : idle) connection->ReadToEnd();
  EXPECT_TRUE(client.ListModels().ok());
}

TEST_F(Serving, ConnectionsPastTheLimitAreClosed) {
  Listen("--max-connections 1");
  {
    HttpClient first = Http("");
    EXPECT_EQ(first.Send("GET /healthz").status, 200);
    EXPECT_EQ(Send("GET /healthz").status, 0);
    EXPECT_EQ(first.Send("GET /healthz").status, 200);
  }
  EXPECT_TRUE(Eventually([&] { return Send("GET /healthz").status == 200; }));
}

TEST_F(Serving, MetricsCountTheCallsOfBothPorts) {
  Listen();
  Run("show absent");
  Send("GET /v1/models/absent");
  Send("GET /v1/models/gone");
  ASSERT_TRUE(CallsBecome(0));
  const std::string calls =
      R"(orrery_calls_total{code="NOT_FOUND",method="GetModel",)";
  EXPECT_EQ(Metric(calls + R"(transport="grpc"})"), 1);
  EXPECT_EQ(Metric(calls + R"(transport="http"})"), 2);
  EXPECT_EQ(
      Metric(
          R"(orrery_call_duration_seconds_count{method="GetModel",transport="http"})"),
      2);
  EXPECT_GT(Metric("process_resident_memory_bytes"), 1e6);
}

TEST_F(Serving, SigtermLetsCallsFinishAndRefusesNewOnes) {
  FitWaves();
  Listen("--grace-seconds 60");
  const std::string body = R"({"datasets": ["waves"], "steps": 2})";
  const RawConnection slow(http_address);
  slow.Write(std::string(kForecastRoute) +
             " HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer " + Token() +
             "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n");
  ASSERT_TRUE(CallsBecome(1));
  std::jthread stopper([&] { EXPECT_EQ(server->Stop(SIGTERM).status, 0); });
  EXPECT_TRUE(Eventually([&] { return Send("GET /readyz").status == 503; }));
  EXPECT_EQ(Send("GET /healthz").status, 200);
  ExpectError(Send("GET /v1/models"), 503, "stopping");
  slow.Write(body);
  EXPECT_THAT(slow.ReadToEnd(), HasSubstr(R"("times":[0.5,1.0])"));
}

TEST_F(Serving, SigtermEndsCallsThatOutlastTheGracePeriod) {
  FitWaves();
  Listen("", {"ORRERY_GRACE_SECONDS=0"});
  const auto endless = Begin(kForecastRoute, kEndless);
  ASSERT_TRUE(CallsBecome(1));
  EXPECT_EQ(StopServer(SIGTERM).status, 0);
  EXPECT_THAT(endless->ReadToEnd(), testing::Not(HasSubstr("200 OK")));
}

}  // namespace
}  // namespace orrery
