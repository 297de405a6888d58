#include "core/linalg/least_squares.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"

namespace orrery {
namespace {

// Makes `upper` (n, n) the R of itself above `below` (m, n), whose last
// `triangular` rows are upper triangular.
void Absorb(Eigen::MatrixXd& upper, Eigen::MatrixXd below, Index triangular) {
  UnwindIfStopped();
  const auto n = static_cast<int>(upper.cols());
  const auto m = static_cast<int>(below.rows());
  const int block = std::min(n, 24);
  Eigen::MatrixXd reflectors(block, n);
  Eigen::MatrixXd work(block, n);
  LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, m, n, static_cast<int>(triangular),
                      block, upper.data(), n, below.data(), m,
                      reflectors.data(), block, work.data());
}

struct Triangle {
  Eigen::MatrixXd upper;
  void operator+=(const Triangle& other) {
    Absorb(upper, other.upper, upper.rows());
  }
};

// Replaces b (n, m) by R⁻¹ b, for the top left (n, n) of `upper`.
void BackSubstitute(const Eigen::MatrixXd& upper, Eigen::MatrixXd& b) {
  const auto n = static_cast<int>(b.rows());
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit,
              n, static_cast<int>(b.cols()), 1, upper.data(),
              static_cast<int>(upper.rows()), b.data(), n);
}

}  // namespace

LeastSquares::LeastSquares(Index rows, Index terms, Index targets,
                           const std::function<Matrix(Range)>& tile)
    : rows_(std::max<Index>(1, rows)), terms_(terms) {
  PrepareBlas();
  const Index n = terms + targets;
  // Joining two parts costs as much as n / 3 more rows.
  const Index count = rows > 16 * n ? 4 : rows > 2 * n ? 2 : 1;
  const auto factor = [&](Index part) -> absl::StatusOr<Triangle> {
    Triangle sum = {Eigen::MatrixXd::Zero(n, n)};
    const Blocks tiles({part * rows / count, (part + 1) * rows / count}, 256);
    for (Index t = 0; t < tiles.count(); ++t)
      Absorb(sum.upper, tile(tiles[t]), 0);
    return sum;
  };
  factor_ = ParallelSum<Triangle>({0, count}, factor)->upper /
            std::sqrt(static_cast<double>(rows_));
}

LeastSquares::LeastSquares(ConstMatrixRef a, ConstMatrixRef b)
    : LeastSquares(a.rows(), a.cols(), b.cols(), [&](Range rows) {
        Matrix tile(rows.size(), a.cols() + b.cols());
        tile << a.middleRows(rows.begin, rows.size()),
            b.middleRows(rows.begin, rows.size());
        return tile;
      }) {}

Vector LeastSquares::Sizes() const {
  return factor_.leftCols(terms_).colwise().norm();
}

double LeastSquares::total() const {
  return factor_.rightCols(factor_.cols() - terms_).squaredNorm();
}

double LeastSquares::residual() const {
  if (rows_ <= terms_) return total();
  const Index targets = factor_.cols() - terms_;
  return factor_.bottomRightCorner(targets, targets).squaredNorm() *
         static_cast<double>(rows_ + terms_) /
         static_cast<double>(rows_ - terms_);
}

Eigen::MatrixXd LeastSquares::Penalized(const Vector& penalties) const {
  Eigen::MatrixXd upper = factor_;
  Eigen::MatrixXd ridge = Eigen::MatrixXd::Zero(terms_, upper.cols());
  // A term that is always zero gets the coefficient 0.
  ridge.diagonal() =
      (Sizes().array() > 0).select(penalties.cwiseSqrt(), 1).transpose();
  Absorb(upper, std::move(ridge), terms_);
  return upper;
}

std::optional<Matrix> LeastSquares::Solve(const Vector& penalties) const {
  const Eigen::MatrixXd upper = Penalized(penalties);
  Eigen::MatrixXd solution =
      upper.topRightCorner(terms_, upper.cols() - terms_);
  BackSubstitute(upper, solution);
  if (!solution.allFinite()) return std::nullopt;
  return Matrix(solution);
}

LeastSquares LeastSquares::Select(std::vector<Index> terms) const {
  LeastSquares part = *this;
  part.terms_ = std::ssize(terms);
  for (Index j = terms_; j < factor_.cols(); ++j) terms.push_back(j);
  part.factor_.setZero(std::ssize(terms), std::ssize(terms));
  Absorb(part.factor_, factor_(Eigen::all, terms), 0);
  return part;
}

Vector LeastSquares::OwnParts(const Vector& penalties) const {
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(terms_, terms_);
  BackSubstitute(Penalized(penalties), inverse);
  return inverse.rowwise().squaredNorm().cwiseInverse().transpose();
}

}  // namespace orrery
