// Estimate and Sensors: between their messages and core/estimate.

#include <algorithm>
#include <utility>

#include "core/data/array_reader.h"
#include "core/estimate/estimator.h"
#include "core/estimate/placement.h"
#include "core/formats/bytes.h"
#include "core/formats/common/names.h"
#include "server/families/messages.h"
#include "server/service/readings.h"
#include "server/service/resume.h"
#include "server/service/runs.h"

namespace orrery {
namespace {

constexpr const char* kEstimateVerb = "an estimate";

// What a caller has said, and need not say again. NaN is what is unknown.
struct Told {
  std::vector<Index> points = {};
  Vector noise = {};  // Empty, one for all, or one for each point.
  Vector parameters = {};

  void Save(NamedArrays& arrays) const {
    arrays["points"] = ToArray(points);
    if (noise.size() > 0) arrays["noise"] = ToArray(noise);
    for (Index j = 0; j < parameters.size(); ++j) {
      if (!std::isnan(parameters[j]))
        arrays[fmt::format("parameter {}", j)] =
            ToArray(Vector{{parameters[j]}});
    }
  }

  static absl::StatusOr<Told> Load(const NamedArrays& arrays, Index count) {
    ArrayReader reader(arrays);
    const auto points = reader.View<Index>("points", {kAnyLength}).values;
    Told told = {
        {points.begin(), points.end()}, {}, Vector::Constant(count, NAN)};
    if (reader.Has("noise")) told.noise = reader.Read("noise", {kAnyLength});
    for (Index j = 0; j < count; ++j) {
      if (const std::string name = fmt::format("parameter {}", j);
          reader.Has(name))
        told.parameters[j] = reader.ReadNumber(name);
    }
    RETURN_IF_ERROR(Within("`resume`", reader.status()));
    return told;
  }
};

// What holds for a call with those `points`, after what was told `before`.
absl::StatusOr<Told> Tell(const ServedModel& served,
                          const v1::EstimateRequest& request,
                          std::vector<Index> points, const Told& before) {
  ASSIGN_OR_RETURN(const std::vector<Vector> parameters,
                   ReadParameters(GivenParameters(request), {&served}));
  Told told = {std::move(points),
               Vector::Map(request.noise().data(), request.noise_size()),
               parameters[0]};
  if (before.parameters.size() > 0)
    told.parameters = told.parameters.array().isNaN().select(before.parameters,
                                                             told.parameters);
  if (told.noise.size() == 0 &&
      (before.noise.size() == 1 || before.points == told.points))
    told.noise = before.noise;
  if (told.noise.size() > 1 && told.noise.size() != std::ssize(told.points)) {
    return InvalidArgument(
        "`noise` has {} values, but must have one, or one for each of the {} "
        "sensors",
        told.noise.size(), told.points.size());
  }
  return told;
}

absl::StatusOr<estimate::EstimateOptions> OptionsFor(
    const ServedModel& served, const v1::EstimateRequest& request,
    const Told& told) {
  ASSIGN_OR_RETURN(std::vector<Index> values,
                   ValuesAt(served.layout, told.points));
  Vector noise(told.noise.size() > 0 ? values.size() : 0);
  for (Index j = 0; j < noise.size(); ++j)
    noise[j] = told.noise[j * told.noise.size() / noise.size()];
  return estimate::EstimateOptions{
      std::move(values),
      std::move(noise),
      request.has_level(),
      {request.has_members() ? std::optional(request.members()) : std::nullopt,
       request.seed(), told.parameters, request.smooth()}};
}

v1::Tensor Flags(const MatrixOf<uint8_t>& flags, std::vector<Index> shape) {
  return ToProto(Array{std::move(shape),
                       std::vector(flags.data(), flags.data() + flags.size())});
}

absl::Status SendEstimates(const estimate::Estimates& rows,
                           const StateLayout& layout, double size,
                           const TensorSink& sink) {
  RETURN_IF_ERROR(SendStates({{"states", rows.states}}, layout, sink));
  if (rows.spread.size() > 0) {
    RETURN_IF_ERROR(SendStates({{"lower", rows.states - size * rows.spread},
                                {"upper", rows.states + size * rows.spread},
                                {"spread", rows.spread}},
                               layout, sink));
  }
  if (rows.parameters.size() > 0) {
    RETURN_IF_ERROR(sink("parameters", ToTensor(rows.parameters)));
    RETURN_IF_ERROR(sink("parameter_spread", ToTensor(rows.parameter_spread)));
  }
  MatrixOf<uint8_t> ignored = rows.ignored;
  if (layout.complex) {
    ignored =
        rows.ignored(Eigen::all, Eigen::seq(0, Eigen::last, 2))
            .cwiseMax(rows.ignored(Eigen::all, Eigen::seq(1, Eigen::last, 2)));
  }
  RETURN_IF_ERROR(
      sink("ignored", Flags(ignored, {ignored.rows(), ignored.cols()})));
  return sink("lost", Flags(rows.lost, {rows.lost.rows()}));
}

void SummarizeSensors(const estimate::EstimateReport& report, const Told& told,
                      const StateLayout& layout, v1::EstimateSummary& summary) {
  const Index parts = layout.complex ? 2 : 1;
  for (Index j = 0; const Index point : told.points) {
    v1::SensorSummary& sensor = *summary.add_sensors();
    sensor.set_point(point);
    sensor.set_name(NameOfPoint(layout, point));
    sensor.set_noise(report.noise.segment(j, parts).mean());
    sensor.set_ignored(report.ignored.segment(j, parts).maxCoeff());
    j += parts;
  }
  std::vector<std::string> flagged;
  for (const Index j : report.flagged) {
    v1::SensorSummary& sensor =
        *summary.mutable_sensors(static_cast<int>(j / parts));
    if (!sensor.flagged()) flagged.push_back(sensor.name());
    sensor.set_flagged(true);
  }
  CopyValues(report.warnings, summary.mutable_warnings());
  if (!flagged.empty()) {
    summary.add_warnings(fmt::format(
        "{} with the rest, and so counted for little or nothing: {}",
        flagged.size() == 1 ? "this sensor disagrees"
                            : "these sensors disagree",
        ListNames(flagged)));
  }
  summary.set_lost_rows(report.lost_rows);
  if (report.lost_rows == 0) return;
  summary.add_warnings(fmt::format(
      "the estimate lost track at {} of {} rows, first at row {}, and started "
      "again from the readings. If that goes on, the `points` or the `noise` "
      "are wrong, or the system is not the one that was modelled",
      report.lost_rows, report.rows, report.first_lost_row));
}

}  // namespace

absl::StatusOr<v1::EstimateSummary> RunEstimate(
    const ServedModel& served, const EstimateData& data,
    const v1::EstimateRequest& request, const Limits& limits,
    const std::function<absl::Status(Index, Index, Index)>& admit,
    const TensorSink& sink) {
  ASSIGN_OR_RETURN(const estimate::Space* space, served.SpaceForSensors());
  ASSIGN_OR_RETURN(const double size,
                   request.has_level() ? ReadLevel(request.level()) : 0);
  std::optional<SavedRun> saved;
  Told before;
  if (!request.resume().empty()) {
    ASSIGN_OR_RETURN(saved,
                     ReadResume(served, kEstimateVerb, request.resume()));
    ASSIGN_OR_RETURN(
        before, Told::Load(saved->arrays, std::ssize(space->parameters())));
  }
  std::vector<Index> points(request.points().begin(), request.points().end());
  std::optional<Snapshots> given = data.readings;
  if (request.has_readings()) {
    const Index sensors = std::ssize(points.empty() ? before.points : points);
    ASSIGN_OR_RETURN(
        given, InlineReadings(request,
                              sensors > 0 ? sensors : served.layout.points()));
  }
  v1::EstimateSummary summary;
  std::optional<Snapshots> readings;
  std::vector<std::string> warnings;
  RunTimes times = {served.step(), saved ? saved->clock : std::nullopt};
  Index missed = 0;
  if (given) {
    ASSIGN_OR_RETURN(
        Readings matched,
        MatchReadings(served, *given, data.inputs, points, before.points));
    const Trajectory& own = matched.table.trajectories()[0];
    ASSIGN_OR_RETURN(missed, StepsMissed(times.clock, own));
    if (own.clock && own.clock->step > 0) times.clock = own.clock;
    readings = std::move(matched.table);
    points = std::move(matched.points);
    warnings = std::move(matched.warnings);
  } else if (!saved || request.steps() == 0) {
    return InvalidArgument(
        "give readings, inline or in a data set, or `resume` and `steps`");
  }
  ASSIGN_OR_RETURN(
      const Told told,
      Tell(served, request, points.empty() ? before.points : points, before));
  ASSIGN_OR_RETURN(auto options, OptionsFor(served, request, told));
  ASSIGN_OR_RETURN(
      auto estimator,
      saved ? estimate::Estimator::Resume(*space, saved->arrays,
                                          std::move(options))
            : estimate::Estimator::Start(*space, std::move(options)));
  const Index count = readings ? readings->rows() : 0;
  RETURN_IF_ERROR(CheckRange<Index>(
      "steps", request.steps(), 0,
      limits.forecast_bytes /
          (served.layout.points() * (served.layout.complex ? 16 : 8))));
  RETURN_IF_ERROR(admit(count + request.steps(), std::ssize(told.points),
                        estimator.members()));

  const Progress progress = WhileCallerStays(sink);
  RETURN_IF_ERROR(estimator.Skip(missed, progress));
  times.start = static_cast<double>(estimator.rows() - 1) * times.dt;
  Range rows;
  const auto take = [&](const estimate::Estimates& block) -> absl::Status {
    rows = {rows.end, rows.end + block.states.rows()};
    for (Index j = 0; rows.end == count && j < block.parameters.cols(); ++j) {
      v1::ParameterEstimate& found = *summary.add_parameter_estimates();
      found.set_name(space->parameters()[j].name);
      found.set_value(block.parameters(Eigen::last, j));
      found.set_spread(block.parameter_spread(Eigen::last, j));
    }
    RETURN_IF_ERROR(SendEstimates(block, served.layout, size, sink));
    return times.Send(rows, sink);
  };
  if (readings) RETURN_IF_ERROR(estimator.Follow(*readings, progress, take));
  if (request.steps() > 0)
    RETURN_IF_ERROR(estimator.Forecast(request.steps(), data.future_inputs,
                                       progress, take));

  SummarizeSensors(estimator.Report(), told, served.layout, summary);
  for (const std::string& warning : warnings) summary.add_warnings(warning);
  summary.set_model(served.name);
  summary.set_rows(count);
  summary.set_steps(request.steps());
  summary.set_dt(times.dt);
  summary.set_members(estimator.members());
  CopyValues(served.layout.names, summary.mutable_columns());
  SavedRun next = {estimator.Save()};
  told.Save(next.arrays);
  if (times.clock) {
    *summary.mutable_clock() = ToProto(*times.clock);
    next.clock = times.clock->From(count);
  }
  summary.set_resume(WriteResume(served, kEstimateVerb, next));
  return summary;
}

absl::StatusOr<v1::SensorPlacement> RunSensors(
    const ServedModel& served, const v1::SensorsRequest& request,
    const Progress& progress) {
  ASSIGN_OR_RETURN(const estimate::Space* space, served.SpaceForSensors());
  estimate::PlacementOptions options = {
      .count = request.count(),
      .every = request.has_every() ? request.every() : 1,
      .seed = request.seed(),
      .parts = served.layout.complex ? 2 : 1};
  ASSIGN_OR_RETURN(options.among, ValuesAt(served.layout, request.among()));
  if (request.has_noise()) options.noise = request.noise();
  ASSIGN_OR_RETURN(const estimate::Placed placed,
                   estimate::PlaceSensors(*space, options, progress));
  ASSIGN_OR_RETURN(const Vector errors,
                   estimate::ExpectedErrors(*space, placed, options, progress));
  v1::SensorPlacement placement;
  placement.set_model(served.name);
  for (const Index value : placed.values) {
    const Index point = served.layout.PointOf(value);
    placement.add_points(point);
    placement.add_names(NameOfPoint(served.layout, point));
  }
  CopyValues(errors, placement.mutable_expected_errors());
  CopyValues(placed.static_errors, placement.mutable_static_errors());
  return placement;
}

}  // namespace orrery
