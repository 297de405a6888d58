// The client, the gRPC transport and the service, over a Unix socket.

#include "client/cpp/client.h"

#include <cmath>
#include <filesystem>

#include "server/grpc/server.h"
#include "server/transport/gate.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"
#include "tests/support/toy_family.h"

namespace orrery {
namespace {

using absl::StatusCode;
using Tensors = std::map<std::string, v1::Tensor>;

TensorSink Into(Tensors& tensors) {
  return [&](const std::string& name, v1::Tensor block) {
    AppendRows(std::move(block), tensors[name]);
    return absl::OkStatus();
  };
}

class ClientTest : public testing::Test {
 protected:
  absl::StatusOr<v1::Model> Fit(ConstMatrixRef data,
                                const std::string& dynamics = "") {
    ASSIGN_OR_RETURN(const auto dataset, client.AddDataset("", data, 0.5));
    return client.Fit(ToyFamily::Request("m", dataset.name(), dynamics));
  }

  // Declares `rows` snapshots of 2 values, and sends `block`.
  absl::Status Upload(int64_t rows, Matrix block) {
    v1::UploadHeader header;
    header.set_name("d");
    header.mutable_layout()->add_shape(2);
    header.add_trajectories()->set_snapshots(rows);
    return client.Upload(header, [&] { return std::exchange(block, {}); })
        .status();
  }

  bool HasNoDataFiles() {
    return std::filesystem::is_empty(folder / "store/datasets");
  }

