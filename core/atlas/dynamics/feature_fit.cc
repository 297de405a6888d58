#include "core/atlas/dynamics/feature_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/base/random.h"
#include "core/features/monomials.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery::atlas {
namespace {

// For a fit whose penalties are not searched, since it is refined.
constexpr double kCleanPenalty = 1e-14;
constexpr double kNoisyPenalty = 1e-6;

// The inputs (n, m) of the features of `windows` (rows, n).
absl::StatusOr<Matrix> ChooseInputs(const Matrix& windows,
                                    const Setting& setting, Index m) {
  const Index n = windows.cols();
  Matrix inputs = Matrix::Identity(n, m);
  if (setting.delays > 1 || setting.units > 0) {
    ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                     DecomposeSymmetric(TransposedTimes(windows, windows)));
    // Whitening them in full would make too much of the faint components.
    for (Index j = 0; j < std::min(n, m) && eigen.values[0] > 0; ++j) {
      inputs.col(j) =
          eigen.vectors.row(j).transpose() /
          std::pow(std::max(1e-12, eigen.values[j] / eigen.values[0]), 0.25);
    }
  }
  const double size = Times(windows, inputs).stableNorm();
  if (size > 0) inputs *= std::sqrt(static_cast<double>(windows.rows())) / size;
  return inputs;
}

// (1 + m, units). Each unit turns between two of the points `z` (rows, m),
// drawn where the part of the `targets` that is not linear changes fastest
// (Bolager and others, 2023).
Matrix SampleLayer(const Matrix& z, const Matrix& targets, Index units) {
  Matrix layer = Matrix::Zero(1 + z.cols(), units);
  if (z.rows() < 2) return layer;
  const Matrix affine = Monomials(z, 1);
  const Matrix rest =
      targets -
      Times(affine, LeastSquares(affine, targets)
                        .Solve(Vector::Constant(affine.cols(), 1e-20))
                        .value_or(Matrix::Zero(affine.cols(), targets.cols())));
  const double size = rest.stableNorm();
  Random random(0);
  std::vector<std::pair<Index, Index>> ends;
  std::vector<float> slopes;
  for (Index draw = 0; draw < 20 * units; ++draw) {
    const Index from = random.Below(z.rows());
    const Index to = random.Below(z.rows());
    const double gap = (z.row(to) - z.row(from)).norm();
    const double slope = ((rest.row(to) - rest.row(from)) / size).norm() / gap;
    if (!(gap > 1e-6 && slope > 0)) continue;
    ends.emplace_back(from, to);
    slopes.push_back(static_cast<float>(slope));
  }
  if (ends.empty()) return layer;
  for (Index unit = 0; const Index drawn : random.Stratified(slopes, units)) {
    // It goes from -1/2 to 1/2 between them.
    const double half = std::atanh(0.5);
    const Vector gap = z.row(ends[drawn].second) - z.row(ends[drawn].first);
    const Vector weights = 2 * half * gap / gap.squaredNorm();
    layer.col(unit++) << -half - weights.dot(z.row(ends[drawn].first)),
        weights.transpose();
  }
  return layer;
}

}  // namespace

std::optional<Matrix> FeatureFit::Solve(const Setting& setting) const {
  // High monomials differ in size by many digits, so each is penalized by its
  // own.
  Vector penalties = features.degree > 2
                         ? Vector(regression.Sizes().cwiseAbs2())
                         : Vector::Ones(features.size());
  const Index linear = features.inputs.cols();
  const bool searched = setting.penalties > 0;
  const double fixed = setting.denoise ? kNoisyPenalty : kCleanPenalty;
  penalties[0] = 0;
  penalties.segment(1, linear) *= searched ? setting.linear_penalty : fixed;
  penalties.tail(penalties.size() - 1 - linear) *=
      searched ? setting.quadratic_penalty : fixed;
  return regression.Solve(penalties);
}

absl::StatusOr<FeatureFit> FitFeatures(const Matrix& windows,
                                       const Matrix& targets, double damping,
                                       const Setting& setting, Index m) {
  ASSIGN_OR_RETURN(const Matrix inputs, ChooseInputs(windows, setting, m));
  Features features = {NarrowMatrix<double>(inputs), setting.degree};
  if (setting.units > 0) {
    features.layer = NarrowMatrix<double>(
        SampleLayer(features.Reduce(windows), targets, setting.units));
  }
  const auto tile = [&](Range rows) {
    Matrix both(rows.size(), features.size() + targets.cols());
    both << features.Of(windows.middleRows(rows.begin, rows.size())),
        targets.middleRows(rows.begin, rows.size());
    return both;
  };
  return FeatureFit{features,
                    {windows.rows(), features.size(), targets.cols(), tile},
                    damping};
}

}  // namespace orrery::atlas
