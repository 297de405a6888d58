#include "core/driven/prior.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/spectral.h"

namespace orrery::driven {
namespace {

// Standard deviations, for coordinates and inputs of order 1: of a change in
// the linear part, of a unit's effect on the outputs and on the state, and of
// its own weights.
constexpr double kLinearDeviation = 1;
constexpr double kOutputDeviation = 0.5;
constexpr double kStateDeviation = 0.07;
constexpr double kLayerDeviation = 0.7;
// The slopes of the growth take a decomposition for each weight.
constexpr Index kMostMovingBounded = 20;
constexpr double kNudge = 1e-7;

// The spectral radius of a step without its units.
double LinearGrowth(StepMap map) {
  map.coefficients.rightCols(map.layer.rows()).setZero();
  Stepper stepper(map);
  stepper.Evaluate(Vector(Vector::Zero(map.width())).data());
  Matrix step(map.moving(), map.moving());
  step << stepper.Slopes(),
      Matrix::Identity(map.moving() - map.size, map.moving());
  if (!step.allFinite()) return HUGE_VAL;
  return std::abs(
      Eigenvalues(step).value_or(std::vector<Complex>{HUGE_VAL})[0]);
}

}  // namespace

Prior::Prior(const StepMap& first)
    : precisions_(Vector::Zero(first.weights())) {
  StepMap other = first;
  auto by_units = other.coefficients.rightCols(other.layer.rows());
  by_units.setZero();
  other.layer.setZero();
  center_ = other.Weights();
  if (first.substeps == 0 && first.centroids.size() == 0 &&
      first.Degrees().maxCoeff() == 1 && first.moving() <= kMostMovingBounded) {
    const double growth = LinearGrowth(first);
    most_growth_ = std::max(growth, std::sqrt(growth));
  }
  if (first.layer.size() == 0) return;
  other.coefficients.setConstant(kLinearDeviation);
  by_units.setConstant(kStateDeviation);
  by_units.topRows(first.observed).setConstant(kOutputDeviation);
  other.layer.setConstant(kLayerDeviation);
  precisions_ = other.Weights().cwiseAbs2().cwiseInverse();
}

// A soft wall, which reaches 20 where the growth reaches 1, and then goes on
// straight.
double Prior::Excess(const StepMap& map) const {
  if (std::isinf(most_growth_)) return 0;
  const double past =
      3 * (LinearGrowth(map) - most_growth_) / std::max(1 - most_growth_, 1e-4);
  return std::exp(std::min(past, 3.0)) * (1 + std::max(past - 3, 0.0));
}

double Prior::Cost(const StepMap& map) const {
  return precisions_.dot((map.Weights() - center_).cwiseAbs2()) +
         std::pow(Excess(map), 2);
}

void Prior::AddTo(const StepMap& map, double share, Matrix& gram) const {
  const Index p = map.weights();
  gram.diagonal().head(p) += share * precisions_.transpose();
  gram.row(p).head(p) -=
      share * precisions_.cwiseProduct(map.Weights() - center_);
  const double excess = Excess(map);
  if (excess < 1e-3) return;
  Vector row = Vector::Zero(p + 1);
  row[p] = -excess;
  StepMap nudged = map;
  for (Index k = 1; const auto& [parent, position] : map.products) {
    for (Index i = 0; parent == 0 && position < map.moving() && i < map.size;
         ++i) {
      nudged.coefficients(i, k) += kNudge;
      row[i * map.terms() + k] = (Excess(nudged) - excess) / kNudge;
      nudged.coefficients(i, k) = map.coefficients(i, k);
    }
    ++k;
  }
  gram.noalias() += share * row.transpose() * row;
}

}  // namespace orrery::driven
