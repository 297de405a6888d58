#include "core/features/stencil.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/linalg/least_squares.h"

namespace orrery {
namespace {

// (2, 2 reach + 1): the weights of the value and of the rate.
Matrix FitWeights(Index reach, Index degree) {
  const Index width = 2 * reach + 1;
  Matrix powers = Matrix::Ones(width, degree + 1);
  for (Index d = 1; d <= degree; ++d) {
    powers.col(d) = powers.col(d - 1).cwiseProduct(
        Eigen::VectorXd::LinSpaced(width, -1, 1));
  }
  Matrix weights = LeastSquares(powers, Matrix::Identity(width, width))
                       .Solve(Vector::Zero(degree + 1))
                       .value_or(Matrix::Zero(2, width))
                       .topRows(2);
  weights.row(1) /= static_cast<double>(reach);
  return weights;
}

// Sums differences from the middle, which are smaller than the rows.
Matrix Convolve(const RowsAt& at, const Vector& weights) {
  const Matrix middle = at(0);
  const Index reach = weights.size() / 2;
  Matrix sum = Matrix::Zero(middle.rows(), middle.cols());
  for (Index offset = -reach; offset <= reach; ++offset)
    sum += weights[reach + offset] * (at(offset) - middle);
  return sum;
}

}  // namespace

Slopes Differentiate(const RowsAt& at, Index reach) {
  return {at(0), Convolve(at, FitWeights(reach, 2 * reach).row(1))};
}

Slopes Smooth(const RowsAt& at, Index reach) {
  Slopes best = Differentiate(at, 1);
  Vector least = Vector::Constant(best.values.cols(), HUGE_VAL);
  const Matrix middle = at(0);
  for (Index tried = 3; tried <= reach; tried += (tried + 1) / 3) {
    const Matrix weights = FitWeights(tried, 4);
    const Matrix shifts = Convolve(at, weights.row(0));
    const Vector errors = shifts.colwise().norm() / (1 - weights(0, tried));
    if (!(errors.array() < least.array()).any()) break;
    const Matrix rates = Convolve(at, weights.row(1));
    for (Index j = 0; j < errors.size(); ++j) {
      if (!(errors[j] < least[j])) continue;
      least[j] = errors[j];
      best.values.col(j) = middle.col(j) + shifts.col(j);
      best.rates.col(j) = rates.col(j);
    }
  }
  return best;
}

Matrix Roughness(const RowsAt& at, Index order) {
  Vector weights = Vector::Ones(order + 1);
  for (Index j = 1; j <= order; ++j) {
    weights[j] = -weights[j - 1] * static_cast<double>(order + 1 - j) /
                 static_cast<double>(j);
  }
  return Convolve(at, weights.normalized());
}

}  // namespace orrery
