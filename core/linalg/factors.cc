#include "core/linalg/factors.h"

#include <algorithm>
#include <random>

#include "Eigen/Cholesky"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery {

Matrix CovarianceOf(ConstMatrixRef a) { return TransposedTimes(a, a); }

Matrix UpperFactor(Matrix covariance) {
  const Eigen::ArrayXd diagonal = covariance.diagonal().cwiseMax(1e-280);
  double jitter = 1e-13;
  while (jitter < 1) {
    covariance.diagonal() = diagonal * (1 + jitter);
    const Eigen::LLT<Matrix> factors(covariance);
    if (factors.info() == Eigen::Success) return factors.matrixU();
    jitter *= 100;
  }
  return diagonal.sqrt().matrix().asDiagonal();
}

Matrix LeadingRows(ConstMatrixRef a, Index most) {
  Matrix weights(std::min({most, a.rows(), a.cols()}), a.rows());
  // The standard fixes this engine's numbers, but not a distribution's.
  std::minstd_rand engine(a.rows());
  for (double& x : weights.reshaped<Eigen::RowMajor>())
    x = static_cast<double>(engine()) / std::minstd_rand::max() - 0.5;
  for (int round = 0; round < 2; ++round) {
    weights = TimesTransposed(Times(weights, a), a);
    OrthonormalizeRows(weights);
  }
  return Times(weights, a);
}

}  // namespace orrery
