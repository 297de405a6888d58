#include "server/report/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/base/percent.h"
#include "core/base/random.h"
#include "core/formats/common/names.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"

namespace orrery::report {
namespace {

struct LongUnit {
  const char* name;
  double seconds;
  double shortest_step;  // In seconds.
};

constexpr double kDay = 86400;
constexpr std::array kLongUnits = {LongUnit{"year", 365.25 * kDay, 7 * kDay},
                                   LongUnit{"day", kDay, 3600},
                                   LongUnit{"hour", 3600, 60}};

constexpr Index kMostCentroidsDrawn = 8;
constexpr Index kMostCentroidsListed = 16;

// The page knows only the Gregorian calendar, from the year 1 to 9999. A date
// of another lies as far into the month of the same name.
std::optional<double> OnChart(CalendarKind calendar, double instant) {
  const double months = MonthsAt(calendar, instant);
  if (!(months >= 12 * (1 - 1970) && months < 12 * (9999 - 1970)))
    return std::nullopt;
  return InstantInMonths(CalendarKind::kProlepticGregorian, months);
}

}  // namespace

Clock::Clock(const StateLayout& layout)
    : unit(layout.time_unit), per(layout.time_unit), row(layout.step()) {
  if (!layout.dt) {
    unit = "steps";
    per = "step";
  } else if (unit.empty()) {
    unit = "time units";
    per = "time unit";
  } else if (const std::optional<double> seconds = SecondsIn(unit)) {
    for (const LongUnit& longer : kLongUnits) {
      if (row * *seconds < longer.shortest_step) continue;
      per = longer.name;
      unit = per + "s";
      factor = *seconds / longer.seconds;
      break;
    }
    row *= factor;
  }
}

Axis Clock::AxisFor(const std::string& quantity) const {
  if (unit == "time units") return {quantity};
  return {fmt::format("{} ({})", quantity, unit)};
}

std::string Clock::Describe(double time) const {
  const auto write = [](double count, const std::string& one,
                        const std::string& several) {
    const std::string number = fmt::format("{:.4g}", count);
    return number + " " + (number == "1" ? one : several);
  };
  // In the longest unit of which it holds two, or in hours for a daily clock.
  const double length = SecondsIn(unit).value_or(0);
  const double seconds = std::abs(time) * length;
  for (const LongUnit& other : kLongUnits) {
    const bool last = &other == &kLongUnits.back() && length > other.seconds;
    if (std::isnormal(seconds) && (seconds >= 1.999 * other.seconds || last)) {
      return write(time * length / other.seconds, other.name,
                   std::string(other.name) + "s");
    }
  }
  return write(time, per, unit);
}

ShownTimes Clock::TimesOf(std::span<const Index> rows, Index origin,
                          const std::optional<RowClock>& own) const {
  ShownTimes times = {.axis = AxisFor("time")};
  for (const Index one : rows) {
    times.values.push_back(static_cast<double>(one - origin) * row);
    times.names.push_back(Describe(times.values.back()));
  }
  if (!own || !own->calendar || own->step == 0) return times;
  ShownTimes dates = {.axis = {.title = "date", .dates = true}};
  const int decimals = own->Decimals();
  for (const Index one : rows) {
    const double time = own->TimeOf(one - origin);
    const std::optional<double> shown =
        OnChart(*own->calendar, own->InstantAt(time));
    if (!shown || decimals > 3) return times;
    dates.values.push_back(*shown);
    dates.names.push_back(own->Format(time, decimals));
  }
  return dates;
}

ShownTimes Canvas::TimesInTruth(std::span<const Index> rows) const {
  if (!data) return TimesInTraining(rows);
  return clock.TimesOf(rows, rows[0], data->ClockFrom(rows[0]));
}

ShownTimes Canvas::TimesInTraining(std::span<const Index> rows) const {
  if (rows.empty()) return clock.TimesOf(rows, 0);
  Index row = rows[0];
  for (const v1::Trajectory& trajectory : metadata.data().trajectories()) {
    if (row < trajectory.snapshots()) {
      const absl::StatusOr<RowClock> own = FromProto(trajectory.clock());
      if (!own.ok()) break;
      return clock.TimesOf(rows, rows[0], own->From(row));
    }
    row -= std::max<Index>(0, trajectory.snapshots());
  }
  return clock.TimesOf(rows, rows[0]);
}

absl::StatusOr<Piece> Canvas::Truth() const {
  return data ? TakePiece(*data, sample.frame) : sample.piece;
}

std::string Canvas::TruthName() const {
  return data ? "the given data" : "the training data";
}

Axis Canvas::CoordinateAxis(Index i) const {
  if (i >= sample.frame.dimensions()) return {};
  if (layout.size() == 1)
    return {picture.parts[0] + (scale.size() > 0 ? " / its deviation" : "")};
  return {fmt::format("POD {} ({})", i + 1, Percent(sample.frame.shares[i]))};
}

Panel Canvas::Space(Index dimensions) const {
  return {.x = CoordinateAxis(0),
          .y = CoordinateAxis(1),
          .z = dimensions > 2 ? CoordinateAxis(2) : Axis(),
          .equal = true};
}

Trace Canvas::Placed(Trace trace, ConstMatrixRef points,
                     Index dimensions) const {
  trace.x = ToNumbers(points.col(0));
  trace.y = sample.frame.dimensions() > 1 ? ToNumbers(points.col(1))
                                          : Numbers(points.rows());
  if (dimensions > 2) trace.z = ToNumbers(points.col(2));
  return trace;
}

Trace Canvas::Cloud(Trace trace, const std::vector<Index>& points,
                    Index dimensions) const {
  trace =
      Placed(std::move(trace), sample.points(points, Eigen::all), dimensions);
  if (sample.frame.dimensions() > 1) return trace;
  const double width = sample.points.maxCoeff() - sample.points.minCoeff();
  Random random(0);
  for (double& y : trace.y) y = width * (random.Uniform() - 0.5) / 8;
  return trace;
}

std::vector<Index> Canvas::Spaces() const {
  if (sample.empty()) return {};
  if (sample.frame.dimensions() < 3) return {2};
  return {2, 3};
}

std::vector<View> DrawCentroids(const Canvas& canvas, const std::string& noun,
                                ConstMatrixRef centroids, const Texts& names,
                                const Vector& shares) {
  const bool series = canvas.picture.kind == Picture::kSeries;
  std::vector<Index> shown =
      Largest(shares, series ? kMostCentroidsListed : kMostCentroidsDrawn);
  std::ranges::sort(shown);
  Matrix values = centroids(Eigen::all, canvas.picture.values);
  const Vector mean = shares.lazyProduct(values);
  const Matrix offsets = values.rowwise() - mean;
  const bool apart = !series && values.rows() > 1 && values.cols() > 0 &&
                     (mean.array() - mean.mean()).square().sum() >
                         4 * shares.dot(offsets.rowwise().squaredNorm());
  std::vector<View> views;
  if (apart) {
    values = offsets;
    views = DrawFields(canvas, {"Mean state", "Of the training data."},
                       {{"", mean}});
  }
  std::vector<Field> fields;
  fields.reserve(shown.size());
  for (const Index k : shown) {
    fields.push_back(
        {series ? names[k]
                : fmt::format("{} {} ({})", noun, names[k], Percent(shares[k])),
         values.row(k), apart ? Field::kDifference : Field::kState,
         static_cast<int>(k)});
  }
  std::string caption =
      apart
          ? fmt::format("How the centre of each {} differs from the mean", noun)
          : fmt::format("The state at the centre of each {}", noun);
  caption += series ? "." : ", with its share of the time.";
  if (std::ssize(shown) < shares.size()) {
    caption += fmt::format(" These are the {} largest of {}.", shown.size(),
                           shares.size());
  }
  std::ranges::move(
      DrawFields(canvas,
                 {.title = "Centroids", .caption = caption, .columns = 4},
                 fields),
      std::back_inserter(views));
  if (series) {
    for (Panel& panel : views[0].panels) panel.x.title = noun;
  }
  return views;
}

View DrawTransitions(View blank, const std::string& noun, const Texts& names,
                     ConstMatrixRef matrix, const std::string& quantity) {
  const Matrix cells = (matrix.array() == 0).select(NAN, matrix);
  const Trace image = {.kind = Trace::kImage,
                       .x = Sequence(cells.cols()),
                       .y = Sequence(cells.rows()),
                       .values = {cells.data(), cells.data() + cells.size()}};
  blank.scales = {ScaleOver(quantity, {0, matrix.maxCoeff()})};
  blank.panels = {
      {.x = {.title = "to " + noun, .labels = names},
       .y = {.title = "from " + noun, .labels = names, .reversed = true},
       .traces = {image},
       .equal = true}};
  return blank;
}

ColorScale ScaleOver(std::string title, const Numbers& numbers) {
  ColorScale scale = {std::move(title), INFINITY, -INFINITY};
  for (const double number : numbers) {
    if (!std::isfinite(number)) continue;
    scale.low = std::min(scale.low, number);
    scale.high = std::max(scale.high, number);
  }
  if (scale.low > scale.high) scale.low = scale.high = 0;
  if (scale.low == scale.high)
    scale.high += scale.high == 0 ? 1 : std::abs(scale.high);
  return scale;
}

std::vector<Index> Largest(const Vector& sizes, Index count) {
  std::vector<Index> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) {
    return std::isnan(sizes[i]) ? -INFINITY : sizes[i];
  });
  order.resize(std::min(count, sizes.size()));
  return order;
}

Numbers Sequence(Index count, double first, double step) {
  Numbers numbers(count);
  for (Index i = 0; i < count; ++i)
    numbers[i] = first + static_cast<double>(i) * step;
  return numbers;
}

Trace UnitCircle() {
  Trace circle = {.color = kGrey};
  for (const double angle : Sequence(361, 0, std::numbers::pi / 180)) {
    circle.x.push_back(std::cos(angle));
    circle.y.push_back(std::sin(angle));
  }
  return circle;
}

std::string Percent(double share) {
  return std::isfinite(share) ? FormatPercent(share) : "";
}

std::string Figure(double value) {
  if (std::isinf(value)) return value > 0 ? "∞" : "-∞";
  return std::isnan(value) ? "" : fmt::format("{:.4g}", value);
}

}  // namespace orrery::report
