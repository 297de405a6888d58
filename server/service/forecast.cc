// Forecast: between its messages and core's runner.

#include <algorithm>
#include <utility>

#include "core/formats/conform.h"
#include "server/families/messages.h"
#include "server/service/runs.h"

namespace orrery {
namespace {

// What a forecast returns of each state.
struct Excerpt {
  StateLayout layout;
  // Which of the N values those are; empty for all of them.
  std::vector<Index> values = {};

  Matrix Of(Matrix states) const {
    if (values.empty()) return states;
    return states(Eigen::all, values);
  }
};

absl::StatusOr<Excerpt> ChoosePoints(const ServedModel& served,
                                     const v1::ForecastRequest& request) {
  const bool observable = request.output() == "observable";
  if (observable && !served.observable) {
    return InvalidArgument(
        "the model has no observable: fit koopman with --observable");
  }
  const StateLayout& whole = observable ? *served.observable : served.layout;
  if (request.points().empty()) return Excerpt{whole};
  if (request.points_size() > whole.points()) {
    return InvalidArgument("{} points are asked for, but a state has only {}",
                           request.points_size(), whole.points());
  }
  Excerpt excerpt;
  excerpt.layout.shape = {request.points_size()};
  excerpt.layout.complex = whole.complex;
  const Index parts = whole.complex ? 2 : 1;
  for (const Index point : request.points()) {
    if (point < 0 || point >= whole.points()) {
      return InvalidArgument(
          "point {} is not among the state's points, 0 to {}", point,
          whole.points() - 1);
    }
    const auto masked = std::ranges::lower_bound(whole.masked, point);
    if (masked != whole.masked.end() && *masked == point) {
      return InvalidArgument("point {} is masked, so it has no forecast",
                             point);
    }
    for (Index part = 0; part < parts; ++part) {
      excerpt.values.push_back(
          (point - (masked - whole.masked.begin())) * parts + part);
    }
  }
  return excerpt;
}

enum class Output { kStates, kObservable, kCoordinates };

// What is known of a forecast's error.
struct Bounds {
  Outlook outlook;
  // The size of a normal error that the interval reaches to, if one is wanted.
  std::optional<double> size;
};

absl::StatusOr<Bounds> ReadBounds(const Model& model, const Snapshots& start,
                                  Output output,
                                  const v1::ForecastRequest& request) {
  ASSIGN_OR_RETURN(Outlook outlook, model.OutlookFrom(start, start.rows() - 1));
  if (!request.has_level()) return Bounds{std::move(outlook), {}};
  if (!(request.level() > 0 && request.level() < 1))
    return InvalidArgument(
        "level is {}, but must be between 0 and 1, such as 0.9",
        request.level());
  if (output != Output::kStates)
    return InvalidArgument(
        "an interval is of the states, not of the output '{}'",
        request.output());
  if (outlook.calibration().empty()) return NoCalibration("an interval");
  return Bounds{std::move(outlook), NormalSizeFor(request.level())};
}

// The first rows of a track, which are `rows` of the whole forecast.
absl::Status SendForecast(const Model& model, Track track, Range rows,
                          Index every, Output output, const Excerpt& excerpt,
                          const Bounds& bounds, const TensorSink& sink) {
  const Members members = track.Part({0, 1}, {0, rows.size()});
  NamedArrays arrays;
  if (output == Output::kCoordinates) {
    ASSIGN_OR_RETURN(arrays, model.rom().Coordinates(members));
  } else {
    const Matrix states = output == Output::kStates
                              ? model.Decode(members, excerpt.values)
                              : excerpt.Of(model.rom().Observe(members));
    RETURN_IF_ERROR(sink("states", WriteStates(states, excerpt.layout)));
    if (bounds.size) {
      Matrix widths(states.rows(), states.cols());
      for (Index i = 0; i < rows.size(); ++i)
        widths.row(i) = bounds.outlook.HalfWidths((rows.begin + i + 1) * every,
                                                  *bounds.size, excerpt.values);
      RETURN_IF_ERROR(
          sink("lower", WriteStates(states - widths, excerpt.layout)));
      RETURN_IF_ERROR(
          sink("upper", WriteStates(states + widths, excerpt.layout)));
    }
  }
  if (track.spread.size() > 0) {
    RETURN_IF_ERROR(sink(
        "spread", WriteStates(excerpt.Of(track.spread.topRows(rows.size())),
                              excerpt.layout)));
  }
  Vector expected(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    const Index step = (rows.begin + i + 1) * every;
    expected[i] = output == Output::kObservable
                      ? NAN
                      : bounds.outlook.curve().At(step).value_or(NAN);
  }
  arrays["expected_error"] = ToArray(expected);
  track.guarded.resize(rows.size());
  arrays["guarded"] = ToArray(std::move(track.guarded));
  return SendArrays(arrays, sink);
}

// Adds what validation saw, up to a forecast's last step.
void AddValidation(const ServedModel& served, const ErrorCurve& curve,
                   Index steps, v1::ForecastSummary& summary) {
  for (const Index lead : curve.leads) {
    const Index step = std::min(lead, steps);
    summary.add_validation_times(static_cast<double>(step) * served.step());
    summary.add_validation_errors(curve.At(step).value_or(NAN));
    if (step == steps) break;
  }
}

}  // namespace

absl::StatusOr<v1::ForecastSummary> RunForecast(
    const ServedModel& served, const Snapshots& data,
    const v1::ForecastRequest& request, std::vector<Trajectory> future_inputs,
    const Limits& limits, const TensorSink& sink) {
  ASSIGN_OR_RETURN(const Output output,
                   Choose<Output>("output", request.output(),
                                  {{"states", Output::kStates},
                                   {"observable", Output::kObservable},
                                   {"coordinates", Output::kCoordinates}}));
  ASSIGN_OR_RETURN(const Excerpt excerpt, ChoosePoints(served, request));
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, 1, limits));
  ASSIGN_OR_RETURN(RunOptions options,
                   ReadRunOptions(served, request, std::move(future_inputs)));
  ASSIGN_OR_RETURN(const Snapshots start,
                   ReadStart(served, data, request, options));
  ASSIGN_OR_RETURN(Run run, Run::Start(served.model, start,
                                       std::vector{start.rows() - 1}, options));

  RETURN_IF_ERROR(run.Plan(schedule.rows * schedule.every));
  ASSIGN_OR_RETURN(const Bounds bounds,
                   ReadBounds(run.model(), start, output, request));

  const Index every = schedule.every;
  const RunTimes times = TimesOfRun(served, 1, every, start);
  const bool spread = served.signature().stochastic && !request.omit_spread();
  const Progress progress = WhileCallerStays(sink);
  const Index block_rows = std::min(
      {BlockRows(spread || output == Output::kObservable ? served.layout
                                                         : excerpt.layout),
       BlockRows(served.observable.value_or(StateLayout())),
       BlockRows(run.starts().latent.cols()), kMostStepsAtOnce / every});
  Range rows;
  std::optional<Index> diverged;
  while (rows.end < schedule.rows && !diverged) {
    rows = {rows.end, std::min(rows.end + block_rows, schedule.rows)};
    ASSIGN_OR_RETURN(Track track,
                     run.Advance(rows.size(), every, progress, spread));
    diverged = run.diverged_at()[0];
    if (diverged) rows.end = (*diverged - 1) / every;
    RETURN_IF_ERROR(SendForecast(run.model(), std::move(track), rows, every,
                                 output, excerpt, bounds, sink));
    RETURN_IF_ERROR(times.Send(rows, sink));
  }

  v1::ForecastSummary summary;
  if (!CheckSameStep(data, served.layout, served.name).ok()) {
    summary.add_warnings(fmt::format(
        "the data has another dt than {}, and the forecast has the model's",
        served.name));
  }
  if (const std::vector<Index>& leads = bounds.outlook.calibration().leads;
      bounds.size && rows.end * every > leads.back()) {
    summary.add_warnings(
        fmt::format("the held-out rows allowed forecasts of {} steps, so the "
                    "interval beyond that is extrapolated",
                    leads.back()));
  }
  if (output == Output::kStates)
    CopyValues(excerpt.layout.names, summary.mutable_columns());
  const RunReport report = run.Report();
  SummarizeRun(served, report, summary);
  summary.set_steps(rows.end);
  summary.set_dt(times.dt);
  if (times.clock) *summary.mutable_clock() = ToProto(*times.clock);
  summary.set_unfamiliar_start(report.unfamiliar_starts > 0);
  CopyValues(report.guarded_steps, summary.mutable_guarded_steps());
  if (output != Output::kObservable && rows.end > 0)
    AddValidation(served, bounds.outlook.curve(), rows.end * every, summary);
  return summary;
}

}  // namespace orrery
