#include "core/estimate/placement.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/base/check_range.h"
#include "core/estimate/filter.h"
#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"
#include "core/linalg/tiles.h"

namespace orrery::estimate {
namespace {

constexpr Index kLongestWait = 1000;
// A trial goes on in stretches until its error stops falling. A stretch takes
// about this many multiplications, and has so many readings, and rows that are
// scored.
constexpr double kStretchWork = 5e9;
constexpr double kFewestStretchReadings = 30;
constexpr double kMostStretchReadings = 750;
constexpr Index kRowsScored = 40;
constexpr Index kMostStretchesTried = 8;
constexpr double kStillFalling = 0.8;

// (values): from the user's units to the family's. An angle's is its cosine's.
Vector InnerFactors(const Space& space, const std::vector<Index>& values) {
  const Vector& weights = space.model().metric().weights;
  return weights.size() > 0 ? Vector(weights(values))
                            : Vector::Ones(std::ssize(values));
}

// The values that the family sees, of a sensor that reads `value`.
std::vector<Index> ChannelsOf(const Space& space, Index value, Index parts) {
  if (parts == 2) return {value, value + 1};
  const std::vector<Angle>& angles = space.model().transform().angles();
  const auto angle = std::ranges::find(angles, value, &Angle::value);
  if (angle == angles.end()) return {value};
  return {value,
          space.model().signature().state_size() + (angle - angles.begin())};
}

// The RMS distance of the filter from a run that it follows by those sensors.
absl::StatusOr<double> RunTrial(const Space& space,
                                const std::vector<Index>& sensors,
                                const PlacementOptions& options,
                                const Progress& progress) {
  const Climate& climate = space.climate();
  const Vector own = NoiseAt(space, sensors, options.noise)
                         .cwiseProduct(InnerFactors(space, sensors));
  std::vector<Index> values;
  std::vector<Index> owners;
  for (Index j = 0; j < own.size(); ++j) {
    std::ranges::copy(ChannelsOf(space, sensors[j], options.parts),
                      back_inserter(values));
    owners.resize(values.size(), j);
  }
  const Vector noise = own(owners);
  const Vector scatter =
      (noise.cwiseAbs2() + climate.rest(values).cwiseAbs2()).cwiseSqrt();
  ASSIGN_OR_RETURN(Filter filter, Filter::Start(space, {.seed = options.seed}));
  filter.Watch(values, noise);
  const auto size =
      static_cast<double>(std::min<Index>(space.size(), 256) + 32);
  const Index rows =
      options.every * static_cast<Index>(std::clamp(
                          kStretchWork / (1000 * size * size *
                                          static_cast<double>(options.every)),
                          kFewestStretchReadings, kMostStretchReadings));
  const std::vector<Index> scored = Random(0).Stratified(rows, kRowsScored);
  Random random(options.seed, 1);
  Matrix truth = climate.last;
  Vector inputs(space.inputs().size());
  StepReport report;
  double squares = 0;
  double error = HUGE_VAL;
  for (Index row = 0; row < kMostStretchesTried * rows; ++row) {
    RETURN_IF_ERROR(progress.Report("trying the sensors", 0));
    for (Index j = 0; const Driver& input : space.inputs())
      inputs[j++] = std::lerp(input.low, input.high, random.Uniform());
    RETURN_IF_ERROR(space.Step(truth, inputs, report));
    truth += Times(random.Normal(1, climate.errors.rows()), climate.errors);
    Vector readings = Vector::Constant(noise.size(), NAN);
    if (row % options.every == 0) {
      readings = space.Decode(truth, values) +
                 random.Normal(1, noise.size()).cwiseProduct(scatter);
    }
    ASSIGN_OR_RETURN(const Outcome outcome, filter.Advance(readings, inputs));
    if (std::ranges::binary_search(scored, row % rows)) {
      squares += (space.Decode(outcome.belief.mean) - space.Decode(truth))
                     .squaredNorm();
    }
    if ((row + 1) % rows != 0) continue;
    const double before =
        std::exchange(error, std::sqrt(std::exchange(squares, 0) /
                                           static_cast<double>(scored.size()) +
                                       climate.rest.squaredNorm()));
    if (error > kStillFalling * before) return std::midpoint(error, before);
  }
  return error;
}

}  // namespace

absl::Status CheckReadings(const PlacementOptions& options) {
  RETURN_IF_ERROR(CheckRange<Index>("every", options.every, 1, kLongestWait));
  return CheckRange<double>("noise", options.noise, 0, 1e50);
}

Vector NoiseAt(const Space& space, const std::vector<Index>& values,
               std::optional<double> noise) {
  if (noise) return Vector::Constant(std::ssize(values), *noise);
  const Model& model = space.model();
  const Extent plain =
      model.transform().PlainExtent(model.inner_signature().extent);
  const double usual =
      plain.spread / std::sqrt(static_cast<double>(plain.mean.size()));
  return kUsualNoiseShare * usual * InnerFactors(space, values).cwiseInverse();
}

absl::StatusOr<Placed> PlaceSensors(const Space& space,
                                    const PlacementOptions& options,
                                    const Progress& progress) {
  std::vector<Index> among = options.among;
  if (among.empty()) {
    among.resize(space.model().signature().state_size());
    std::iota(among.begin(), among.end(), 0);
  }
  for (Index& value : among) {
    RETURN_IF_ERROR(CheckRange<Index>(
        "among", value, 0, space.model().signature().state_size() - 1));
    value -= value % options.parts;
  }
  std::ranges::sort(among);
  among.erase(std::unique(among.begin(), among.end()), among.end());
  RETURN_IF_ERROR(
      CheckRange<Index>("count", options.count, 1,
                        std::min(kMostSensorsPlaced, std::ssize(among))));
  RETURN_IF_ERROR(CheckReadings(options));

  const Climate& climate = space.climate();
  const Index k = climate.spread.rows();
  // A factor of the covariance that is left, and its rows' products.
  Matrix left = space.DecodeAbout(climate.mean, climate.spread).bottomRows(k);
  if (!(left.squaredNorm() < 1e150))
    return InvalidArgument("the model's states are too large to square");
  const double spread = space.model().metric().spread;
  Vector variances = Vector::Zero(left.cols());
  variances(among) = NoiseAt(space, among, options.noise)
                         .cwiseProduct(InnerFactors(space, among))
                         .cwiseAbs2();
  variances = (variances + climate.rest.cwiseAbs2())
                  .cwiseMax(std::pow(kLeastNoise * spread, 2) /
                                static_cast<double>(left.cols()) +
                            1e-300);
  Placed placement = {{}, Vector(options.count)};
  Stage work(progress, "placing sensors", options.count);
  for (Index n = 0; n < options.count; ++n) {
    const Matrix mixed = Times(TimesTransposed(left, left), left);
    const Vector gains = mixed.cwiseProduct(left).colwise().sum().cwiseQuotient(
        left.colwise().squaredNorm() + variances);
    const auto best =
        std::ranges::max_element(among, {}, [&](Index j) { return gains[j]; });
    for (const Index value : ChannelsOf(space, *best, options.parts)) {
      const Vector seen = left.col(value);
      const double total = seen.squaredNorm() + variances[*best];
      const Vector shared =
          Times(seen, left) / (total + std::sqrt(total * variances[*best]));
      for (Index i = 0; i < k; ++i) left.row(i) -= seen[i] * shared;
    }
    placement.static_errors[n] =
        std::sqrt(left.squaredNorm() + climate.rest.squaredNorm()) / spread;
    placement.values.push_back(*best);
    among.erase(best);
    RETURN_IF_ERROR(work.Advance(1));
  }
  return placement;
}

absl::StatusOr<Vector> ExpectedErrors(const Space& space,
                                      const Placed& placement,
                                      const PlacementOptions& options,
                                      const Progress& progress) {
  const Index count = std::ssize(placement.values);
  std::vector<Index> tried = {1};
  while (tried.back() < count)
    tried.push_back(
        std::min(count, std::max(tried.back() + 1, tried.back() * 3 / 2)));
  Vector found(tried.size());
  RETURN_IF_ERROR(TryParallelFor(found.size(), [&](Index t) -> absl::Status {
    const auto first = placement.values.begin();
    ASSIGN_OR_RETURN(found[t], RunTrial(space, {first, first + tried[t]},
                                        options, progress));
    return absl::OkStatus();
  }));
  found /= space.model().metric().spread;
  // Fewer sensors do no better, whatever their luck.
  for (Index t = found.size() - 1; t > 0; --t)
    found[t - 1] = std::max(found[t - 1], found[t]);
  Vector errors = Vector::Constant(count, found[0]);
  for (Index t = 1; t < found.size(); ++t) {
    for (Index n = tried[t - 1] + 1; n <= tried[t]; ++n) {
      const double along = static_cast<double>(n - tried[t - 1]) /
                           static_cast<double>(tried[t] - tried[t - 1]);
      errors[n - 1] =
          std::pow(found[t - 1], 1 - along) * std::pow(found[t], along);
    }
  }
  return errors;
}

}  // namespace orrery::estimate
