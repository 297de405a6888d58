#include "core/estimate/draws.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery::estimate {

Matrix DrawShape(Index members, Index k, Random& random) {
  std::vector<Index> waves(members - 1);
  std::iota(waves.begin(), waves.end(), 1);
  const auto count = static_cast<double>(members);
  const Eigen::ArrayXd cosines =
      (Eigen::ArrayXd::LinSpaced(4 * members, 0, 4 * count - 1) *
       (std::numbers::pi / (2 * count)))
          .cos() *
      std::sqrt(2 / count);
  Matrix shape(members, k);
  for (Index j = 0; j < k; ++j) {
    std::swap(waves[j], waves[j + random.Below(members - 1 - j)]);
    Index phase = waves[j] + 2 * members * random.Below(2);
    for (Index i = 0; i < members; ++i, phase += 2 * waves[j]) {
      if (phase >= 4 * members) phase -= 4 * members;
      shape(i, j) = cosines[phase];
    }
  }
  return shape;
}

Matrix ShapeOf(const Matrix& deviations) {
  Matrix rows(1 + deviations.cols(), deviations.rows());
  rows << Vector::Ones(deviations.rows()), deviations.transpose();
  OrthonormalizeRows(rows);
  return rows.bottomRows(deviations.cols()).transpose();
}

Matrix DrawFactor(Index members, const Matrix& factor, Random& random) {
  Matrix draws = random.Normal(members, factor.rows());
  draws.rowwise() -= draws.colwise().mean().eval();
  return Times(draws, factor) / std::sqrt(static_cast<double>(members - 1));
}

}  // namespace orrery::estimate
