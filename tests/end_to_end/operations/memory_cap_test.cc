// Each limit of the service, on a server that may use 1 GiB of memory.

#include <csignal>
#include <thread>

#include "tests/end_to_end/operations/models.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool kCanCap = false;  // The sanitizer reserves terabytes.
#else
constexpr bool kCanCap = true;
#endif

MATCHER_P(Names, setting, "is a refusal that names " + std::string(setting)) {
  const absl::Status status = StatusOf(arg);
  *result_listener << status.ToString();
  return (absl::IsInvalidArgument(status) ||
          absl::IsResourceExhausted(status)) &&
         std::string(status.message()).find(setting) != std::string::npos;
}

class MemoryCap : public ProgramTest {
 protected:
  // The server has the data set "d" and the model "m", of 1,000 values a state.
  Client Serve(Words settings = {}) {
    // Each thread's stack and BLAS buffer count, however little they are used.
    settings.emplace_back("OPENBLAS_NUM_THREADS=1");
    server = std::make_unique<Process>(
        folder,
        Words{"/bin/sh", "-c",
              std::string(kCanCap ? "ulimit -d 1048576 && " : "") +
                  "exec \"$0\" serve --grpc 127.0.0.1:0 --threads 2 --json",
              ORRERY_PROGRAM},
        settings);
    EXPECT_TRUE(Eventually([&] { return server->out().ends_with('\n'); }));
    address = nlohmann::json::parse(server->out()).at("grpc");
    Client client(address, Token());
    EXPECT_TRUE(client.AddDataset("d", Waves(100, 1000)).ok());
    EXPECT_EQ(client.Fit(SmallFit("m", "d")).status(), absl::OkStatus());
    return client;
  }

  // Whatever was refused, the server still answers.
  void TearDown() override {
    if (server == nullptr) return;
    ASSERT_OK(Client(address, Token()).Project("m", Waves(2, 1000)));
    EXPECT_EQ(StopServer(SIGTERM).status, 0);
  }

  static v1::PropagateRequest Ensemble(int64_t members, int64_t steps,
                                       const std::string& output = "") {
    v1::PropagateRequest request;
    request.set_model("m");
    request.add_datasets("d");
    request.set_members(members);
    request.set_steps(steps);
    request.set_output(output);
    return request;
  }

  int64_t received = 0;
  const TensorSink count = [&](const std::string&, const v1::Tensor& block) {
    received += std::ssize(block.data());
    return absl::OkStatus();
  };
};

// The defaults that follow from the cap.
class MemoryCapDefaults : public MemoryCap {
  void SetUp() override {
    if (!kCanCap) GTEST_SKIP() << "the sanitizer runs under no memory cap";
  }
};

TEST_F(MemoryCap, Uploads) {
  const Client client = Serve(
      {"ORRERY_MAX_UPLOAD_BYTES=800000", "ORRERY_MAX_TRAJECTORIES=2",
       "ORRERY_MAX_TEMPORARY_DATASETS=1", "ORRERY_MAX_TEMPORARY_SECONDS=2"});
  EXPECT_THAT(client.AddDataset("e", Waves(101, 1000)),
              Names("--max-upload-bytes"));
  v1::FitRequest thrice = SmallFit("m", "d");
  thrice.add_datasets("d");
  thrice.add_datasets("d");
  EXPECT_THAT(client.Fit(thrice), Names("--max-trajectories"));

  ASSERT_OK_AND_ASSIGN(const auto first, client.AddDataset("", Waves(9, 9)));
  EXPECT_THAT(client.AddDataset("", Waves(9, 9)),
              Names("--max-temporary-datasets"));
  std::this_thread::sleep_for(std::chrono::seconds(2));
  EXPECT_TRUE(
      absl::IsNotFound(client.Fit(SmallFit("m", first.name())).status()));
}

