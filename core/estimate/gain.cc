#include "core/estimate/gain.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/estimate/sensor.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery::estimate {

namespace {

absl::StatusOr<Comparison> CompareOnce(const Matrix& responses,
                                       const Vector& innovations,
                                       const Vector& variances,
                                       const Vector& precisions) {
  ASSIGN_OR_RETURN(Gain gain, Gain::Create(responses, precisions));
  const auto used = precisions.array() > 0;
  Vector shift = gain.Shift(used.select(innovations, 0));
  Vector residuals = innovations - Times(shift, responses);
  const Vector left =
      gain.narrowing().Apply(responses).colwise().squaredNorm().cwiseQuotient(
          variances);
  // A reading that was used has drawn the estimate towards itself.
  const Vector ratios =
      used.select((1 - left.array()).max(1e-12), 1 + left.array());
  Vector surprises =
      residuals.cwiseQuotient(ratios.cwiseProduct(variances).cwiseSqrt());
  return Comparison{std::move(gain), std::move(shift), std::move(residuals),
                    std::move(surprises),
                    used.select(ratios, ratios.cwiseInverse())};
}

}  // namespace

Matrix Narrowing::Apply(Matrix a) const {
  if (kept.size() == 0) return a;
  a -= TransposedTimes(directions, (1 - kept.array()).matrix().asDiagonal() *
                                       Times(directions, a));
  return a;
}

absl::StatusOr<Gain> Gain::Create(ConstMatrixRef responses,
                                  const Vector& precisions) {
  Gain gain;
  gain.weighted_ = responses * precisions.asDiagonal();
  Vector squares;
  if (responses.cols() > 2 * responses.rows()) {
    ASSIGN_OR_RETURN(SymmetricEigen eigen, DecomposeSymmetric(TimesTransposed(
                                               gain.weighted_, responses)));
    gain.narrowing_.directions = std::move(eigen.vectors);
    squares = eigen.values.cwiseMax(0);
  } else {
    ASSIGN_OR_RETURN(Svd svd,
                     DecomposeRealSingular(precisions.cwiseSqrt().asDiagonal() *
                                           responses.transpose()));
    gain.narrowing_.directions = std::move(svd.vectors);
    squares = svd.values.cwiseAbs2();
  }
  gain.narrowing_.kept = (1 + squares.array()).rsqrt();
  return gain;
}

Matrix Gain::Shift(ConstMatrixRef innovations) const {
  const auto& [directions, kept] = narrowing_;
  return Times(
      TimesTransposed(TimesTransposed(innovations, weighted_), directions) *
          kept.cwiseAbs2().asDiagonal(),
      directions);
}

// The worst go first, since they make the others look wrong too.
absl::StatusOr<Comparison> Compare(const Matrix& responses,
                                   const Vector& innovations,
                                   const Vector& variances,
                                   const Vector& of_noise, Vector& precisions) {
  const double wild =
      std::sqrt(20 + 2 * std::log(static_cast<double>(precisions.size())));
  for (int round = 0;; ++round) {
    ASSIGN_OR_RETURN(Comparison found, CompareOnce(responses, innovations,
                                                   variances, precisions));
    const Vector sizes =
        (precisions.array() > 0)
            .select(found.surprises
                        .binaryExpr(found.shares.cwiseProduct(of_noise), &Blame)
                        .cwiseAbs(),
                    0);
    const double worst = sizes.maxCoeff();
    if (worst <= wild || round == 4) return found;
    const double bound = round == 0 ? 0.999 * worst : round < 3 ? worst / 2 : 0;
    precisions = (sizes.array() > std::max(wild, bound)).select(0, precisions);
  }
}

}  // namespace orrery::estimate
