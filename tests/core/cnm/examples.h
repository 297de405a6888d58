// Small data and models for the tests of core/cnm.

#ifndef ORRERY_TESTS_CORE_CNM_EXAMPLES_H_
#define ORRERY_TESTS_CORE_CNM_EXAMPLES_H_

#include <utility>
#include <vector>

#include "core/cnm/fit.h"
#include "core/cnm/path.h"
#include "core/systems/registry.h"
#include "tests/support/status_matchers.h"

namespace orrery::cnm {

using Series = std::vector<double>;

inline Matrix Column(const Series& values) {
  return Matrix::Map(values.data(), std::ssize(values), 1);
}

inline Snapshots Joined(const std::vector<Matrix>& parts) {
  std::vector<Trajectory> trajectories;
  trajectories.reserve(parts.size());
  for (const Matrix& part : parts) trajectories.push_back({MakeSource(part)});
  return *Snapshots::Create(Snapshots(parts[0]).layout(),
                            std::move(trajectories));
}

// A model of scalar series whose values are their own labels.
inline absl::StatusOr<Fitted> FitLabels(const std::vector<Series>& series,
                                        Index order = 1) {
  std::vector<Matrix> parts(series.size());
  std::ranges::transform(series, parts.begin(), Column);
  Options options;
  options.order = order;
  options.labels = Joined(parts);
  return Fit(*options.labels, options);
}

inline Options Sized(Index clusters, Index order) {
  Options options;
  options.clusters = clusters;
  options.order = order;
  return options;
}

// Labels below `clusters` that stay for 1 to 4 rows.
inline Series RandomLabels(Index rows, Index clusters, Random& random) {
  Series labels;
  while (std::ssize(labels) < rows) {
    labels.insert(labels.end(), 1 + random.Below(4),
                  static_cast<double>(random.Below(clusters)));
  }
  return labels;
}

inline Matrix Lorenz(Index rows, double rho = 28) {
  return *Simulate(*MakeSystem("lorenz63", {{"rho", rho}}), rows);
}

// The states of one run from the start of the training data.
inline Matrix RunFromStart(const Process& process, Index steps,
                           const PathOptions& options = {}) {
  return process.Decode(
      Path(process, std::vector{process.first_cluster()}, options)
          .Advance(steps));
}

}  // namespace orrery::cnm

#endif  // ORRERY_TESTS_CORE_CNM_EXAMPLES_H_
