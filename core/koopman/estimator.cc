#include "core/koopman/estimator.h"

#include <algorithm>
#include <utility>

#include "core/linalg/blas.h"
#include "core/linalg/spectral.h"

namespace orrery::koopman {
namespace {

absl::StatusOr<SymmetricEigen> SupportedEigen(Matrix covariance) {
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(std::move(covariance)));
  const Index count = CountSupported(eigen.values);
  return SymmetricEigen{eigen.values.head(count), eigen.vectors.topRows(count)};
}

// The first `count` eigenvectors as columns, each divided by its `divisor`.
Matrix ScaledColumns(const Matrix& vectors, const Vector& divisors,
                     Index count) {
  return vectors.topRows(count).transpose().array().rowwise() /
         divisors.head(count).array();
}

}  // namespace

Estimators::Estimators(Covariances covariances, SymmetricEigen principal)
    : covariances_(std::move(covariances)), principal_(std::move(principal)) {}

absl::StatusOr<Estimators> Estimators::Create(Covariances covariances) {
  if (!covariances.xx.allFinite() || !covariances.yy.allFinite()) {
    return InvalidArgument(
        "the features overflow: the data lies far outside the domain, or its "
        "units are too small");
  }
  ASSIGN_OR_RETURN(SymmetricEigen principal, SupportedEigen(covariances.xx));
  return Estimators(std::move(covariances), std::move(principal));
}

absl::StatusOr<Operator> Estimators::Regress(Estimator estimator, double alpha,
                                             Index rank) const {
  const bool reduced = estimator == Estimator::kReducedRank;
  Matrix directions = ScaledColumns(principal_.vectors,
                                    (principal_.values.array() + alpha).sqrt(),
                                    reduced ? supported() : rank);
  if (reduced) {
    // In whitened coordinates, T Tᵀ u = σ² (C + αI) u is an ordinary problem.
    const Matrix cross = TransposedTimes(directions, covariances_.xy);
    Matrix gram = Matrix::Zero(supported(), supported());
    AddRowGram(cross, gram);
    ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                     DecomposeSymmetric(std::move(gram)));
    directions = TimesTransposed(directions, eigen.vectors.topRows(rank));
  }
  Matrix transition =
      TransposedTimes(directions, Times(covariances_.xy, directions));
  return Operator{std::move(directions), std::move(transition)};
}

// Projected on the r leading principal components of whole pairs, the states
// have covariances C = Aᵀ A and T = Aᵀ B, with A and B (r, p). The operator is
// the principal-component estimate from those.
absl::StatusOr<std::vector<Operator>> Estimators::Denoise(
    double alpha, const std::vector<Index>& ranks) const {
  const Index p = covariances_.xx.rows();
  Matrix joint(2 * p, 2 * p);
  joint << covariances_.xx, covariances_.xy, covariances_.xy.transpose(),
      covariances_.yy;
  ASSIGN_OR_RETURN(const SymmetricEigen pairs,
                   SupportedEigen(std::move(joint)));
  const Matrix factors = pairs.values.cwiseSqrt().asDiagonal() * pairs.vectors;
  std::vector<Operator> operators;
  for (const Index asked : ranks) {
    const Index rank = std::min({asked, supported(), factors.rows()});
    const auto a = factors.topLeftCorner(rank, p);
    const auto b = factors.topRightCorner(rank, p);
    ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                     SupportedEigen(TimesTransposed(a, a)));
    const Vector lengths =
        eigen.values.array().sqrt() * (eigen.values.array() + alpha).sqrt();
    Matrix directions = TransposedTimes(
        a, ScaledColumns(eigen.vectors, lengths, lengths.size()));
    Matrix transition =
        TransposedTimes(Times(a, directions), Times(b, directions));
    operators.push_back({std::move(directions), std::move(transition)});
  }
  return operators;
}

absl::StatusOr<std::vector<Operator>> Estimators::Solve(
    Estimator estimator, double alpha, const std::vector<Index>& ranks) const {
  if (supported() == 0) return std::vector<Operator>(ranks.size());
  if (estimator == Estimator::kTotalLeastSquares) return Denoise(alpha, ranks);
  ASSIGN_OR_RETURN(
      const Operator widest,
      Regress(estimator, alpha, std::min(ranks.back(), supported())));
  std::vector<Operator> operators;
  for (const Index asked : ranks) {
    const Index rank = std::min(asked, supported());
    operators.push_back({widest.directions.leftCols(rank),
                         widest.transition.topLeftCorner(rank, rank)});
  }
  return operators;
}

absl::StatusOr<Operator> Estimate(Covariances covariances,
                                  const EstimatorSettings& settings) {
  ASSIGN_OR_RETURN(const Estimators estimators,
                   Estimators::Create(std::move(covariances)));
  ASSIGN_OR_RETURN(
      std::vector<Operator> operators,
      estimators.Solve(settings.estimator, settings.alpha, {settings.rank}));
  return std::move(operators[0]);
}

}  // namespace orrery::koopman
