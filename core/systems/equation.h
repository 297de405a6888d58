// A system's governing equation, for intrusive Galerkin models.

#ifndef ORRERY_CORE_SYSTEMS_EQUATION_H_
#define ORRERY_CORE_SYSTEMS_EQUATION_H_

#include "core/base/matrix.h"
#include "core/base/progress.h"
#include "core/base/status.h"

namespace orrery {

// da/dt = b + A a + B(a, a), for the r coordinates of the state c + Φᵀa.
struct ProjectedEquation {
  // b (r).
  Vector constant;
  // A (r, r).
  Matrix linear;
  // B (r, r * r): B(a, a)_i is the sum of quadratic(i, j r + k) a_j a_k. It is
  // symmetric in j and k.
  Matrix quadratic;
  // L (r, r): the part of A that comes from the equation's linear operator and
  // not from c. It is what makes the equation stiff, and it is symmetric if the
  // weights are uniform.
  Matrix stiff;
};

// MakeEquation in registry.h gives these by name.
class Equation {
 public:
  virtual ~Equation() = default;

  // Projects onto the rows of `basis` Φ (r, N) about `centroid` c (N). They are
  // orthonormal under the diagonal `weights` (N; empty for all ones). Several
  // threads may call this at once.
  virtual absl::StatusOr<ProjectedEquation> Project(
      const Vector& centroid, ConstMatrixRef basis, const Vector& weights,
      const Progress& progress) const = 0;
};

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_EQUATION_H_
