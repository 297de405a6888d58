// Times health checks and small projections over gRPC, in turns, for the part
// `latency`. A client in Python would take longer than the server.
//
// Usage: grpc_latency ADDRESS MODEL CALLS VALUE..., with ORRERY_TOKEN set.
// Prints a line for each turn: the seconds of the two calls.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "grpcpp/grpcpp.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const char* token = secure_getenv("ORRERY_TOKEN");
  if (words.size() < 4 || token == nullptr) return 2;
  orrery::Matrix state(1, words.size() - 3);
  for (orrery::Index i = 0; i < state.cols(); ++i) {
    state(0, i) = std::stod(words[3 + i]);
  }
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel = grpc::CreateCustomChannel(
      words[0], grpc::InsecureChannelCredentials(), arguments);
  const orrery::Client client(channel, token);
  grpc::health::v1::Health::Stub health(channel);

  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  for (int left = std::stoi(words[2]); left > 0; --left) {
    const auto start = Clock::now();
    grpc::ClientContext context;
    grpc::health::v1::HealthCheckResponse answer;
    const grpc::Status checked = health.Check(&context, {}, &answer);
    const auto middle = Clock::now();
    const absl::Status projected = client.Project(words[1], state).status();
    const auto end = Clock::now();
    if (!checked.ok() || !projected.ok()) {
      std::cerr << checked.error_message() << projected.message() << "\n";
      return 1;
    }
    std::cout << Seconds(middle - start).count() << " "
              << Seconds(end - middle).count() << "\n";
  }
  return 0;
}
