// Ridge regression by QR, which keeps the digits that normal equations lose.
// One factorization serves every penalty.

#ifndef ORRERY_CORE_LINALG_LEAST_SQUARES_H_
#define ORRERY_CORE_LINALG_LEAST_SQUARES_H_

#include <functional>
#include <optional>
#include <vector>

#include "core/base/matrix.h"

namespace orrery {

class LeastSquares {
 public:
  LeastSquares() = default;
  // `tile` gives some of the `rows`: the `terms`, and then the `targets`. It is
  // called from many threads, so the whole matrix is never held.
  LeastSquares(Index rows, Index terms, Index targets,
               const std::function<Matrix(Range)>& tile);
  // From a (rows, terms) and b (rows, targets).
  LeastSquares(ConstMatrixRef a, ConstMatrixRef b);

  // (terms): the RMS of each.
  Vector Sizes() const;
  // The mean squared norm of the targets, and of what no penalty would leave of
  // it on new rows.
  double total() const;
  double residual() const;

  // The C (terms, targets) that minimizes the mean squared error plus the sum
  // of penalties[j] |C_j|². Nothing if that leaves it undetermined.
  std::optional<Matrix> Solve(const Vector& penalties) const;

  // The same regression on only the listed terms.
  LeastSquares Select(std::vector<Index> terms) const;

  // (terms): the mean square of the part of each that the others do not
  // explain. Without a term, the mean squared error grows by that times the
  // square of its coefficient. The penalties must be positive.
  Vector OwnParts(const Vector& penalties) const;

 private:
  Eigen::MatrixXd Penalized(const Vector& penalties) const;

  Index rows_ = 0;
  Index terms_ = 0;
  // The R of [terms, targets] / √rows: square and upper triangular.
  Eigen::MatrixXd factor_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_LEAST_SQUARES_H_
