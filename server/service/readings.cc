#include "server/service/readings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/data/stitch.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"
#include "server/service/forcing.h"
#include "server/service/states.h"

namespace orrery {
namespace {

// The most steps from one row of readings to the next.
constexpr Index kLongestGap = 1'000'000;

// A table with a row for each step of a model and all its columns, with NaN for
// what was not read.
class SteppedSource : public Source {
 public:
  // `firsts` has the step of each trajectory's first row, and rows are `stride`
  // steps apart.
  SteppedSource(Snapshots given, std::vector<Index> firsts, Index stride)
      : given_(std::move(given)), firsts_(std::move(firsts)), stride_(stride) {}

  Index rows() const override {
    return firsts_.back() + (given_.extents().back().size() - 1) * stride_ + 1;
  }
  Index cols() const override {
    return given_.layout().points() * (given_.layout().complex ? 2 : 1);
  }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    std::vector<Index> places;
    std::vector<Index> read;
    for (Index step = rows.begin; step < rows.end; ++step) {
      const auto first = std::ranges::upper_bound(firsts_, step) - 1;
      const Range extent = given_.extents()[first - firsts_.begin()];
      const Index row = extent.begin + (step - *first) / stride_;
      if ((step - *first) % stride_ != 0 || row >= extent.end) continue;
      places.push_back(step - rows.begin);
      read.push_back(row);
    }
    out.setConstant(NAN);
    if (read.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Matrix values,
                     given_.Read({read.front(), read.back() + 1}));
    out(places, Eigen::all) =
        given_.layout().Unmask(values).middleCols(cols.begin, cols.size());
    return absl::OkStatus();
  }

