#include "core/estimate/estimator.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/base/check_range.h"
#include "core/base/median.h"
#include "core/data/array_reader.h"
#include "core/estimate/smoother.h"
#include "core/formats/bytes.h"
#include "core/linalg/parallel.h"
#include "core/model/forcing.h"
#include "fmt/format.h"

namespace orrery::estimate {
namespace {

// A saved filter grows with them.
constexpr Index kMostValuesRead = 1 << 18;
// What a smoother holds at once. A quarter of it only looks ahead.
constexpr Index kSmoothedValues = 1 << 25;
// The rows from which a smoother learns the errors before it starts.
constexpr Index kRehearsedRows = 500;
// Larger readings could overflow. They count as this many scales.
constexpr double kLargestReading = 1e30;
// A sensor is flagged if this many of its readings were far off, and this
// share; if it is suspect with this misfit; or if it has this many times the
// usual noise.
constexpr Index kFlaggedReadings = 5;
constexpr double kFlaggedShare = 0.01;
constexpr double kFlaggedMisfit = 4;
constexpr double kFlaggedNoise = 6;

double RadiansPerUnit(const Angle* angle) {
  return angle == nullptr ? 1 : angle->radians();
}

absl::Status PassOver(const Outcome& /*outcome*/, const Vector& /*readings*/) {
  return absl::OkStatus();
}

}  // namespace

absl::Status Estimator::Check(const Space& space,
                              const EstimateOptions& options) {
  const Index size = space.model().signature().state_size();
  if (options.values.empty() || std::ranges::min(options.values) < 0 ||
      std::ranges::max(options.values) >= size)
    return InvalidArgument("the sensors must read values from 0 to {}",
                           size - 1);
  RETURN_IF_ERROR(CheckRange<Index>("the number of values that are read",
                                    std::ssize(options.values), 1,
                                    kMostValuesRead));
  if (options.noise.size() > 0 &&
      options.noise.size() != std::ssize(options.values))
    return InvalidArgument("`noise` must have a value for each sensor");
  for (const double noise : options.noise) {
    if (noise >= 0 && noise < 1e100) continue;
    return InvalidArgument(
        "`noise` is {}, but must be a standard deviation: finite, and 0 or "
        "more",
        noise);
  }
  if (const Index given = options.filter.parameters.size();
      given > 0 && given != std::ssize(space.parameters()))
    return InvalidArgument("there are {} parameters, but the model has {}",
                           given, space.parameters().size());
  for (const double value : options.filter.parameters) {
    if (std::isinf(value))
      return InvalidArgument("`parameter` is {}, but must be finite", value);
  }
  return absl::OkStatus();
}

Estimator::Estimator(const Space& space, EstimateOptions options, Filter filter)
    : space_(&space), options_(std::move(options)), filter_(std::move(filter)) {
  const Transform& transform = space.model().transform();
  const std::vector<Angle>& angles = transform.angles();
  const Index size = space.model().signature().state_size();
  const Index count = std::ssize(options_.values);
  for (Index j = 0; j < count; ++j) {
    const Index value = options_.values[j];
    const double factor =
        transform.scale().size() > 0 ? 1 / transform.scale()[value] : 1;
    const auto angle = std::ranges::find(angles, value, &Angle::value);
    channels_.push_back(
        {j, angle == angles.end() ? nullptr : &*angle, false, factor});
    inner_values_.push_back(value);
    if (angle == angles.end()) continue;
    channels_.push_back({j, &*angle, true, factor});
    inner_values_.push_back(size + (angle - angles.begin()));
  }
  Vector noise(options_.noise.size() > 0 ? channels_.size() : 0);
  for (Index c = 0; c < noise.size(); ++c) {
    const Channel& channel = channels_[c];
    noise[c] = options_.noise[channel.sensor] * channel.factor *
               RadiansPerUnit(channel.angle);
  }
  filter_.Watch(inner_values_, noise);
  report_.readings.setZero(count);
  report_.ignored.setZero(count);
  report_.refuted.setZero(count);
}

absl::StatusOr<Estimator> Estimator::Start(const Space& space,
                                           EstimateOptions options) {
  RETURN_IF_ERROR(Check(space, options));
  ASSIGN_OR_RETURN(Filter filter, Filter::Start(space, options.filter));
  return Estimator(space, std::move(options), std::move(filter));
}

absl::StatusOr<Estimator> Estimator::Resume(const Space& space,
                                            const NamedArrays& saved,
                                            EstimateOptions options) {
  RETURN_IF_ERROR(Check(space, options));
  auto filter = Filter::Resume(space, saved, options.filter);
  RETURN_IF_ERROR(Within("`resume`", filter.status()));
  Estimator estimator(space, std::move(options), *std::move(filter));
  ArrayReader reader(saved);
  estimator.first_time_ = reader.ReadNumber("first_time");
  RETURN_IF_ERROR(Within("`resume`", reader.status()));
  return estimator;
}

NamedArrays Estimator::Save() const {
  NamedArrays saved = filter_.Save();
  saved["first_time"] = ToArray(Vector{{first_time_}});
  return saved;
}

std::vector<double> Estimator::TimeOf(Index row) const {
  const Model& model = space_->model();
  const Seasons* seasons = model.transform().seasons();
  if (seasons == nullptr) return {};
  return {first_time_ + seasons->row *
                            static_cast<double>(model.signature().lag) *
                            static_cast<double>(row)};
}

Vector Estimator::Convert(const Vector& readings, Index row) const {
  Vector inner(channels_.size());
  for (Index c = 0; const auto& [sensor, angle, sine, factor] : channels_) {
    const double x = readings[sensor] * RadiansPerUnit(angle);
    const double most = kLargestReading * filter_.sensors()[c].scale;
    inner[c++] = std::clamp(factor * (angle == nullptr ? x
                                      : sine           ? std::sin(x)
                                                       : std::cos(x)),
                            -most, most);
  }
  if (const Seasons* seasons = space_->model().transform().seasons())
    inner -= seasons->At(TimeOf(row), inner_values_);
  return inner;
}

absl::Status Estimator::SetClock(const Snapshots& readings) {
  const Transform& transform = space_->model().transform();
  if (transform.seasons() == nullptr) return absl::OkStatus();
  absl::Status dated = transform.CheckDates(readings);
  if (dated.ok()) {
    first_time_ = transform.TimesOf(readings, {0, 1})[0];
    return absl::OkStatus();
  }
  // Readings without dates follow the training data, unless another time of the
  // cycle suits their first row far better.
  first_time_ = space_->climate().end_time;
  first_time_ = TimeOf(1)[0];
  ASSIGN_OR_RETURN(const Matrix first, readings.Read({0, 1}));
  const Vector usual = space_->Decode(space_->climate().mean, inner_values_);
  const Vector scales = (space_->Scales(inner_values_).cwiseAbs2() +
                         space_->climate().rest(inner_values_).cwiseAbs2())
                            .cwiseSqrt();
  Vector misfits(366);
  for (Index row = 0; row < misfits.size(); ++row) {
    const Vector errors = (Convert(first, row) - usual).cwiseQuotient(scales);
    misfits[row] = errors.array().isNaN().select(0, errors).squaredNorm();
  }
  if (misfits[0] > 3 * misfits.minCoeff() + 16) return dated;
  report_.warnings.emplace_back(
      "the model follows the seasons, and the readings have no dates, so they "
      "are taken to follow its training data");
  return absl::OkStatus();
}

absl::Status Estimator::Run(
    Filter& filter, const Snapshots* readings, Index rows,
    const std::vector<Trajectory>& inputs, const Progress& progress,
    const std::function<absl::Status(Outcome, Vector)>& visit) const {
  const Index count = std::ssize(options_.values);
  InputFeed feed(inputs, 1);
  Matrix input(1, 0);
  const Blocks blocks(rows, BlockRows(count));
  for (Index b = 0; b < blocks.count(); ++b) {
    Matrix block = Matrix::Constant(blocks[b].size(), count, NAN);
    if (readings != nullptr) {
      ASSIGN_OR_RETURN(block, readings->Read(blocks[b]));
    }
    for (Index i = 0; i < block.rows(); ++i) {
      const Index row = blocks[b].begin + i;
      if (block.row(i).array().isInf().any()) {
        return InvalidArgument(
            "{} has an infinite reading. A reading is finite, or NaN if there "
            "is none",
            readings->DescribeRow(row));
      }
      RETURN_IF_ERROR(progress.Report(
          "estimating", static_cast<double>(row) / static_cast<double>(rows)));
      RETURN_IF_ERROR(feed.Next(input));
      Vector converted = Convert(block.row(i), filter.rows());
      ASSIGN_OR_RETURN(Outcome outcome, filter.Advance(converted, input));
      RETURN_IF_ERROR(visit(std::move(outcome), std::move(converted)));
    }
  }
  return absl::OkStatus();
}

void Estimator::Describe(const Belief& belief, const Outcome& outcome,
                         const Vector& readings, Index row, Index at,
                         Estimates& out) const {
  const Vector& rest = space_->climate().rest;
  Vector state = space_->Decode(belief.mean);
  Vector variances;
  if (options_.with_spread)
    variances = space_->Deviations(belief).cwiseAbs2() +
                outcome.rest_factor * rest.cwiseAbs2();
  for (Index c = 0; c < readings.size(); ++c) {
    if (outcome.precisions[c] == 0) {
      if (!std::isnan(readings[c])) out.ignored(at, channels_[c].sensor) = 1;
      continue;
    }
    // At its own point, a reading also tells of what the model leaves out.
    const Index value = inner_values_[c];
    const double own = outcome.rest_factor * rest[value] * rest[value];
    const double share = std::min(1.0, own * outcome.precisions[c]);
    state[value] += share * (readings[c] - state[value]);
    if (options_.with_spread)
      variances[value] =
          (1 - share) *
          std::lerp(variances[value], std::min(own, variances[value]), share);
  }
  const Transform& transform = space_->model().transform();
  out.states.row(at) = transform.Invert(state, TimeOf(row));
  if (options_.with_spread)
    out.spread.row(at) = transform.InvertSpread(variances.cwiseSqrt());
  out.lost(at) = outcome.lost ? 1 : 0;
  out.parameters.row(at) = space_->ParametersOf(belief.mean);
  for (Index j = 0; const Driver& one : space_->parameters()) {
    out.parameter_spread(at, j) =
        belief.factor.rightCols(out.parameters.cols()).col(j).norm() *
        (one.high - one.low);
    ++j;
  }
}

void Estimator::Count(const Outcome& outcome, const Vector& readings) {
  ++report_.rows;
  if (outcome.lost) {
    if (report_.lost_rows++ == 0) report_.first_lost_row = report_.rows - 1;
    return;
  }
  for (Index c = 0; c < readings.size(); ++c) {
    if (std::isnan(readings[c]) || channels_[c].sine) continue;
    ++report_.readings[channels_[c].sensor];
    if (outcome.precisions[c] == 0) ++report_.ignored[channels_[c].sensor];
  }
  for (const Index c : outcome.refuted) ++report_.refuted[channels_[c].sensor];
}

absl::Status Estimator::Send(Filter& filter, const Snapshots* readings,
                             Index rows, const std::vector<Trajectory>& inputs,
                             const Progress& progress, const Take& take) {
  ASSIGN_OR_RETURN(const auto warnings,
                   CheckInputs(space_->inputs(), inputs, rows));
  std::ranges::copy(warnings, back_inserter(report_.warnings));
  const bool smooth = options_.filter.smooth && readings != nullptr;
  const Index size = space_->model().signature().state_size();
  const Index q = std::ssize(space_->parameters());
  const Index k = std::min(members(), space_->size());
  const Index row_values =
      2 * k * (k + space_->size()) + 2 * std::ssize(channels_) + 64;
  const Index block = std::min(BlockRows(size), BlockRows(row_values));
  const Index most =
      smooth ? std::max<Index>(8, kSmoothedValues / row_values) : block;
  std::deque<Outcome> held;
  std::deque<Vector> read;
  const auto flush = [&](Index count) -> absl::Status {
    const std::vector<Belief> smoothed =
        smooth ? Smooth(held, count, options_.with_spread || q > 0)
               : std::vector<Belief>();
    const Index first = filter.rows() - std::ssize(held);
    const Blocks blocks(count, block);
    for (Index b = 0; b < blocks.count(); ++b) {
      const Index n = blocks[b].size();
      Estimates out = {Matrix(n, size),
                       Matrix(n, options_.with_spread ? size : 0),
                       Matrix(n, q),
                       Matrix(n, q),
                       MatrixOf<uint8_t>(n, 1),
                       MatrixOf<uint8_t>::Zero(n, report_.readings.size())};
      ParallelFor(n, [&](Index at) {
        const Index i = blocks[b].begin + at;
        Describe(smooth ? smoothed[i] : held[i].belief, held[i], read[i],
                 first + i, at, out);
      });
      RETURN_IF_ERROR(take(out));
    }
    held.erase(held.begin(), held.begin() + count);
    read.erase(read.begin(), read.begin() + count);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Run(filter, readings, rows, inputs, progress,
                      [&](Outcome outcome, Vector converted) {
                        if (readings != nullptr) Count(outcome, converted);
                        held.push_back(std::move(outcome));
                        read.push_back(std::move(converted));
                        if (std::ssize(held) < most) return absl::OkStatus();
                        return flush(smooth ? most * 3 / 4 : most);
                      }));
  return held.empty() ? absl::OkStatus() : flush(std::ssize(held));
}

absl::Status Estimator::Skip(Index steps, const Progress& progress) {
  if (steps > 0 && !space_->inputs().empty()) {
    return InvalidArgument(
        "{} rows are missing before the readings, and the model needs their "
        "inputs",
        steps);
  }
  return Run(filter_, nullptr, steps, {}, progress, PassOver);
}

absl::Status Estimator::Follow(const Snapshots& readings,
                               const Progress& progress, const Take& take) {
  if (readings.cols() != std::ssize(options_.values) ||
      readings.extents().size() > 1) {
    return InvalidArgument("the readings must be one trajectory of {} values",
                           options_.values.size());
  }
  std::vector<Trajectory> inputs;
  if (!space_->inputs().empty()) {
    inputs = readings.trajectories();
    if (!inputs[0].inputs) {
      return InvalidArgument(
          "the model has inputs ({}): give them as columns of the readings, or "
          "with `inputs_from`",
          fmt::join(NamesOf(space_->inputs()), ", "));
    }
    inputs[0].source = inputs[0].inputs;
  }
  if (filter_.rows() == 0) {
    RETURN_IF_ERROR(SetClock(readings));
    if (options_.filter.smooth && options_.noise.size() == 0) {
      const Index rows = std::min(readings.rows(), kRehearsedRows);
      RETURN_IF_ERROR(CheckInputs(space_->inputs(), inputs, rows).status());
      RETURN_IF_ERROR(
          Run(filter_, &readings, rows, inputs, progress, PassOver));
      filter_.Rewind();
    }
  }
  return Send(filter_, &readings, readings.rows(), inputs, progress, take);
}

absl::Status Estimator::Forecast(Index steps,
                                 const std::vector<Trajectory>& inputs,
                                 const Progress& progress, const Take& take) {
  if (!space_->inputs().empty() && inputs.size() != 1) {
    return InvalidArgument(
        "the model has inputs ({}), so `steps` need one series of "
        "`future_inputs`",
        fmt::join(NamesOf(space_->inputs()), ", "));
  }
  Filter ahead = filter_;
  return Send(ahead, nullptr, steps, inputs, progress, take);
}

EstimateReport Estimator::Report() const {
  EstimateReport report = report_;
  const std::vector<Sensor>& sensors = filter_.sensors();
  std::vector<double> shares(sensors.size());
  std::ranges::transform(sensors, shares.begin(), [](const Sensor& one) {
    return std::sqrt(one.variance) / one.scale;
  });
  const double usual = std::max(Median(shares), 0.02);
  report.noise.setZero(report.readings.size());
  for (Index c = 0; c < std::ssize(sensors); ++c) {
    const auto& [j, angle, sine, factor] = channels_[c];
    const Sensor& sensor = sensors[c];
    report.noise[j] =
        std::hypot(report.noise[j], std::sqrt(sensor.variance) /
                                        (factor * RadiansPerUnit(angle)));
    const bool often =
        report.refuted[j] >= kFlaggedReadings &&
        static_cast<double>(report.refuted[j]) >
            kFlaggedShare * static_cast<double>(report.readings[j]);
    const bool noisy =
        sensor.evidence > 10 && sensors.size() > 2 &&
        std::sqrt(sensor.variance) > kFlaggedNoise * usual * sensor.scale;
    if (((sensor.suspect && sensor.misfit > kFlaggedMisfit) || often ||
         noisy) &&
        (report.flagged.empty() || report.flagged.back() != j))
      report.flagged.push_back(j);
  }
  if (options_.noise.size() > 0) report.noise = options_.noise;
  return report;
}

}  // namespace orrery::estimate
