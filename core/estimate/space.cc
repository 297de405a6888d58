#include "core/estimate/space.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/random.h"
#include "core/linalg/blas.h"
#include "core/linalg/factors.h"
#include "core/linalg/parallel.h"

namespace orrery::estimate {
namespace {

// In the climate's deviations: how far any member may go.
constexpr double kStrayDistance = 5;
// How far outside its trained range a parameter may lie, as a share of that.
constexpr double kParameterLeeway = 0.5;
// A coordinate that barely moved in training counts as if it had this share of
// the largest deviation.
constexpr double kLeastCoordinateDeviation = 0.03;

Vector MiddlesOf(const std::vector<Driver>& drivers) {
  Vector middles(drivers.size());
  for (Index j = 0; const Driver& one : drivers)
    middles[j++] = std::midpoint(one.low, one.high);
  return middles;
}

}  // namespace

Space::Space(const Model& model)
    : model_(model),
      blendable_(model.Blendable()),
      width_(blendable_.signature().width) {}

absl::StatusOr<Space> Space::Create(const Model& model) {
  if (model.signature().history == 0) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the model has no dynamics, so it cannot follow sensors. Fit "
                 "it again without `dynamics=none`");
  }
  Space space(model);
  const Climate& climate = space.climate();
  if (climate.mean.size() !=
      space.width_ + climate.modes.rows() + std::ssize(space.parameters())) {
    return Error(
        absl::StatusCode::kFailedPrecondition,
        "sensors need statistics of the training data, which the model lacks. "
        "A fit with dynamics measures them: fit it again");
  }
  const Vector deviations =
      climate.spread.leftCols(space.width_).colwise().norm();
  space.weights_ =
      deviations.cwiseMax(kLeastCoordinateDeviation * deviations.maxCoeff())
          .cwiseInverse();
  space.weights_ /= deviations.cwiseProduct(space.weights_).norm();
  space.error_share_ =
      (climate.errors.leftCols(space.width_) * space.weights_.asDiagonal())
          .squaredNorm();
  if (space.size() < kMostMembers) {
    space.spread_covariance_ = CovarianceOf(climate.spread);
    space.error_covariance_ = CovarianceOf(climate.errors);
  }
  // An affine step keeps three states evenly spaced.
  const Vector way =
      Times(Random(0).Normal(1, climate.spread.rows()), climate.spread) / 4;
  Matrix line(3, space.size());
  line << climate.last - way, climate.last, climate.last + way;
  StepReport report;
  RETURN_IF_ERROR(space.StepFreely(line, MiddlesOf(space.inputs()), report));
  space.linear_ = (line.row(0) - 2 * line.row(1) + line.row(2)).norm() <=
                  1e-9 * climate.spread.norm();
  return space;
}

absl::Status Space::StepFreely(Matrix& states, const Vector& inputs,
                               StepReport& report) const {
  Members members = {.latent = states.leftCols(width_),
                     .discrete = std::vector<Index>(states.rows()),
                     .inputs = inputs.replicate(states.rows(), 1),
                     .parameters = ParametersOf(states)};
  report.distances.resize(states.rows());
  RETURN_IF_ERROR(blendable_.rom().Step(members, 1, {}, report));
  states.leftCols(width_) = members.latent;
  const Vector& persistence = climate().persistence;
  states.middleCols(width_, persistence.size()).array().rowwise() *=
      persistence.array();
  return absl::OkStatus();
}

Eigen::ArrayXd Space::Distances(ConstMatrixRef states) const {
  return ((states.leftCols(width_).rowwise() - climate().mean.head(width_)) *
          weights_.asDiagonal())
      .rowwise()
      .norm();
}

absl::Status Space::Step(Matrix& states, const Vector& inputs,
                         StepReport& report) const {
  if (linear_) return StepFreely(states, inputs, report);
  const Vector middle = states.colwise().mean();
  const double furthest = std::max(kStrayDistance, 2 * Distances(middle)[0]);
  RETURN_IF_ERROR(StepFreely(states, inputs, report));
  const Eigen::ArrayXd distances = Distances(states);
  const auto mean = climate().mean.head(width_);
  for (Index i = 0; i < states.rows(); ++i) {
    auto latent = states.row(i).head(width_);
    if (!std::isfinite(distances[i])) {
      latent = mean;
    } else if (distances[i] > furthest) {
      latent = mean + (latent - mean) * (kStrayDistance / distances[i]);
    }
  }
  return absl::OkStatus();
}

Matrix Space::Decode(ConstMatrixRef states,
                     std::span<const Index> values) const {
  Matrix decoded = blendable_.rom().Decode(
      {states.leftCols(width_), std::vector<Index>(states.rows())}, values);
  const Matrix& modes = climate().modes;
  if (modes.rows() == 0) return decoded;
  const auto amounts = states.middleCols(width_, modes.rows());
  decoded += values.empty() ? Times(amounts, modes)
                            : Times(amounts, modes(Eigen::all, values));
  return decoded;
}

Matrix Space::DecodeAbout(const Vector& mean, ConstMatrixRef changes,
                          std::span<const Index> values) const {
  Matrix states(1 + changes.rows(), size());
  states << mean, changes.rowwise() + mean;
  Matrix decoded = Decode(states, values);
  decoded.bottomRows(changes.rows()).rowwise() -= decoded.row(0);
  return decoded;
}

Vector Space::Deviations(const Belief& belief) const {
  Vector variances = Vector::Zero(climate().rest.size());
  const Blocks blocks(belief.factor.rows(), BlockRows(variances.size()));
  for (Index b = 0; b < blocks.count(); ++b) {
    const Matrix decoded = DecodeAbout(
        belief.mean,
        belief.factor.middleRows(blocks[b].begin, blocks[b].size()));
    for (Index i = 1; i < decoded.rows(); ++i)
      variances += decoded.row(i).cwiseAbs2();
  }
  return variances.cwiseSqrt();
}

Vector Space::Scales(std::span<const Index> values) const {
  const Matrix& spread = climate().spread;
  const Extent& extent = model_.inner_signature().extent;
  const double usual =
      extent.spread / std::sqrt(static_cast<double>(extent.mean.size()));
  return DecodeAbout(climate().mean, spread, values)
      .bottomRows(spread.rows())
      .colwise()
      .norm()
      .cwiseMax(std::max(0.3 * usual, 1e-100));
}

Matrix Space::ParametersOf(ConstMatrixRef states) const {
  Matrix values = states.rightCols(std::ssize(parameters()))
                      .cwiseMax(-kParameterLeeway)
                      .cwiseMin(1 + kParameterLeeway);
  for (Index j = 0; const Driver& one : parameters()) {
    auto own = values.col(j++).array();
    own = one.low + own * (one.high - one.low);
    if (one.low > 0) own = own.max(one.low / 4);
  }
  return values;
}

Matrix SharesOfRanges(const std::vector<Driver>& parameters, Matrix values) {
  for (Index j = 0; const Driver& one : parameters) {
    auto own = values.col(j++).array();
    own =
        (own - one.low) / (one.high > one.low ? one.high - one.low : HUGE_VAL);
  }
  return values;
}

}  // namespace orrery::estimate
