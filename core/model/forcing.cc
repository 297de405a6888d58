#include "core/model/forcing.h"

#include <algorithm>

#include "core/data/forcing.h"
#include "core/data/stitch.h"
#include "core/linalg/parallel.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// New samples of the same signal pass its range by a little.
constexpr double kInputLeeway = 0.1;
constexpr Index kInputValuesHeld = 1 << 14;

std::string RowOf(const Trajectory& series, Index row) {
  return fmt::format("row {} of {}", series.first_row + row * series.row_step,
                     series.name.empty() ? "the inputs" : series.name);
}

absl::StatusOr<Matrix> ReadInputs(const std::vector<Driver>& known,
                                  const Trajectory& series, Range rows) {
  if (series.source->cols() != std::ssize(known)) {
    return InvalidArgument("there are {} inputs, but the model has {}: {}",
                           series.source->cols(), known.size(),
                           fmt::join(NamesOf(known), ", "));
  }
  Matrix values(rows.size(), known.size());
  RETURN_IF_ERROR(series.source->Read(rows, {0, values.cols()}, values));
  for (Index i = 0; i < values.size(); ++i) {
    if (std::isfinite(values(i))) continue;
    return InvalidArgument(
        "the input '{}' is {} at {}, but every input must be finite",
        known[i % values.cols()].name,
        std::isnan(values(i)) ? "NaN or missing" : "infinite",
        RowOf(series, rows.begin + i / values.cols()));
  }
  return values;
}

absl::Status TooFewInputs(const Trajectory& series, Index steps) {
  const Index rows = series.source->rows();
  return InvalidArgument(
      "{} steps need as many rows of future inputs, but there are {}: {} is "
      "missing. Take fewer steps, start from an earlier `row`, or give "
      "`future_inputs`",
      steps, rows, RowOf(series, rows));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CheckParameters(
    const std::vector<Driver>& known, const Vector& values) {
  std::vector<std::string> warnings;
  for (Index j = 0; j < std::ssize(known); ++j) {
    const auto& [name, low, high, column, unit] = known[j];
    const std::string called = name == kUsualParameterName ? "" : name + " = ";
    if (values.size() != std::ssize(known) || std::isnan(values[j])) {
      return InvalidArgument(
          "the model is parametric, so it needs a `parameter`{}; it was "
          "trained from {} to {}",
          called.empty() ? "" : " for " + name, low, high);
    }
    if (std::isinf(values[j]))
      return InvalidArgument("{} is {}, but must be finite", name, values[j]);
    if (values[j] >= low && values[j] <= high) continue;
    warnings.push_back(fmt::format(
        "the parameter {}{} is outside the trained range of {} to {}: the "
        "result is extrapolated, and misses any change of regime",
        called, values[j], low, high));
  }
  return warnings;
}

absl::StatusOr<Matrix> PastInputs(const std::vector<Driver>& known,
                                  const Snapshots& data, Range rows,
                                  const std::vector<Trajectory>& futures) {
  const size_t t = data.TrajectoryOf(rows.begin);
  if (Trajectory own = data.trajectories()[t]; own.inputs) {
    own.source = own.inputs;
    const Index first = data.extents()[t].begin;
    return ReadInputs(known, own, {rows.begin - first, rows.end - first});
  }
  if (futures.empty()) {
    return InvalidArgument(
        "the model has inputs ({}), which are missing from {} on: give them as "
        "columns of the data, with `inputs_from`, or as `future_inputs`",
        fmt::join(NamesOf(known), ", "), data.DescribeRow(rows.end - 1));
  }
  ASSIGN_OR_RETURN(const Matrix first, ReadInputs(known, futures[0], {0, 1}));
  return Matrix(first.replicate(rows.size(), 1));
}

std::vector<Trajectory> InputsAfter(const Snapshots& data,
                                    std::span<const Index> rows) {
  std::vector<Trajectory> futures;
  for (const Index row : rows) {
    const Trajectory& own = data.trajectories()[data.TrajectoryOf(row)];
    const Index next = row + 1 - data.ExtentOf(row).begin;
    futures.push_back({SliceRows(own.inputs, {next, own.inputs->rows()}),
                       own.name.empty() ? "the data" : own.name,
                       own.first_row + next * own.row_step, own.row_step});
  }
  return futures;
}

absl::StatusOr<std::vector<std::string>> CheckInputs(
    const std::vector<Driver>& known, const std::vector<Trajectory>& series,
    std::optional<Index> steps) {
  Vector lows = Vector::Constant(std::ssize(known), HUGE_VAL);
  Vector highs = -lows;
  for (const Trajectory& one : series) {
    if (steps > one.source->rows()) return TooFewInputs(one, *steps);
    const Blocks blocks(steps.value_or(one.source->rows()), kInputValuesHeld);
    for (Index b = 0; b < blocks.count(); ++b) {
      ASSIGN_OR_RETURN(const Matrix values, ReadInputs(known, one, blocks[b]));
      lows = lows.cwiseMin(values.colwise().minCoeff());
      highs = highs.cwiseMax(values.colwise().maxCoeff());
    }
  }
  std::vector<std::string> warnings;
  for (Index j = 0; j < lows.size(); ++j) {
    const auto& [name, low, high, column, unit] = known[j];
    const double beyond = std::max(low - lows[j], highs[j] - high);
    if (beyond <= kInputLeeway * (high - low)) continue;
    warnings.push_back(fmt::format(
        "the input '{}' reaches {:.4g}, outside the trained range of {:.4g} to "
        "{:.4g}: the response is extrapolated",
        name, beyond == highs[j] - high ? highs[j] : lows[j], low, high));
  }
  return warnings;
}

absl::Status InputFeed::Next(Matrix& inputs) {
  if (series_.empty()) return absl::OkStatus();
  const Index m = series_[0].source->cols();
  const Index count = std::ssize(series_);
  if (step_ == held_.end) {
    const Trajectory& longest = *std::ranges::max_element(
        series_, {}, [](const Trajectory& one) { return one.source->rows(); });
    held_ = {step_, std::min(longest.source->rows(),
                             step_ + 1 + kInputValuesHeld / (count * m))};
    if (held_.size() == 0) return TooFewInputs(longest, step_ + 1);
    block_.setConstant(held_.size(), count * m, NAN);
    for (Index i = 0; i < count; ++i) {
      const Source& source = *series_[i].source;
      const Range rows = {step_, std::min(held_.end, source.rows())};
      if (rows.size() <= 0) continue;
      RETURN_IF_ERROR(
          source.Read(rows, {0, m}, block_.block(0, i * m, rows.size(), m)));
    }
  }
  inputs = Matrix::Map(&block_(step_++ - held_.begin, 0), count, m)
               .replicate(members_ / count, 1);
  return absl::OkStatus();
}

}  // namespace orrery
