#include "core/koopman/readout.h"

#include <utility>

#include "core/linalg/spectral.h"

namespace orrery::koopman {
namespace {

// The mean of ψᵀ F, with F about its mean if the targets are centred.
Matrix MeanProduct(const Reduced& psi, const Association& target) {
  if (psi.centering.targets) return target.covariance;
  return target.covariance + TransposedTimes(psi.mean, target.mean);
}

Affine WithOffset(const Reduced& psi, Matrix matrix,
                  const Vector& target_mean) {
  Vector offset = Vector::Zero(matrix.cols());
  if (psi.centering.targets) offset = target_mean;
  if (psi.centering.features) offset -= Times(psi.mean, matrix);
  return {std::move(matrix), std::move(offset)};
}

}  // namespace

Reduced Reduced::Of(const Operator& op, const Moments& moments,
                    const Matrix& xx, Estimator estimator,
                    Centering centering) {
  const Matrix& u = op.directions;
  Reduced psi = {estimator,
                 centering,
                 {op.transition, Vector::Zero(op.rank())},
                 Times(moments.mean_x, u),
                 TransposedTimes(u, Times(xx, u))};
  if (centering.features) {
    psi.step.offset = Times(moments.mean_y, u) - Times(psi.mean, op.transition);
  }
  return psi;
}

absl::StatusOr<Affine> Reduced::Decoder(const Association& now) const {
  ASSIGN_OR_RETURN(const Matrix whitener, Whitener(covariance));
  return WithOffset(
      *this,
      Times(TimesTransposed(whitener, whitener), MeanProduct(*this, now)),
      now.mean);
}

absl::StatusOr<Affine> Reduced::Readout(const Association& now,
                                        const Association& next) const {
  if (estimator != Estimator::kTotalLeastSquares) {
    return WithOffset(*this, MeanProduct(*this, next), next.mean);
  }
  // A regression of the next F would bring the false decay back.
  ASSIGN_OR_RETURN(const Affine decoder, Decoder(now));
  return step.Then(decoder);
}

}  // namespace orrery::koopman
