// The Kalman update in square-root form.

#ifndef ORRERY_CORE_ESTIMATE_GAIN_H_
#define ORRERY_CORE_ESTIMATE_GAIN_H_

#include "absl/status/statusor.h"
#include "core/base/matrix.h"

namespace orrery::estimate {

// For k standard normal values ξ, of which p readings see ξ Y and their noise.
// After the readings, ξ is a shift plus new standard values times T.
struct Narrowing {
  // T is symmetric: it keeps those shares (n) along orthonormal directions (n,
  // k).
  Matrix directions = {};
  Vector kept = {};

  // T a, for a (k, m).
  Matrix Apply(Matrix a) const;
};

class Gain {
 public:
  // `responses` is Y (k, p), and finite. A reading whose precision, one over
  // its variance, is 0 is left out.
  static absl::StatusOr<Gain> Create(ConstMatrixRef responses,
                                     const Vector& precisions);

  // (n, k): the shifts, for readings that lie `innovations` (n, p) from the
  // prediction.
  Matrix Shift(ConstMatrixRef innovations) const;
  const Narrowing& narrowing() const { return narrowing_; }

 private:
  Matrix weighted_;  // (k, p): Y times the precisions.
  Narrowing narrowing_;
};

// Readings set against a prediction.
struct Comparison {
  Gain gain;
  Vector shift;
  // (p) each. The readings less the corrected estimate; their surprises, as a
  // Sensor has them; and the shares of the surprises' variances that are the
  // readings' own.
  Vector residuals;
  Vector surprises;
  Vector shares;
};

// The readings have those `variances`, of which the shares `of_noise` are
// noise. The `precisions` of wild ones become 0.
absl::StatusOr<Comparison> Compare(const Matrix& responses,
                                   const Vector& innovations,
                                   const Vector& variances,
                                   const Vector& of_noise, Vector& precisions);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_GAIN_H_