TEST_F(MemoryCap, Runs) {
  const Client client = Serve(
      {"ORRERY_MAX_FORECAST_BYTES=800000", "ORRERY_MAX_MEMBERS=20",
       "ORRERY_MAX_ENSEMBLE_BYTES=80000", "ORRERY_MAX_EVALUATED_MODELS=1"});
  ASSERT_OK(client.Forecast("m", Waves(1, 1000), 100));
  EXPECT_THAT(client.Forecast("m", Waves(1, 1000), 101),
              Names("--max-forecast-bytes"));
  ASSERT_OK(client.Propagate(Ensemble(20, 5), count));
  EXPECT_THAT(client.Propagate(Ensemble(20, 6), count),
              Names("--max-forecast-bytes"));
  EXPECT_THAT(client.Propagate(Ensemble(21, 1), count), Names("--max-members"));
  ASSERT_OK(client.Propagate(Ensemble(10, 1, "statistics"), count));
  EXPECT_THAT(client.Propagate(Ensemble(11, 1, "statistics"), count),
              Names("--max-ensemble-bytes"));
  EXPECT_THAT(client.Evaluate({"m", "m@1"}, Waves(50, 1000)),
              Names("--max-evaluated-models"));
}

TEST_F(MemoryCap, ImportsAndTheCache) {
  const Client client =
      Serve({"ORRERY_MAX_IMPORT_BYTES=700000", "ORRERY_MAX_IMPORT_ARRAYS=100",
             "ORRERY_MAX_CACHE_BYTES=1"});
  Exported model = ExportOf(client, "m");
  ASSERT_OK(model.ImportAs(client, "twin"));
  for (const char* name : {"m", "twin", "m"})
    ASSERT_OK(client.Project(name, Waves(1, 1000)));
  for (int i = 0; i < 100; ++i)
    model.arrays["extra" + std::to_string(i)] = ToTensor(Waves(1, 1));
  EXPECT_THAT(model.ImportAs(client, "m"), Names("--max-import-arrays"));
  model.arrays["extra0"] = ToTensor(Waves(100, 1000));
  EXPECT_THAT(model.ImportAs(client, "m"), Names("--max-import-bytes"));
}

TEST_F(MemoryCap, Jobs) {
  const Client client =
      Serve({"ORRERY_MAX_RUNNING_JOBS=1", "ORRERY_MAX_QUEUED_JOBS=2"});
  ASSERT_OK(client.AddDataset("noise", Matrix::Random(4000, 100)));
  v1::FitRequest slow;
  slow.set_name("slow");
  slow.add_datasets("noise");
  slow.mutable_atlas();
  ASSERT_OK_AND_ASSIGN(const v1::Job running, client.StartFit(slow));
  ASSERT_TRUE(Eventually([&] {
    return client.GetJob(running.id()).value().state() != v1::Job::QUEUED;
  }));
  ASSERT_OK(client.StartFit(slow));
  ASSERT_OK(client.StartFit(slow));
  EXPECT_THAT(client.StartFit(slow), Names("--max-queued-jobs"));
}

TEST_F(MemoryCap, TheCommandLineAloneHeedsTheLimitOnAFit) {
  Save("waves.npy", Waves(100, 20));
  const Outcome refused =
      Run("fit atlas m waves.npy", {"ORRERY_MAX_FIT_BYTES=1000000"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::HasSubstr("the limit is 0.001 GB"));
}

TEST_F(MemoryCapDefaults, AFitThatWouldPassTheCapIsRefusedBeforeItStarts) {
  const Client client = Serve();
  ASSERT_OK(client.AddDataset("noise", Matrix::Random(400, 200)));
  // Its Gram matrix has (150 x 151 / 2)² values, which is 1 GB.
  v1::FitRequest request = SmallFit("huge", "noise");
  request.mutable_atlas()->set_rank(150);
  request.mutable_atlas()->set_degree(2);
  EXPECT_THAT(client.StartFit(request), Names("ORRERY_MAX_FIT_BYTES"));
  v1::SweepRequest sweep;
  *sweep.mutable_fit() = request;
  sweep.add_clusters(2);
  EXPECT_THAT(client.Sweep(sweep), Names("ORRERY_MAX_FIT_BYTES"));
  EXPECT_EQ(client.ListJobs().value().jobs_size(), 1);
}

TEST_F(MemoryCapDefaults, AnEnsembleLargerThanTheCapIsStreamedOrRefused) {
  const Client client = Serve();
  ASSERT_OK(client.Propagate(Ensemble(1500, 100), count));
  EXPECT_GE(received, 1'200'000'000);
  EXPECT_THAT(client.Propagate(Ensemble(150'000, 1, "statistics"), count),
              Names("--max-ensemble-bytes"));
  ASSERT_OK(client.Propagate(Ensemble(8000, 2, "statistics"), count));
}

}  // namespace
}  // namespace orrery
