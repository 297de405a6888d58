#include "core/koopman/moments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/rows.h"
#include "core/linalg/spectral.h"

namespace orrery::koopman {
namespace {

// sum += weight aᵀ b
void AddOuter(double weight, const Vector& a, const Vector& b, Matrix& sum) {
  for (Index i = 0; i < a.size(); ++i) sum.row(i) += weight * a[i] * b;
}

void AddOuters(double weight, const Vector& x, const Vector& y,
               Covariances& sums) {
  AddOuter(weight, x, x, sums.xx);
  AddOuter(weight, x, y, sums.xy);
  AddOuter(weight, y, y, sums.yy);
}

}  // namespace

Moments Moments::Of(Matrix features, Index pairs, Index offset) {
  const Index p = features.cols();
  const Vector center = MeanRow(features);
  features.rowwise() -= center;
  const auto x = features.topRows(pairs);
  const auto y = features.middleRows(offset, pairs);
  Covariances sums = {Matrix::Zero(p, p), TransposedTimes(x, y), {}};
  // The rows that both x and y have are multiplied once.
  const Index own = std::min(offset, pairs);
  AddColumnGram(x.bottomRows(pairs - own), sums.xx);
  sums.yy = sums.xx;
  AddColumnGram(x.topRows(own), sums.xx);
  AddColumnGram(y.bottomRows(own), sums.yy);
  for (Matrix* lower : {&sums.xx, &sums.yy}) {
    lower->triangularView<Eigen::StrictlyUpper>() = lower->transpose();
  }
  const Vector shift_x = MeanRow(x);
  const Vector shift_y = MeanRow(y);
  const auto count = static_cast<double>(pairs);
  AddOuters(-count, shift_x, shift_y, sums);
  return {count, center + shift_x, center + shift_y, std::move(sums)};
}

Moments& Moments::operator+=(const Moments& other) {
  if (other.count == 0) return *this;
  if (count == 0) return *this = other;
  const double share = other.count / (count + other.count);
  const Vector gap_x = other.mean_x - mean_x;
  const Vector gap_y = other.mean_y - mean_y;
  sums.xx += other.sums.xx;
  sums.xy += other.sums.xy;
  sums.yy += other.sums.yy;
  AddOuters(count * share, gap_x, gap_y, sums);
  mean_x += share * gap_x;
  mean_y += share * gap_y;
  count += other.count;
  return *this;
}

Covariances Moments::Average(bool centered) const {
  Covariances means = {sums.xx / count, sums.xy / count, sums.yy / count};
  if (!centered) AddOuters(1, mean_x, mean_y, means);
  if (turn.size() == 0) return means;
  for (Matrix* mean : {&means.xx, &means.xy, &means.yy})
    *mean = (*mean + TransposedTimes(turn, Times(*mean, turn))) / 2;
  return means;
}

Moments Moments::Leading(Index size) const {
  const auto cut = [&](const Matrix& sum) {
    return sum.topLeftCorner(size, size);
  };
  return {count,
          mean_x.head(size),
          mean_y.head(size),
          {cut(sums.xx), cut(sums.xy), cut(sums.yy)},
          turn.size() > 0 ? Matrix(cut(turn)) : turn};
}

Moments Moments::Project(const Matrix& basis) const {
  const auto project = [&](const Matrix& sum) {
    return TransposedTimes(basis, Times(sum, basis));
  };
  return {count,
          Times(mean_x, basis),
          Times(mean_y, basis),
          {project(sums.xx), project(sums.xy), project(sums.yy)},
          TurnWithin(turn, basis)};
}

Matrix QuarterTurn(ConstMatrixRef rows) {
  const auto real = Eigen::seqN(0, rows.cols() / 2, 2);
  const auto imaginary = Eigen::seqN(1, rows.cols() / 2, 2);
  Matrix turned = Matrix::Zero(rows.rows(), rows.cols());
  turned(Eigen::all, real) = -rows(Eigen::all, imaginary);
  turned(Eigen::all, imaginary) = rows(Eigen::all, real);
  return turned;
}

Matrix TurnWithin(const Matrix& turn, const Matrix& basis) {
  if (turn.size() == 0 || basis.size() == 0) return {};
  return SolvePositiveDefinite(TransposedTimes(basis, basis),
                               TransposedTimes(basis, Times(turn, basis)))
      .value_or(Matrix::Zero(basis.cols(), basis.cols()));
}

Moments SumWithout(std::span<const Moments> parts, size_t left_out) {
  Moments sum;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i != left_out) sum += parts[i];
  }
  return sum;
}

absl::StatusOr<Vector> CanonicalCorrelations(const Covariances& covariances) {
  ASSIGN_OR_RETURN(const Matrix x, Whitener(covariances.xx));
  ASSIGN_OR_RETURN(const Matrix y, Whitener(covariances.yy));
  const Matrix whitened = TransposedTimes(x, Times(covariances.xy, y));
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(TimesTransposed(whitened, whitened)));
  return Vector(eigen.values.cwiseMax(0).cwiseMin(1).cwiseSqrt());
}

absl::StatusOr<double> VampScore(const Moments& moments) {
  if (moments.count <= 2 * static_cast<double>(moments.mean_x.size()) ||
      !moments.sums.xy.allFinite())
    return NAN;
  ASSIGN_OR_RETURN(const Vector correlations,
                   CanonicalCorrelations(moments.Average(true)));
  return 1 + correlations.squaredNorm();
}

}  // namespace orrery::koopman
