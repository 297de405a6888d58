// Chooses the features of one chart, and regresses on them.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_FIT_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_FIT_H_

#include <optional>

#include "core/atlas/dynamics/feature_dynamics.h"
#include "core/linalg/least_squares.h"

namespace orrery::atlas {

struct FeatureFit {
  Features features;
  LeastSquares regression;
  double damping;

  // The coefficients at a setting's penalties, if those determine them.
  std::optional<Matrix> Solve(const Setting& setting) const;
};

// Regresses `targets` (n, r), which have the `damping` added, on the features
// of m components of `windows` (n, delays r).
absl::StatusOr<FeatureFit> FitFeatures(const Matrix& windows,
                                       const Matrix& targets, double damping,
                                       const Setting& setting, Index m);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_FIT_H_
