#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "client/cpp/client.h"
#include "tests/end_to_end/serving/serving.h"

namespace orrery {
namespace {

using nlohmann::json;

constexpr int kLoadClients = 64;

// Half of the clients use each port, and every one has its own states. Fits
// follow one another all the while.
class ManyClients : public Serving {
 protected:
  // One forecast and one projection, checked against the waves themselves.
  bool AreRight(Index row, const Matrix& future, const Matrix& same) const {
    return future.rows() == 5 && same.rows() == 1 &&
           (future - waves.middleRows(row + 1, 5)).norm() < 1e-3 &&
           (same - waves.row(row)).norm() < 1e-6;
  }

  void RunGrpcClient(const std::stop_token& stop, Index row) {
    const Client client(address, Token());
    v1::ProjectRequest request;
    request.set_model("m");
    request.set_reconstruction(true);
    *request.mutable_states() = ToTensor(waves.row(row));
    while (!stop.stop_requested()) {
      const auto future = client.Forecast("m", waves.row(row), 5);
      Matrix same;
      const auto projected = client.Project(
          request, [&](const std::string& name, const v1::Tensor& tensor) {
            if (name == "reconstruction") same = ToMatrix(tensor).value();
            return absl::OkStatus();
          });
      ASSERT_OK(future);
      ASSERT_OK(projected);
      ASSERT_TRUE(AreRight(row, future->states, same));
      answers += 2;
    }
  }

  void RunRestClient(const std::stop_token& stop, Index row) {
    HttpClient client = Http(Token());
    const json state = Nested(waves.row(row));
    const std::string forecast =
        json({{"initial", state}, {"steps", 5}}).dump();
    const std::string project =
        json({{"states", state}, {"reconstruction", true}}).dump();
    while (!stop.stop_requested()) {
      const HttpReply future =
          client.Send("POST /v1/models/m:forecast", forecast);
      const HttpReply same = client.Send("POST /v1/models/m:project", project);
      ASSERT_EQ(future.status, 200) << future.body;
      ASSERT_EQ(same.status, 200) << same.body;
      ASSERT_TRUE(AreRight(row, Flattened(future.Parsed()["states"]),
                           Flattened(same.Parsed()["reconstruction"])));
      answers += 2;
    }
  }

  void RunFits(const std::stop_token& stop) {
    const json request = {
        {"datasets", {"chaos"}},
        {"atlas", {{"clusters", 4}, {"rank", 3}, {"dynamics", "none"}}}};
    while (!stop.stop_requested()) {
      const std::string job =
          "/v1/jobs/" + Ask("POST /v1/models/busy:fit", request)["id"].dump();
      const std::stop_callback cancel(stop,
                                      [&] { Send("POST " + job + ":cancel"); });
      ASSERT_NE(Ask("GET " + job + ":watch")["state"], "FAILED");
      ++fits;
    }
  }

  std::atomic<int64_t> answers = 0;
  std::atomic<int64_t> fits = 0;
};

// ORRERY_LOAD_SECONDS sets the length. `./run test --all` asks for a minute.
TEST_F(ManyClients, GetRightAnswersDuringAFitWithMemoryFlat) {
  const char* asked = secure_getenv("ORRERY_LOAD_SECONDS");
  if (asked == nullptr) GTEST_SKIP() << "ORRERY_LOAD_SECONDS is not set";
  const auto sample_time = std::chrono::milliseconds(10 * std::stoi(asked));
  FitWaves();
  // Fits give way to the clients, so one with dynamics would take a good part
  // of the run. These are short enough that each quarter sees whole fits, and
  // so their peak.
  Json("simulate lorenz63 --steps 2000 -o chaos.npy");
  Json("data add chaos chaos.npy");
  Listen();

  std::vector<double> megabytes;
  std::vector<double> heap;
  {
    std::vector<std::jthread> threads;
    threads.reserve(kLoadClients + 1);
    threads.emplace_back([&](const std::stop_token& stop) { RunFits(stop); });
    for (Index row = 0; row < kLoadClients; ++row) {
      threads.emplace_back([&, row](const std::stop_token& stop) {
        row % 2 == 0 ? RunGrpcClient(stop, row) : RunRestClient(stop, row);
      });
    }
    while (megabytes.size() < 100) {
      std::this_thread::sleep_for(sample_time);
      megabytes.push_back(Metric("process_resident_memory_bytes") / 1e6);
      heap.push_back(Metric("orrery_heap_bytes") / 1e6);
    }
    for (std::jthread& thread : threads) thread.request_stop();
  }
  const auto peak = [&](int quarter) {
    const auto begin = megabytes.begin() + 25 * quarter;
    return *std::max_element(begin, begin + 25);
  };
  // The least is between fits.
  const auto least_heap = [&](int quarter) {
    const auto begin = heap.begin() + 25 * quarter;
    return *std::min_element(begin, begin + 25);
  };
  std::cout << answers << " answers during " << fits
            << " fits; peak MB by quarter: " << peak(0) << ", " << peak(1)
            << ", " << peak(2) << ", " << peak(3)
            << "; least MB in use: " << least_heap(0) << ", " << least_heap(1)
            << ", " << least_heap(2) << ", " << least_heap(3) << "\n";
  EXPECT_GT(answers, 2 * kLoadClients);
  EXPECT_GE(fits, 8);
  EXPECT_LT(peak(3), 1.1 * peak(1));
  EXPECT_LT(least_heap(3), 1.1 * least_heap(1));
}

}  // namespace
}  // namespace orrery
