// Small recordings with known structure.

#ifndef ORRERY_TESTS_SUPPORT_RECORDINGS_H_
#define ORRERY_TESTS_SUPPORT_RECORDINGS_H_

#include <cmath>
#include <numbers>
#include <vector>

#include "core/base/random.h"
#include "core/data/snapshots.h"
#include "core/systems/registry.h"

namespace orrery {

// (rows, points): a pulse that travels round a ring while its width breathes.
// Its spectrum decays smoothly, and local bases suit it.
inline Matrix TravellingPulse(Index rows, Index points) {
  Matrix values(rows, points);
  for (Index i = 0; i < rows; ++i) {
    const auto t = static_cast<double>(i);
    const double sharpness = 30 + 10 * std::sin(0.0271 * t);
    double* row = values.row(i).data();
    for (Index j = 0; j < points; ++j) {
      const double x = 2 * std::numbers::pi * static_cast<double>(j) /
                       static_cast<double>(points);
      row[j] = std::exp(sharpness * (std::cos(x - 0.0613 * t) - 1));
    }
  }
  return values;
}

// (rows, 2): turns by `angle` and grows by `factor` at each step, from (1, 0).
inline Matrix Spiral(Index rows, double angle, double factor = 1) {
  Matrix values(rows, 2);
  for (Index i = 0; i < rows; ++i) {
    const auto t = static_cast<double>(i);
    values.row(i) << std::cos(angle * t), std::sin(angle * t);
    values.row(i) *= std::pow(factor, t);
  }
  return values;
}

inline Matrix Simulated(std::string_view system, Index rows,
                        const Settings& settings = {}) {
  return *Simulate(*MakeSystem(system, settings), rows);
}

// One trajectory for each matrix.
inline Snapshots Trajectories(const std::vector<Matrix>& parts) {
  StateLayout layout;
  layout.shape = {parts[0].cols()};
  std::vector<Trajectory> trajectories;
  trajectories.reserve(parts.size());
  for (const Matrix& part : parts) trajectories.push_back({MakeSource(part)});
  return *Snapshots::Create(layout, trajectories);
}

}  // namespace orrery

#endif  // ORRERY_TESTS_SUPPORT_RECORDINGS_H_