 private:
  Snapshots given_;
  std::vector<Index> firsts_;
  Index stride_;
};

// The steps of the model from one row to the next.
absl::StatusOr<Index> StrideOf(const Snapshots& given,
                               const ServedModel& served) {
  StateLayout spaced = served.layout;
  if (!given.layout().dt || !spaced.dt || given.Longest().size() == 1) return 1;
  const RowClock own = {.unit = spaced.time_unit};
  const double stride = std::round(
      own.InStepsOf(*given.layout().dt, given.layout().time_unit).step /
      served.step());
  spaced.dt = served.step() * std::fmax(1, std::fmin(stride, kLongestGap));
  if (SameStep(given.layout(), spaced)) return static_cast<Index>(stride);
  return InvalidArgument(
      "the readings are {:g}{} apart, which is no whole number of the steps of "
      "{} ({:g}{}). Make it one with `resample` or a step in `rows`, or pass "
      "`dt` if the file is wrong",
      *given.layout().dt,
      given.layout().time_unit.empty() ? "" : " " + given.layout().time_unit,
      served.name, served.step(),
      spaced.time_unit.empty() ? "" : " " + spaced.time_unit);
}

absl::StatusOr<Snapshots> OnSteps(const Snapshots& given,
                                  const ServedModel& served) {
  ASSIGN_OR_RETURN(const Index stride, StrideOf(given, served));
  std::vector<Index> firsts = {0};
  for (size_t t = 1; t < given.extents().size(); ++t) {
    const Range before = given.extents()[t - 1];
    const std::optional<RowClock> due =
        ClockOfRun(given.ClockFrom(before.end - 1), served.layout,
                   static_cast<double>(served.signature().lag), 1);
    if (!due || !given.trajectories()[t].clock) {
      return InvalidArgument(
          "the readings are {} trajectories without times, but an estimate "
          "follows one: give them one at a time",
          given.extents().size());
    }
    ASSIGN_OR_RETURN(const Index missed,
                     StepsMissed(due, given.trajectories()[t]));
    firsts.push_back(firsts.back() + (before.size() - 1) * stride + 1 + missed);
  }
  Trajectory whole = given.trajectories()[0];
  if (whole.name.empty()) whole.name = "the readings";
  if (const auto next =
          ClockOfRun(whole.clock, served.layout,
                     static_cast<double>(served.signature().lag), 1))
    whole.clock = next->From(-1);
  whole.source =
      std::make_shared<SteppedSource>(given, std::move(firsts), stride);
  StateLayout layout = given.layout();
  layout.masked.clear();
  layout.dt.reset();
  if (layout.shape.empty()) layout.shape = {1};
  return Snapshots::Create(std::move(layout), {std::move(whole)});
}

// The model's columns that the table names, in the table's order.
std::vector<Index> PointsNamed(const StateLayout& table,
                               const StateLayout& whole,
                               std::vector<std::string>& unknown) {
  std::vector<Index> points;
  const NameIndex index(whole.names);
  for (const std::string& name : table.names) {
    const std::optional<Index> point = index.Find(name);
    if (point && !std::ranges::binary_search(whole.masked, *point)) {
      points.push_back(*point);
    } else {
      unknown.push_back(name);
    }
  }
  return points;
}

// The table's values at the points, which it has by name or else in their
// order.
absl::StatusOr<Snapshots> AtSensors(const Snapshots& table,
                                    const std::vector<Index>& points,
                                    bool by_name, const ServedModel& served) {
  const StateLayout& whole = served.layout;
  StateLayout wanted;
  wanted.shape = {std::ssize(points)};
  wanted.complex = whole.complex;
  wanted.unit = whole.unit;
  if (by_name) {
    for (const Index point : points) wanted.names.push_back(whole.names[point]);
    wanted.units = whole.units;
  } else if (table.layout().points() != std::ssize(points)) {
    return InvalidArgument(
        "`points` lists {}, but a row of {} has {} values: give one for each",
        points.size(), table.trajectories()[0].name, table.layout().points());
  }
  return Conform(table, wanted, served.name);
}

// The unmasked values of whole states.
absl::StatusOr<Readings> AtAllPoints(const Snapshots& table,
                                     const ServedModel& served) {
  StateLayout wanted = served.layout;
  if (table.layout().points() != wanted.points()) {
    return InvalidArgument(
        "a row of {} has {} of the {} values of a state of {}: say which with "
        "`points`",
        table.trajectories()[0].name, table.layout().points(), wanted.points(),
        served.name);
  }
  wanted.masked.clear();
  ASSIGN_OR_RETURN(const Snapshots whole, Conform(table, wanted, served.name));
  Trajectory own = whole.trajectories()[0];
  Stitcher values;
  for (const Range columns : served.layout.UnmaskedColumns())
    values.Add(own.source, columns);
  own.source = std::move(values).Finish();
  ASSIGN_OR_RETURN(Snapshots masked, Snapshots::Create(served.layout, {own}));
  Readings readings = {std::move(masked), {}};
  for (Index point = 0; point < wanted.points(); ++point) {
    if (!std::ranges::binary_search(served.layout.masked, point))
      readings.points.push_back(point);
  }
  return readings;
}

// Those of the columns "point 3", "point 17", as a forecast of some points
// names them. None unless all are so named.
std::vector<Index> PointsInNames(const std::vector<std::string>& names) {
  std::vector<Index> points(names.size());
  for (size_t j = 0; j < names.size(); ++j) {
    if (!names[j].starts_with("point ") ||
        !absl::SimpleAtoi(names[j].substr(6), &points[j]))
      return {};
  }
  return points;
}

absl::StatusOr<Readings> MatchColumns(const Snapshots& table,
                                      std::vector<Index> points,
                                      const std::vector<Index>& usual,
                                      const ServedModel& served) {
  const StateLayout& whole = served.layout;
  const StateLayout& given = table.layout();
  std::vector<std::string> unknown;
  const bool named =
      whole.shape.size() == 1 && !whole.names.empty() && !given.names.empty();
  const std::vector<Index> known =
      named ? PointsNamed(given, whole, unknown) : std::vector<Index>();
  std::vector<std::string> warnings;
  if (points.empty() && known.empty()) points = PointsInNames(given.names);
  if (points.empty() && !known.empty()) {
    points = known;
    if (!unknown.empty()) {
      warnings.push_back(
          fmt::format("{} has no such columns, so they are left out: {}",
                      served.name, ListNames(unknown)));
    }
  } else if (points.empty() && std::ssize(usual) == given.points()) {
    points = usual;
  } else if (points.empty() && named) {
    return InvalidArgument(
        "{} has none of the columns of {}, which are {}. Name them so, or say "
        "which is which with `points`",
        table.trajectories()[0].name, served.name, ListNames(whole.names));
  }
  if (points.empty()) return AtAllPoints(table, served);
  RETURN_IF_ERROR(ValuesAt(whole, points).status());
  ASSIGN_OR_RETURN(Snapshots matched,
                   AtSensors(table, points, !known.empty(), served));
  return Readings{std::move(matched), std::move(points), std::move(warnings)};
}

}  // namespace

