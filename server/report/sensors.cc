#include "server/report/sensors.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/select.h"
#include "core/estimate/estimator.h"
#include "core/linalg/passes.h"
#include "fmt/format.h"

namespace orrery::report {
namespace {

constexpr Index kMostEstimateFrames = 200;
constexpr Index kMostSensorsLabelled = 32;

// Noisy readings of every `lag`-th of the rows.
absl::StatusOr<Snapshots> ReadSensors(const estimate::Space& space,
                                      const Snapshots& data,
                                      const SensorTrial& trial,
                                      const std::vector<Index>& rows) {
  ASSIGN_OR_RETURN(Matrix readings, PickValues(data, rows, trial.values));
  readings +=
      Random(trial.options.seed, 2).Normal(readings.rows(), readings.cols()) *
      estimate::NoiseAt(space, trial.values, trial.options.noise).asDiagonal();
  for (Index i = 0; i < readings.rows(); ++i) {
    if (i % trial.options.every != 0) readings.row(i).setConstant(NAN);
  }
  const Snapshots part = SelectRanges(data, {trial.rows});
  Trajectory own = SelectRows(part.trajectories()[0], {0, part.rows()},
                              space.model().signature().lag);
  StateLayout layout;
  layout.shape = {readings.cols()};
  layout.drivers = data.layout().drivers;
  own.source = MakeSource(std::move(readings));
  return Snapshots::Create(std::move(layout), {std::move(own)});
}

// A ring for each sensor, at the nearest cell that is drawn.
Trace SensorRings(const Canvas& canvas, const std::vector<Index>& values) {
  const auto& [kind, parts, x, y, drawn, cells, note] = canvas.picture;
  const std::vector<StateLayout::Component> components =
      canvas.layout.Components();
  const auto position = [&](Index value) {
    const Index point = canvas.layout.PointOf(value);
    for (const auto& [field, index, points] : components) {
      if (point < points.end)
        return Vector(canvas.layout.mesh->Sites(field->on_cells)
                          .row(point - points.begin));
    }
    const std::vector<Index> own = canvas.layout.PositionOf(point);
    return Vector(Eigen::RowVectorX<Index>::Map(own.data(), std::ssize(own))
                      .cast<double>());
  };
  Matrix places =
      Matrix::Constant(std::ssize(cells), position(0).size(), HUGE_VAL);
  for (Index c = 0; c < places.rows(); ++c) {
    if (cells[c] >= 0) places.row(c) = position(drawn[cells[c]]);
  }
  Trace rings = {.kind = Trace::kRings, .name = "sensors", .color = kInk};
  const Index width = std::ssize(x.coordinates);
  for (const Index value : values) {
    Index cell = 0;
    (places.rowwise() - position(value))
        .rowwise()
        .squaredNorm()
        .minCoeff(&cell);
    cell %= canvas.picture.cells_in_part();
    rings.x.push_back(x.coordinates[cell % width]);
    rings.y.push_back(kind == Picture::kImage ? y.coordinates[cell / width]
                                              : 0);
    if (std::ssize(values) <= kMostSensorsLabelled)
      rings.labels.push_back(
          fmt::format("point {}", canvas.layout.PointOf(value)));
  }
  return rings;
}

// The spread at the start would hide all that follows, so its colours end at
// `most`.
std::vector<View> WithSpreadUpTo(std::vector<View> views, double most) {
  for (View& view : views) {
    if (view.scales.size() > 1) view.scales.back() = {"spread", 0, most};
  }
  return views;
}

// On a profile they stand at the height `level`.
std::vector<View> WithRings(std::vector<View> views, Trace rings,
                            std::optional<double> level) {
  if (level) std::ranges::fill(rings.y, *level);
  for (View& view : views) {
    for (Panel& panel : view.panels) panel.traces.push_back(rings);
  }
  return views;
}

}  // namespace

absl::Status DrawEstimate(const estimate::Space& space, const Canvas& canvas,
                          const SensorTrial& trial, Section& section) {
  if (!canvas.data) return InvalidArgument("sensors need data to read");
  const Snapshots& data = *canvas.data;
  const Picture& picture = canvas.picture;
  const Metric& metric = space.model().metric();
  RETURN_IF_ERROR(data.CheckFinite(trial.rows));
  std::vector<Index> rows;
  for (Index row = trial.rows.begin; row < trial.rows.end;
       row += space.model().signature().lag)
    rows.push_back(row);
  ASSIGN_OR_RETURN(const Snapshots readings,
                   ReadSensors(space, data, trial, rows));
  ASSIGN_OR_RETURN(
      auto estimator,
      estimate::Estimator::Start(
          space,
          {.values = trial.values,
           .with_spread = true,
           .filter = {.seed = trial.options.seed,
                      .parameters = data.trajectories()[0].parameters}}));
  const Index most =
      picture.kind == Picture::kSeries
          ? 5 * kMostEstimateFrames
          : std::clamp<Index>(trial.most_values / std::ssize(picture.cells), 2,
                              kMostEstimateFrames);
  const Index every = (std::ssize(rows) + most - 1) / most;
  const Index frames = (std::ssize(rows) + every - 1) / every;
  Field truth = {"truth", Matrix(frames, picture.values.size()), Field::kState,
                 kInk};
  Field found = {"estimate", truth.values, Field::kState, 1};
  Field spread = {"spread", truth.values, Field::kDifference, 2};
  std::vector<Index> shown;
  Numbers errors;
  Numbers stated;
  Index done = 0;
  RETURN_IF_ERROR(estimator.Follow(
      readings, canvas.progress,
      [&](const estimate::Estimates& block) -> absl::Status {
        for (Index i = 0; i < block.states.rows(); ++i, ++done) {
          if (done % every != 0) continue;
          ASSIGN_OR_RETURN(const Matrix state,
                           data.Read({rows[done], rows[done] + 1}));
          truth.values.row(done / every) = state(0, picture.values);
          found.values.row(done / every) = block.states(i, picture.values);
          spread.values.row(done / every) = block.spread(i, picture.values);
          errors.push_back(
              metric.Error(metric.Differences(state, block.states.row(i))));
          stated.push_back(metric.Error(block.spread.row(i)));
          shown.push_back(rows[done]);
        }
        return absl::OkStatus();
      }));

  const Index late = (frames + 1) / 2;
  section.facts = {
      {"sensors", std::to_string(trial.values.size() / trial.options.parts)},
      {"steps between readings", std::to_string(trial.options.every)},
      {"error in the second half",
       Percent(Vector::Map(errors.data(), frames).tail(late).norm() /
               std::sqrt(late))}};
  if (const Index lost = estimator.Report().lost_rows; lost > 0)
    section.warnings.push_back(
        fmt::format("the estimate lost track at {} rows", lost));
  const double settled = spread.values.bottomRows(late).maxCoeff();
  const ShownTimes times = canvas.TimesInTruth(shown);
  View blank = {
      .title = "Estimate",
      .caption =
          "From noisy readings of the given data, and no start. The spread is "
          "the standard deviation that is stated for the error.",
      .columns = 3};
  if (picture.kind == Picture::kImage) {
    section.Add(WithRings(
        WithSpreadUpTo(
            AnimateFields(canvas, blank, {truth, found, spread}, times),
            settled),
        SensorRings(canvas, trial.values), {}));
  } else {
    found.half_widths = NormalSizeFor(kUsualLevel) * spread.values;
    View banded = blank;
    banded.caption =
        "From noisy readings of the given data, and no start. The band is its "
        "90% interval.";
    if (picture.kind == Picture::kSeries) {
      Texts names;
      for (const Index value : trial.values)
        names.push_back(canvas.layout.DescribeValue(value));
      banded.caption +=
          fmt::format(" The sensors read {}.", fmt::join(names, ", "));
      section.Add(DrawFields(canvas, banded, {truth, found}, times));
    } else {
      const Trace rings = SensorRings(canvas, trial.values);
      section.Add(
          WithRings(AnimateFields(canvas, banded, {truth, found}, times), rings,
                    truth.values.minCoeff()));
      blank.title = "Estimate in space and time";
      section.Add(WithRings(
          WithSpreadUpTo(
              DrawFields(canvas, blank, {truth, found, spread}, times),
              settled),
          rings, times.values[0]));
    }
  }
  section.views.push_back(
      {.title = "Error of the estimate",
       .caption =
           "Over the whole state. The two agree if the intervals are honest.",
       .panels = {{.x = times.axis,
                   .y = {"error / spread of the data", true},
                   .traces = {{.name = "true error",
                               .x = times.values,
                               .y = errors,
                               .color = 1},
                              {.name = "stated error",
                               .x = times.values,
                               .y = stated,
                               .color = 2,
                               .style = Trace::kDashed}}}},
       .wide = true});
  return absl::OkStatus();
}

}  // namespace orrery::report
