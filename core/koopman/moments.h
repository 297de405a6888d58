// Lagged covariances, merged pairwise (Chan, Golub and LeVeque, 1983), and
// their VAMP-2 score (Wu and Noé, 2020).

#ifndef ORRERY_CORE_KOOPMAN_MOMENTS_H_
#define ORRERY_CORE_KOOPMAN_MOMENTS_H_

#include <span>

#include "core/base/matrix.h"
#include "core/base/status.h"

namespace orrery::koopman {

// Means of products of the features x and y (p) of the earlier and the later
// state of a pair. Each is (p, p).
struct Covariances {
  Matrix xx;
  Matrix xy;
  Matrix yy;
};

// All that the estimators need of a set of pairs. Sums are kept about the
// set's own means, so a distant origin costs no accuracy.
struct Moments {
  double count = 0;
  Vector mean_x;
  Vector mean_y;
  Covariances sums;
  // For complex states (p, p): what multiplying one by i does to its features.
  // The averages then hold each pair with that multiple of it, which makes
  // every estimate a complex operator.
  Matrix turn = {};

  // Of the pairs (row i, row i + offset) of `features`, for i < `pairs`.
  static Moments Of(Matrix features, Index pairs, Index offset);

  Moments& operator+=(const Moments& other);

  // About the means if `centered`, and otherwise about zero.
  Covariances Average(bool centered) const;
  // Those of the first `size` features.
  Moments Leading(Index size) const;
  // Those of the features times `basis` (p, k).
  Moments Project(const Matrix& basis) const;
};

// i times each row of (real, imaginary) pairs.
Matrix QuarterTurn(ConstMatrixRef rows);
// The `turn` of features, for those features times `basis` (p, k).
Matrix TurnWithin(const Matrix& turn, const Matrix& basis);

// The sum of all `parts` but one.
Moments SumWithout(std::span<const Moments> parts, size_t left_out);

// The singular values of xx^(-½) xy yy^(-½), falling.
absl::StatusOr<Vector> CanonicalCorrelations(const Covariances& covariances);

// VAMP-2 of the features and the constant function: the sum of their squared
// canonical correlations. NaN unless there are over two pairs a feature, since
// any p functions correlate perfectly on p pairs.
absl::StatusOr<double> VampScore(const Moments& moments);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_MOMENTS_H_
