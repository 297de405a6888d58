#include "core/estimate/filter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/data/array_reader.h"
#include "core/estimate/draws.h"
#include "core/linalg/blas.h"
#include "core/linalg/factors.h"

namespace orrery::estimate {
namespace {

constexpr Index kUsualFilterMembers = 100;
// Up to this many, it is worth having one more than there are dimensions.
constexpr Index kMostUsualMembers = 160;
// The first guess of a sensor's noise, as a share of its scale.
constexpr double kFirstNoise = 0.1;
// More sensors expose a wrong one within a single row.
constexpr Index kMostOffsetsTraced = 32;
// What a smoother carries back past a reading, if the members are too few to
// tell. Their chance correlations would otherwise pile up.
constexpr double kCarriedBack = 0.9;

constexpr double kRefuted = 3;  // The blame of a reading that is clearly wrong.

Index CountSensitivities(Index sensors) {
  return sensors > 1 && sensors <= kMostOffsetsTraced ? 1 + sensors : 1;
}

}  // namespace

Filter::Filter(const Space& space, const FilterOptions& options)
    : space_(&space),
      seed_(options.seed),
      pinned_(Vector::Constant(std::ssize(space.parameters()), NAN)),
      smooth_(options.smooth),
      tuning_(space),
      sensitivities_(Matrix::Zero(1, space.size())) {
  if (options.parameters.size() > 0)
    pinned_ = SharesOfRanges(space.parameters(), options.parameters);
}

absl::StatusOr<Filter> Filter::Start(const Space& space,
                                     const FilterOptions& options) {
  RETURN_IF_ERROR(
      CheckRange<Index>("members", options.members, 2, kMostMembers));
  Filter filter(space, options);
  const Index usual = space.size() < kMostUsualMembers
                          ? std::max(kUsualFilterMembers, space.size() + 1)
                          : kUsualFilterMembers;
  filter.members_.setZero(options.members.value_or(usual), space.size());
  return filter;
}

NamedArrays Filter::Save() const {
  return {{"members", ToArray(members_)},
          {"sensors", ToArray(ToTable(sensors_))},
          {"sensitivities", ToArray(sensitivities_)},
          {"rows", ToArray(std::vector{rows_})},
          {"seed", ToArray(std::vector{static_cast<Index>(seed_)})},
          {"tuning", ToArray(tuning_.Save())}};
}

absl::StatusOr<Filter> Filter::Resume(const Space& space,
                                      const NamedArrays& saved,
                                      const FilterOptions& options) {
  Filter filter(space, options);
  ArrayReader reader(saved);
  filter.members_ = reader.Read("members", {kAnyLength, space.size()});
  filter.rows_ = reader.ReadCount("rows", 0, INT64_MAX / 2);
  filter.seed_ = reader.ReadCount("seed", INT64_MIN, INT64_MAX);
  const Matrix sensors = reader.Read("sensors", {kAnyLength, kAnyLength});
  filter.sensitivities_ = reader.Read(
      "sensitivities", {CountSensitivities(sensors.rows()), space.size()});
  const Vector tuning = reader.Read("tuning", {Tuning::kSavedValues});
  RETURN_IF_ERROR(reader.status());
  RETURN_IF_ERROR(
      CheckRange<Index>("members", filter.members(), 2, kMostMembers));
  if (options.members.value_or(filter.members()) != filter.members())
    return InvalidArgument("it has {} members, so leave out `members`",
                           filter.members());
  ASSIGN_OR_RETURN(filter.sensors_,
                   SensorsFrom(sensors, space.climate().rest.size()));
  filter.tuning_.Restore(tuning);
  return filter;
}

void Filter::Watch(std::span<const Index> values, const Vector& noise) {
  if (!std::ranges::equal(sensors_, values, {}, &Sensor::value)) {
    std::multimap<Index, Sensor> known;
    for (const Sensor& sensor : sensors_) known.emplace(sensor.value, sensor);
    const Vector scales = space_->Scales(values);
    sensors_.resize(values.size());
    for (Index j = 0; j < scales.size(); ++j) {
      const auto old = known.find(values[j]);
      sensors_[j] =
          old != known.end()
              ? known.extract(old).mapped()
              : Sensor{values[j], std::pow(kFirstNoise * scales[j], 2),
                       scales[j], 1};
    }
    sensitivities_.setZero(CountSensitivities(scales.size()), space_->size());
  }
  for (Index j = 0; j < noise.size(); ++j) {
    Sensor& sensor = sensors_[j];
    sensor.variance =
        std::pow(std::max(noise[j], kLeastNoise * sensor.scale), 2);
    sensor.evidence = 0;
  }
}

void Filter::Rewind() {
  rows_ = 0;
  tuning_.Rewind();
}

void Filter::Pin(Belief& belief) const {
  for (Index j = 0; j < pinned_.size(); ++j) {
    if (std::isnan(pinned_[j])) continue;
    const Index at = space_->size() - pinned_.size() + j;
    belief.mean[at] = pinned_[j];
    belief.factor.col(at).setZero();
  }
}

absl::Status Filter::Predict(const Vector& inputs, bool keep_shape,
                             Random& random, Outcome& outcome) {
  const Index count = members();
  const Vector before = members_.colwise().mean();
  Matrix states(count + 1 + sensitivities_.rows(), space_->size());
  states << members_, before, sensitivities_.rowwise() + before;
  RETURN_IF_ERROR(space_->Step(states, inputs, report_));
  sensitivities_ =
      states.bottomRows(sensitivities_.rows()).rowwise() - states.row(count);
  auto& [mean, factor] = outcome.belief;
  mean = states.topRows(count).colwise().mean();
  const Matrix moved = (states.topRows(count).rowwise() - mean) /
                       std::sqrt(static_cast<double>(count - 1));
  if (exact()) {
    const Matrix covariance = CovarianceOf(moved) +
                              tuning_.of_errors() * space_->error_covariance() +
                              tuning_.of_spread() * space_->spread_covariance();
    factor = covariance.allFinite() ? UpperFactor(covariance) : covariance;
    if (smooth_ && shape_.size() > 0) {
      outcome.link =
          factor.triangularView<Eigen::Upper>().solve<Eigen::OnTheRight>(
              TransposedTimes(shape_, moved));
    }
    // Without readings the members settle on the attractor. With them, new ones
    // keep a few from carrying all the spread.
    shape_ = keep_shape && covariance.allFinite()
                 ? ShapeOf(moved)
                 : DrawShape(count, space_->size(), random);
  } else {
    const Climate& climate = space_->climate();
    factor = moved + std::sqrt(tuning_.of_errors()) *
                         DrawFactor(count, climate.errors, random);
    if (tuning_.of_spread() > 0)
      factor += std::sqrt(tuning_.of_spread()) *
                DrawFactor(count, climate.spread, random);
    outcome.carried = keep_shape ? 1 : kCarriedBack;
  }
  Pin(outcome.belief);
  return absl::OkStatus();
}

void Filter::Learn(ConstMatrixRef moves, const Matrix& responses,
                   const Comparison& found, const Vector& precisions,
                   const std::vector<Index>& read, const Matrix& factor) {
  // What each cause would add to the innovations.
  Matrix signatures = -moves;
  for (Index j = 0; j < std::ssize(read) && signatures.rows() > 1; ++j)
    signatures(1 + read[j], j) += sensors_[read[j]].offset_unit();
  Matrix shifts = found.gain.Shift(signatures);
  const Matrix weighted = signatures * precisions.asDiagonal();
  const Vector slopes = TimesTransposed(found.residuals, weighted);
  const Vector variances =
      weighted.cwiseProduct(signatures - Times(shifts, responses))
          .rowwise()
          .sum()
          .cwiseMax(0);

  // The inflation also widens the prediction, and so raises the gain.
  const Narrowing& narrowing = found.gain.narrowing();
  const auto gains = 1 - narrowing.kept.array().square();
  tuning_.Learn((found.shift.squaredNorm() - gains.sum()) / 2 - slopes[0],
                variances[0] + gains.square().sum() / 2);
  shifts.row(0) +=
      narrowing.Apply(narrowing.Apply(found.shift.transpose())).transpose();
  sensitivities_ += Times(shifts, factor);

  for (Index j = 1; j < slopes.size(); ++j)
    sensors_[j - 1].NotePull(slopes[j], variances[j]);
  if (slopes.size() == 1 || !tuning_.strained() || !SuspectAnOffset(sensors_))
    return;
  tuning_.Tighten();
  sensitivities_.setZero();
  for (Sensor& sensor : sensors_) sensor.pull = sensor.pull_variance = 0;
}

absl::StatusOr<bool> Filter::Correct(const Vector& readings,
                                     const std::vector<Index>& read,
                                     Outcome& outcome) {
  auto& [mean, factor] = outcome.belief;
  const Index p = std::ssize(read);
  std::vector<Index> values(p);
  Vector noise(p);
  Vector precisions(p);
  for (Index j = 0; j < p; ++j) {
    const Sensor& sensor = sensors_[read[j]];
    values[j] = sensor.value;
    noise[j] = sensor.variance;
    precisions[j] = sensor.suspect ? 0 : 1;
  }
  const Vector variances =
      noise + tuning_.of_rest() * space_->climate().rest(values).cwiseAbs2();
  const Vector of_noise = noise.cwiseQuotient(variances);
  precisions.array() /= variances.array();
  Matrix changes(factor.rows() + sensitivities_.rows(), factor.cols());
  changes << factor, sensitivities_;
  const Matrix seen = space_->DecodeAbout(mean, changes, values);
  if (!((seen * variances.array().rsqrt().matrix().asDiagonal()).squaredNorm() <
        1e100))
    return false;
  const Matrix responses = seen.middleRows(1, factor.rows());
  ASSIGN_OR_RETURN(const Comparison found,
                   Compare(responses, readings(read) - seen.row(0), variances,
                           of_noise, precisions));

  const bool fresh = outcome.lost;
  if (!JudgeSensors(read, found.surprises, found.shares.cwiseProduct(of_noise),
                    sensors_) &&
      !fresh)
    return false;
  const auto used = precisions.array() > 0;
  tuning_.LearnRest(
      found.surprises,
      used.select(found.shares.array() * (1 - of_noise.array()), 0));
  outcome.lost |= p > 1 && 2 * used.count() < p;
  if (!outcome.lost) {
    Learn(seen.bottomRows(sensitivities_.rows()), responses, found, precisions,
          read, factor);
  }
  for (Index j = 0; j < p; ++j) {
    if (!used[j] && std::abs(Blame(found.surprises[j],
                                   found.shares[j] * of_noise[j])) > kRefuted)
      outcome.refuted.push_back(read[j]);
  }
  mean += Times(found.shift, factor);
  factor = found.gain.narrowing().Apply(std::move(factor));
  outcome.precisions(read) = precisions;
  outcome.shift = found.shift;
  outcome.narrowing = found.gain.narrowing();
  return true;
}

absl::Status Filter::Restart(const Vector& readings,
                             const std::vector<Index>& read, Random& random,
                             Outcome& outcome) {
  const Climate& climate = space_->climate();
  outcome = {
      .belief = {climate.mean,
                 exact() ? UpperFactor(space_->spread_covariance())
                         : DrawFactor(members(), climate.spread, random)},
      .precisions = Vector::Zero(readings.size()),
      .lost = true};
  Pin(outcome.belief);
  if (exact()) shape_ = DrawShape(members(), space_->size(), random);
  sensitivities_.setZero();
  if (rows_ > 0) {
    for (Sensor& sensor : sensors_) sensor.Forgive();
    tuning_.Loosen();
  }
  if (!read.empty()) RETURN_IF_ERROR(Correct(readings, read, outcome).status());
  outcome.lost = rows_ > 0;
  return absl::OkStatus();
}

absl::StatusOr<Outcome> Filter::Advance(const Vector& readings,
                                        const Vector& inputs) {
  std::vector<Index> read;
  for (Index j = 0; j < readings.size(); ++j) {
    if (!std::isnan(readings[j])) read.push_back(j);
  }
  Random random(seed_, rows_);
  Outcome outcome = {.belief = {}, .precisions = Vector::Zero(readings.size())};
  const Belief& belief = outcome.belief;
  bool holds = rows_ > 0;
  if (holds) {
    RETURN_IF_ERROR(Predict(inputs, read.empty(), random, outcome));
    holds = belief.mean.squaredNorm() + belief.factor.squaredNorm() +
                sensitivities_.squaredNorm() <
            1e250;
  }
  if (holds && !read.empty()) {
    ASSIGN_OR_RETURN(holds, Correct(readings, read, outcome));
  }
  if (!holds) RETURN_IF_ERROR(Restart(readings, read, random, outcome));
  members_ = ((exact() ? Times(shape_, belief.factor) : belief.factor) *
              std::sqrt(static_cast<double>(members() - 1)))
                 .rowwise() +
             belief.mean;
  outcome.lost |= tuning_.overwhelmed();
  outcome.rest_factor = tuning_.of_rest();
  ++rows_;
  return outcome;
}

}  // namespace orrery::estimate
