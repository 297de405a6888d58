// Fits an atlas to a travelling wave on a running server, and forecasts it.
//
//   ORRERY_TOKEN=$(cat ~/.local/share/orrery/token) client_example ADDRESS

#include <cmath>
#include <cstdlib>
#include <iostream>

#include "client/cpp/client.h"

int Fail(const absl::Status& status) {
  std::cerr << status.message() << "\n";
  return 1;
}

int main(int argc, char** argv) {
  const char* token = std::getenv("ORRERY_TOKEN");
  const orrery::Client client(argc > 1 ? argv[1] : "127.0.0.1:7420",
                              token != nullptr ? token : "");

  // A row for each time, a column for each point.
  const double dt = 0.05;
  orrery::Matrix wave(1100, 64);
  for (int t = 0; t < wave.rows(); ++t) {
    for (int x = 0; x < wave.cols(); ++x)
      wave(t, x) = std::sin(x * 0.1 - t * dt);
  }

  // Without a name, the data set lasts only until the fit has read it.
  const auto data = client.AddDataset("", wave.topRows(1000), dt);
  if (!data.ok()) return Fail(data.status());
  orrery::v1::FitRequest request;
  request.set_name("wave");
  request.add_datasets(data->name());
  request.mutable_atlas()->set_clusters(1);
  request.mutable_atlas()->set_rank(2);
  const auto model = client.Fit(request);
  if (!model.ok()) return Fail(model.status());

  const auto projected = client.Project("wave", wave.bottomRows(100));
  if (!projected.ok()) return Fail(projected.status());
  const auto future = client.Forecast("wave", wave.row(999), 100);
  if (!future.ok()) return Fail(future.status());
  if (future->summary.has_diverged_at_step()) {
    return Fail(absl::OutOfRangeError("the forecast diverged"));
  }

  std::cout << "projection error " << projected->summary.mean_relative_error()
            << "\nforecast error "
            << (future->states - wave.bottomRows(100)).cwiseAbs().maxCoeff()
            << "\n";
}