  const Matrix small{{1, 2}, {3, 6}};  // Its mean is (2, 4).
  ScratchFolder folder;
  std::unique_ptr<Store> store = Store::Open(folder / "store").value();
  Service service{*store,
                  ToyFamily::Options({.running_jobs = 1, .queued_jobs = 1})};
  Address address = *Address::Parse("unix:" + folder / "socket");
  Gate gate{{.tokens = {"secret"}}};
  std::unique_ptr<GrpcServer> server =
      GrpcServer::Listen(service, address, gate).value();
  Client client{address.ToString(), "secret"};
};

TEST_F(ClientTest, EveryFormOfCallNeedsTheToken) {
  for (const char* token : {"", "secre", "secret2"}) {
    const Client stranger(address.ToString(), token);
    for (const absl::Status& status : {stranger.ListModels().status(),
                                       stranger.AddDataset("d", small).status(),
                                       stranger.Project("m", small).status()}) {
      EXPECT_EQ(status.code(), StatusCode::kUnauthenticated) << status;
    }
  }
  EXPECT_THAT(Client(address.ToString(), "a\nb").ListModels(),
              IsRejected("one line"));
}

TEST(Reflection, HasTheDescriptorOfEachService) {
  const auto* pool = google::protobuf::DescriptorPool::generated_pool();
  EXPECT_NE(pool->FindServiceByName("orrery.v1.Orrery"), nullptr);
  EXPECT_NE(pool->FindServiceByName("grpc.health.v1.Health"), nullptr);
}

TEST_F(ClientTest, ASecondServerCannotTakeTheAddress) {
  EXPECT_FALSE(GrpcServer::Listen(service, address, gate).ok());
  ASSERT_OK(client.ListModels());
  ASSERT_OK_AND_ASSIGN(
      const auto tcp,
      GrpcServer::Listen(service, *Address::Parse("localhost:0"), gate));
  EXPECT_FALSE(GrpcServer::Listen(service, tcp->address(), gate).ok());
}

TEST_F(ClientTest, ProjectMeasuresTheLoss) {
  ASSERT_OK(Fit(small));
  ASSERT_OK_AND_ASSIGN(
      const auto result,
      client.Project("m", Matrix{{2, 0}, {2, 4}, {0, 0}}, true));
  EXPECT_EQ(result.coordinates, Matrix({{2}, {2}, {0}}));
  EXPECT_EQ(result.reconstruction, Matrix({{2, 4}, {2, 4}, {2, 4}}));
  EXPECT_EQ(result.residual, Vector({{4, 0, std::sqrt(20)}}));
  EXPECT_DOUBLE_EQ(result.summary.mean_squared_error(), (16 + 0 + 20) / 3.0);
  EXPECT_DOUBLE_EQ(result.summary.mean_relative_error(), (4 / 2.0 + 0) / 2);
  EXPECT_THAT(client.Project("m", Matrix{{1, 1}, {1, NAN}}),
              IsRejected("row 1, column 1 is NaN"));
}

TEST_F(ClientTest, AStateThatDoublesDivergesWhereItOverflows) {
  ASSERT_OK(Fit(small));
  ASSERT_OK_AND_ASSIGN(const auto result,
                       client.Forecast("m", Matrix{{9, 9}, {1, 0}}, 2000));
  EXPECT_EQ(result.summary.diverged_at_step(), 1024);
  ASSERT_EQ(result.states.rows(), 1023);
  EXPECT_EQ(result.states(0, 0), 2);
  EXPECT_EQ(result.states(1022, 0), std::ldexp(1, 1023));
}

TEST_F(ClientTest, ForecastStartsFromTheSelectedRowOfADataset) {
  ASSERT_OK(Fit(small));
  ASSERT_OK(client.AddDataset("d", Matrix{{0, 1}, {2, 3}, {4, 5}, {6, 7}}));
  v1::ForecastRequest request;
  request.set_model("m");
  request.add_datasets("d");
  request.mutable_selection()->set_rows("::2");
  request.mutable_selection()->add_columns("1");
  request.mutable_selection()->add_columns("0");
  request.set_row(1);
  request.set_steps(2);
  Tensors out;
  ASSERT_OK(client.Forecast(request, Into(out)));
  EXPECT_EQ(*ToMatrix(out["states"]), Matrix({{10, 8}, {20, 16}}));
  EXPECT_EQ(*ToMatrix(out["times"]), Matrix({{0.5}, {1}}));
  request.set_row(2);
  EXPECT_THAT(client.Forecast(request, Into(out)), IsRejected("rows 0 to 1"));
}

TEST_F(ClientTest, ForecastRefusesWhatItCannotDo) {
  ASSERT_OK(Fit(small));
  EXPECT_THAT(client.Forecast("m", small, 0), IsRejected("steps is 0"));
  EXPECT_THAT(client.Forecast("m", small, INT64_MAX), IsRejected("from 1 to"));
  ASSERT_OK(Fit(small, "none"));
  EXPECT_THAT(std::string(client.Forecast("m", small, 1).status().message()),
              testing::HasSubstr("m@2 has no dynamics"));
}

TEST(BuiltInClient, DifferentiatesAndExports) {
  const ScratchFolder folder;
  const auto store = Store::Open(folder / "store").value();
  Service service(*store);
  Gate gate({.tokens = {"secret"}});
  const Address address = *Address::Parse("unix:" + folder / "socket");
  const auto server = GrpcServer::Listen(service, address, gate).value();
  const Client client(address.ToString(), "secret");
  Matrix decay(60, 1);
  for (Index j = 0; j < decay.rows(); ++j) decay(j) = std::pow(0.9, j);
  v1::FitRequest fit;
  fit.set_name("m");
  fit.add_datasets(client.AddDataset("", decay)->name());
  fit.mutable_koopman()->set_delays(1);
  ASSERT_OK(client.Fit(fit));

  v1::LinearizeRequest at;
  at.set_model("m");
  ASSERT_OK_AND_ASSIGN(Derivatives linear, client.Linearize(at, Matrix{{2}}));
  EXPECT_NEAR(linear.arrays["A"].sum(), 0.9, 1e-9);
  v1::DifferentiateRequest along;
  along.set_model("m");
  along.set_steps(2);
  *along.mutable_weights() = ToTensor(Matrix{{0}, {1}});
  ASSERT_OK_AND_ASSIGN(Derivatives slopes,
                       client.Differentiate(along, Matrix{{2}}));
  EXPECT_NEAR(slopes.arrays["initial"].sum(), 0.81, 1e-9);

  v1::ExportProgramRequest wanted;
  wanted.set_model("m");
  for (const auto& [format, part] :
       {std::pair("fmu", "modelDescription.xml"), {"c", "int m_step("}}) {
    wanted.set_format(format);
    std::string file;
    ASSERT_OK(client.ExportProgram(wanted, [&](std::string_view bytes) {
      file += bytes;
      return absl::OkStatus();
    }));
    EXPECT_THAT(file, testing::HasSubstr(part));
  }
}

TEST_F(ClientTest, AReceiverCanEndALongStream) {
  ASSERT_OK(Fit(small));
  v1::ForecastRequest request;
  request.set_model("m");
  *request.mutable_initial() = ToTensor(Matrix::Zero(1, 2));
  request.set_steps(10'000'000'000);
  absl::Status enough = absl::AbortedError("enough");
  EXPECT_EQ(
      client.Forecast(request, [&](auto&&...) { return enough; }).status(),
      enough);
}

TEST_F(ClientTest, StatesOfAMillionValuesTravelInParts) {
  const Matrix data = Matrix::Random(2, 1'000'000);
  ASSERT_OK(Fit(data));
  Tensors arrays;
  ASSERT_OK_AND_ASSIGN(v1::Model model, client.Export("m", Into(arrays)));
  model.set_name("copy");
  ASSERT_OK(client.Import(model, arrays));
  ASSERT_OK_AND_ASSIGN(const auto projected,
                       client.Project("copy", data, true));
  EXPECT_TRUE(projected.reconstruction.row(1).isApprox(data.colwise().mean()));
  ASSERT_OK_AND_ASSIGN(const auto future, client.Forecast("copy", data, 2));
  EXPECT_TRUE(future.states.row(1) == 4 * data.row(1));
  EXPECT_TRUE(HasNoDataFiles());
}

TEST_F(ClientTest, ImportValidatesBeforeItStores) {
  ASSERT_OK_AND_ASSIGN(v1::Model model, Fit(small));
  EXPECT_THAT(client.Import(model, {}), IsRejected("'mean' is missing"));
  v1::Tensor mean = ToTensor(Matrix::Ones(3, 1));
  mean.mutable_shape()->RemoveLast();
  EXPECT_THAT(client.Import(model, {{"mean", mean}}), IsRejected("3 values"));
  mean.set_shape(0, int64_t{1} << 40);
  EXPECT_THAT(client.Import(model, {{"mean", mean}}), IsRejected("but has 24"));
  EXPECT_EQ(client.ListModels()->models_size(), 1);
}

TEST_F(ClientTest, AnUploadCountsOnlyWhenItIsWholeAndFinite) {
  EXPECT_THAT(Upload(3, small), IsRejected("32 of its declared 48 bytes"));
  EXPECT_THAT(Upload(1, small), IsRejected("more than its declared"));
  EXPECT_THAT(Upload(INT64_MAX, small), IsRejected("limit"));
  EXPECT_THAT(Upload(1, Matrix{{0, NAN}}), IsRejected("row 0, column 1"));
  EXPECT_TRUE(HasNoDataFiles());
  ASSERT_OK(Upload(2, small));
  EXPECT_EQ(Upload(2, small).code(), StatusCode::kAlreadyExists);
  ASSERT_OK(client.DeleteDataset("d"));
  EXPECT_TRUE(HasNoDataFiles());
}

TEST_F(ClientTest, OneRequestIdMakesOneVersion) {
  ASSERT_OK_AND_ASSIGN(const auto data, client.AddDataset("", small));
  v1::FitRequest request = ToyFamily::Request("m", data.name());
  request.set_request_id("first");
  ASSERT_OK(client.Fit(request));
  EXPECT_EQ(client.Fit(request).value().version(), 1);
  request.set_datasets(0, client.AddDataset("", small)->name());
  EXPECT_EQ(client.Fit(request).value().version(), 1);
  request.set_name("other");
  EXPECT_EQ(client.Fit(request).status().code(), StatusCode::kAlreadyExists);
  request.clear_request_id();  // Its temporary data set is used up by now.
  EXPECT_EQ(client.Fit(request).status().code(), StatusCode::kNotFound);
}

TEST_F(ClientTest, JobsQueueUpToALimitAndCanBeCancelled) {
  ASSERT_OK(client.AddDataset("d", small));
  const v1::FitRequest request = ToyFamily::Request("m", "d", "endless");
  bool heard_progress = false;
  const auto cancelled = client.Fit(request, [&](const v1::Job& job) {
    if (job.stage() != "waiting" || heard_progress) return true;
    heard_progress = job.fraction() == 0.5;
    const int64_t queued = client.StartFit(request).value().id();
    EXPECT_EQ(client.StartFit(request).status().code(),
              StatusCode::kResourceExhausted);
    EXPECT_EQ(client.CancelJob(queued)->state(), v1::Job::CANCELLED);
    return false;
  });
  EXPECT_EQ(cancelled.status().code(), StatusCode::kCancelled);
  EXPECT_TRUE(heard_progress);
  EXPECT_EQ(client.ListModels()->models_size(), 0);
}

TEST_F(ClientTest, StoppingSettlesEveryJob) {
  ASSERT_OK(client.AddDataset("d", small));
  ASSERT_OK_AND_ASSIGN(const v1::Job job, client.StartFit(ToyFamily::Request(
                                              "m", "d", "endless")));
  service.StopJobs();
  EXPECT_EQ(client.GetJob(job.id())->error(), "the server stopped");
}

TEST_F(ClientTest, AnExceptionFailsItsJobAndNothingElse) {
  EXPECT_EQ(Fit(small, "throw").status().code(),
            StatusCode::kResourceExhausted);
  EXPECT_EQ(Fit(small).value().version(), 1);
}

TEST_F(ClientTest, TheCacheFollowsTheStore) {
  ASSERT_OK(Fit(small));
  EXPECT_EQ(client.Project("m", small)->summary.model(), "m@1");
  ASSERT_OK(Fit(small));
  EXPECT_EQ(client.Project("m", small)->summary.model(), "m@2");
  v1::DeleteModelRequest request;
  request.set_model("m@2");
  ASSERT_OK(Store::Open(folder / "store").value()->models().Delete(request));
  EXPECT_EQ(client.Project("m", small)->summary.model(), "m@1");
}

TEST_F(ClientTest, ALongErrorKeepsItsCode) {
  ASSERT_OK(client.AddDataset("d", small));
  v1::FitRequest request = ToyFamily::Request("m", "d");
  request.mutable_selection()->add_columns(std::string(50'000, '%'));
  EXPECT_THAT(client.Fit(request), IsRejected("there is no column"));
}

}  // namespace
}  // namespace orrery
