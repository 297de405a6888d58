// Dynamics that are linear in some features of the coordinates: monomials of
// any degree, or a layer of tanh units. They give the step, or the rate of
// change.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_DYNAMICS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_DYNAMICS_H_

#include <memory>
#include <string_view>
#include <vector>

#include "core/atlas/charts/geometry.h"
#include "core/atlas/dynamics/refine.h"
#include "core/linalg/kernels.h"

namespace orrery::atlas {

inline constexpr std::string_view kFeaturesTag = "features";
inline constexpr std::string_view kContinuousTag = "continuous";

// Of a window w (delays r): [the monomials of z, tanh([1, z] layer)], with z =
// w inputs.
struct Features {
  NarrowMatrix<double> inputs;  // (delays r, m)
  int degree = 1;
  NarrowMatrix<double> layer = {};  // (1 + m, units); only with degree 1.

  Index size() const;
  // z (rows, m), and the features (rows, size()).
  Matrix Reduce(const Matrix& windows) const;
  Matrix Of(const Matrix& windows) const;
};

struct FeatureChart {
  Features features;
  Matrix coefficients;  // C (features.size(), r)
  double damping = 0;   // γ
};

// With F the features, a' - a is F C - γ a. With `substeps` that is da/dt, for
// a step of time 1.
std::shared_ptr<const Tunable> MakeFeatureDynamics(
    std::vector<FeatureChart> charts, Index delays, Index substeps);

absl::StatusOr<SharedDynamics> LoadFeatureDynamics(const NamedArrays& arrays,
                                                   const Geometry& geometry);
absl::StatusOr<SharedDynamics> LoadContinuousDynamics(const NamedArrays& arrays,
                                                      const Geometry& geometry);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_DYNAMICS_H_
