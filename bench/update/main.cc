// Times live updates of an estimate over gRPC, for the part `sensors`.
//
// Usage: grpc_updates ADDRESS MODEL POINT..., with ORRERY_TOKEN set. Each line
// of standard input is a row of readings. Prints a line for each: the seconds
// of its call, and the length of its `resume`.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "client/cpp/client.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const char* token = secure_getenv("ORRERY_TOKEN");
  if (words.size() < 3 || token == nullptr) return 2;
  const orrery::Client client(words[0], token);
  orrery::v1::EstimateRequest request;
  request.set_model(words[1]);
  request.set_members(100);
  for (size_t i = 2; i < words.size(); ++i)
    request.add_points(std::stol(words[i]));
  orrery::Matrix row(1, request.points_size());
  while (true) {
    for (double& reading : row.row(0)) std::cin >> reading;
    if (!std::cin) return 0;
    const auto start = std::chrono::steady_clock::now();
    const auto found = client.Estimate(request, row);
    if (!found.ok()) {
      std::cerr << found.status().message() << "\n";
      return 1;
    }
    request.set_resume(found->summary.resume());
    const std::chrono::duration<double> taken =
        std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << " " << request.resume().size() << "\n";
  }
}