absl::StatusOr<Snapshots> InlineReadings(const v1::EstimateRequest& request,
                                         Index sensors) {
  const v1::Tensor& tensor = request.readings();
  ASSIGN_OR_RETURN(Matrix values, ToMatrix(tensor));
  if (values.size() == 0 || tensor.shape().empty())
    return InvalidArgument("the request's tensor holds no readings");
  StateLayout layout;
  layout.shape.assign(tensor.shape().begin() + 1, tensor.shape().end());
  layout.complex = tensor.type() == v1::Tensor::COMPLEX128;
  layout.names.assign(request.columns().begin(), request.columns().end());
  if (!layout.names.empty()) sensors = request.columns_size();
  // A list is one row, unless there is one sensor.
  if (layout.shape.empty()) {
    layout.shape = {sensors == 1 ? 1 : values.rows()};
    if (sensors != 1) values.resize(1, values.size());  // Keeps the values.
  }
  if (!layout.names.empty() && layout.shape != std::vector{sensors}) {
    return InvalidArgument("`columns` has {} names, but a row has {} readings",
                           sensors, layout.points());
  }
  return Snapshots::Create(std::move(layout),
                           {{MakeSource(std::move(values))}});
}

absl::StatusOr<Index> StepsMissed(const std::optional<RowClock>& due,
                                  const Trajectory& next) {
  if (!due || !next.clock ||
      due->calendar.has_value() != next.clock->calendar.has_value())
    return 0;
  const auto at = [](const RowClock& clock, Index row) {
    return clock.calendar ? clock.InstantAt(clock.TimeOf(row))
                          : clock.TimeOf(row);
  };
  // Twelve steps even out the months.
  const double steps =
      12 * (at(*next.clock, 0) - at(*due, 0)) / (at(*due, 12) - at(*due, 0));
  if (steps > -0.25 && steps < kLongestGap &&
      std::abs(steps - std::round(steps)) < 0.25)
    return std::lround(steps);
  return InvalidArgument(
      "row {} of {} comes {:.6g} steps after the reading before it, but must "
      "come a whole number from 1 to {}",
      next.first_row, next.name.empty() ? "the readings" : next.name, steps + 1,
      kLongestGap);
}

absl::StatusOr<Readings> MatchReadings(const ServedModel& served,
                                       const Snapshots& given,
                                       const std::optional<Snapshots>& inputs,
                                       std::vector<Index> points,
                                       const std::vector<Index>& usual) {
  if (inputs && served.signature().drivers.inputs.empty())
    return NoInputs(served);
  ASSIGN_OR_RETURN(const Snapshots table, OnSteps(given, served));
  const Index sensors = std::ssize(points.empty() ? usual : points);
  ASSIGN_OR_RETURN(
      const auto parts,
      SeparateInputs(table, inputs, served,
                     sensors > 0 ? sensors : served.layout.points()));
  ASSIGN_OR_RETURN(Readings readings,
                   MatchColumns(parts.first, std::move(points), usual, served));
  ASSIGN_OR_RETURN(readings.table,
                   JoinInputs(std::move(readings.table), parts.second, served));
  return readings;
}

}  // namespace orrery
