// Forecast: between its messages and core's runner.

#include <algorithm>
#include <utility>

#include "core/data/array_reader.h"
#include "core/formats/bytes.h"
#include "core/formats/conform.h"
#include "server/families/messages.h"
#include "server/service/resume.h"
#include "server/service/runs.h"

namespace orrery {
namespace {

absl::StatusOr<Excerpt> ChoosePoints(const ServedModel& served,
                                     const v1::ForecastRequest& request) {
  const bool observable = request.output() == "observable";
  if (observable && !served.observable) {
    return InvalidArgument(
        "the model has no observable: fit koopman with --observable");
  }
  return ExcerptOf(observable ? *served.observable : served.layout,
                   request.points());
}

enum class Output { kStates, kObservable, kCoordinates };

// What is known of a forecast's error.
struct Bounds {
  Outlook outlook;
  // The size of a normal error that the interval reaches to, if one is wanted.
  std::optional<double> size;
};

absl::StatusOr<Bounds> ReadBounds(const Model& model, const Vector& place,
                                  Output output,
                                  const v1::ForecastRequest& request) {
  Outlook outlook(model.record().calibration, place, model.validation());
  if (!request.has_level()) return Bounds{std::move(outlook), {}};
  ASSIGN_OR_RETURN(const double size, ReadLevel(request.level()));
  if (output != Output::kStates)
    return InvalidArgument(
        "an interval is of the states, not of the output '{}'",
        request.output());
  if (outlook.calibration().empty()) return NoCalibration("an interval");
  return Bounds{std::move(outlook), size};
}

constexpr const char* kForecastVerb = "a forecast";

// A run, and what is known of the start of the whole forecast.
struct Outset {
  Run run;
  Vector parameters;
  uint64_t seed = 0;
  Vector place = {};                   // See Model::PlaceOf.
  Index steps = 0;                     // Those of earlier calls.
  std::optional<RowClock> clock = {};  // Of its next step.
};

absl::StatusOr<Outset> StartForecast(const ServedModel& served,
                                     const Snapshots& data,
                                     const v1::ForecastRequest& request,
                                     RunOptions options) {
  ASSIGN_OR_RETURN(const Snapshots start,
                   ReadStart(served, data, request, options));
  const Index row = start.rows() - 1;
  ASSIGN_OR_RETURN(Run run,
                   Run::Start(served.model, start, std::vector{row}, options));
  if (!CheckSameStep(data, served.layout, served.name).ok()) {
    run.Warn(fmt::format(
        "the data has another dt than {}, and the forecast has the model's",
        served.name));
  }
  ASSIGN_OR_RETURN(Vector place, served.model.PlaceOf(start, row));
  return Outset{std::move(run),
                options.parameters,
                options.seed,
                std::move(place),
                0,
                TimesOfRun(served, 1, 1, start).clock};
}

absl::StatusOr<Outset> ResumeForecast(const ServedModel& served,
                                      const v1::ForecastRequest& request,
                                      RunOptions options) {
  ASSIGN_OR_RETURN(const SavedRun saved,
                   ReadResume(served, kForecastVerb, request.resume()));
  ArrayReader reader(saved.arrays);
  const auto read = [&](const char* name, Index size) {
    return size > 0 ? Vector(reader.Read(name, {size})) : Vector();
  };
  const Vector parameters = read("parameters", options.parameters.size());
  const Vector place =
      read("place", std::ssize(served.model.record().calibration.probes));
  options.seed = reader.ReadCount("seed", INT64_MIN, INT64_MAX);
  const Index steps = reader.ReadCount("steps", 0, INT64_MAX / 2);
  const bool coordinates = reader.ReadCount("coordinates", 0, 1) == 1;
  RETURN_IF_ERROR(Within("`resume`", reader.status()));
  if ((options.parameters - parameters)
          .cwiseAbs()
          .unaryExpr([](double x) { return x > 0; })
          .any() ||
      coordinates != (request.output() == "coordinates")) {
    return InvalidArgument(
        "`resume` is that of a forecast with another `parameter` or `output`");
  }
  options.parameters = parameters;
  auto run = Run::Resume(served.model, saved.arrays, options);
  RETURN_IF_ERROR(Within("`resume`", run.status()));
  return Outset{*std::move(run), parameters, options.seed,
                place,           steps,      saved.clock};
}

// After `steps` more.
std::string SaveForecast(const ServedModel& served, const Outset& outset,
                         Index steps, Output output) {
  SavedRun saved = {outset.run.Save()};
  for (const auto& [name, count] :
       {std::pair<const char*, Index>("seed", outset.seed),
        {"steps", outset.steps + steps},
        {"coordinates", output == Output::kCoordinates ? 1 : 0}})
    saved.arrays[name] = ToArray(std::vector{count});
  saved.arrays["parameters"] = ToArray(outset.parameters);
  saved.arrays["place"] = ToArray(outset.place);
  if (outset.clock) saved.clock = outset.clock->From(steps);
  return WriteResume(served, kForecastVerb, saved);
}

// The first `count` rows of a track, which starts after the step `done`.
absl::Status SendForecast(const Model& model, Track track, Index count,
                          Index done, Index every, Output output,
                          const Excerpt& excerpt, const Bounds& bounds,
                          const TensorSink& sink) {
  const Members members = track.Part({0, 1}, {0, count});
  NamedArrays arrays;
  if (output == Output::kCoordinates) {
    ASSIGN_OR_RETURN(arrays, model.rom().Coordinates(members));
  } else {
    const Matrix states = output == Output::kStates
                              ? model.Decode(members, excerpt.values)
                              : excerpt.Of(model.rom().Observe(members));
    RETURN_IF_ERROR(SendStates({{"states", states}}, excerpt.layout, sink));
    if (bounds.size) {
      Matrix widths(states.rows(), states.cols());
      for (Index i = 0; i < count; ++i)
        widths.row(i) = bounds.outlook.HalfWidths(done + (i + 1) * every,
                                                  *bounds.size, excerpt.values);
      RETURN_IF_ERROR(
          SendStates({{"lower", states - widths}, {"upper", states + widths}},
                     excerpt.layout, sink));
    }
  }
  if (track.spread.size() > 0) {
    RETURN_IF_ERROR(
        SendStates({{"spread", excerpt.Of(track.spread.topRows(count))}},
                   excerpt.layout, sink));
  }
  Vector expected(count);
  for (Index i = 0; i < count; ++i) {
    const Index step = done + (i + 1) * every;
    expected[i] = output == Output::kObservable
                      ? NAN
                      : bounds.outlook.curve().At(step).value_or(NAN);
  }
  arrays["expected_error"] = ToArray(expected);
  track.guarded.resize(count);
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
    const ServedModel& served, const std::optional<Snapshots>& data,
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
  ASSIGN_OR_RETURN(
      Outset outset,
      data ? StartForecast(served, *data, request, std::move(options))
           : ResumeForecast(served, request, std::move(options)));
  Run& run = outset.run;
  RETURN_IF_ERROR(run.Plan(schedule.rows * schedule.every));
  ASSIGN_OR_RETURN(const Bounds bounds,
                   ReadBounds(run.model(), outset.place, output, request));

  const Index every = schedule.every;
  RunTimes times = {.dt = served.step() * static_cast<double>(every),
                    .start = served.step() * static_cast<double>(outset.steps)};
  if (outset.clock) times.clock = outset.clock->From(every - 1, every);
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
    RETURN_IF_ERROR(SendForecast(run.model(), std::move(track), rows.size(),
                                 outset.steps + rows.begin * every, every,
                                 output, excerpt, bounds, sink));
    RETURN_IF_ERROR(times.Send(rows, sink));
  }

  v1::ForecastSummary summary;
  const Index reached = outset.steps + rows.end * every;
  if (!diverged)
    summary.set_resume(SaveForecast(served, outset, rows.end * every, output));
  if (const std::vector<Index>& leads = bounds.outlook.calibration().leads;
      bounds.size && reached > leads.back()) {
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
    AddValidation(served, bounds.outlook.curve(), reached, summary);
  return summary;
}

}  // namespace orrery
