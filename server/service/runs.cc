// Forecast and Propagate: between their messages and core's runner. Their
// requests share the fields that say what to run and from where.

#include <algorithm>
#include <utility>

#include "core/data/select.h"
#include "core/formats/conform.h"
#include "core/linalg/parallel.h"
#include "core/model/ensemble.h"
#include "proto/convert/convert.h"
#include "server/families/messages.h"
#include "server/service/states.h"
#include "server/service/throttled_progress.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

// The most steps between two blocks of a result.
constexpr Index kMostStepsAtOnce = 100'000;
constexpr Index kMostQuantiles = 101;

// Checks the `steps` and `every` of a request for `members` runs.
template <typename Request>
absl::StatusOr<Schedule> ReadSchedule(const ServedModel& served,
                                      const Request& request, Index members,
                                      const Limits& limits) {
  if (served.signature().history == 0) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "{} has no dynamics, so it can project but not forecast. Fit "
                 "it again without --dynamics none",
                 served.name);
  }
  const Index state_bytes =
      served.layout.points() * (served.layout.complex ? 16 : 8);
  const Index most = limits.forecast_bytes / state_bytes / members;
  if (request.steps() == 0) {
    return InvalidArgument(
        "steps is 0 or absent, but is required: say how many steps to take");
  }
  if (request.steps() < 1 || request.steps() > most) {
    return InvalidArgument(
        "steps is {}, but must be from 1 to {} (--max-forecast-bytes)",
        request.steps(), most);
  }
  const Index every = request.has_every() ? request.every() : 1;
  const Index most_every = std::min(request.steps(), kMostStepsAtOnce);
  if (every < 1 || every > most_every) {
    return InvalidArgument("every is {}, but must be from 1 to {}", every,
                           most_every);
  }
  return Schedule{request.steps() / every, every};
}

template <typename Request>
absl::StatusOr<RunOptions> ReadRunOptions(const ServedModel& served,
                                          const Request& request) {
  RunOptions options = {request.seed()};
  if (request.has_max_norm()) options.max_norm = request.max_norm();
  if (request.has_parameter()) options.parameter = request.parameter();
  if (!(options.max_norm.value_or(1) > 0)) {
    return InvalidArgument("max_norm (--max-norm) is {}, but must be positive",
                           request.max_norm());
  }
  if (!options.parameter || served.signature().parametric) return options;
  return InvalidArgument(
      "parameter (--parameter) is {}, but {} has none: it is for a cnm that "
      "was fitted with --parameters",
      *options.parameter, served.name);
}

// The request's `row`, and those before it that the model reads.
template <typename Request>
absl::StatusOr<Snapshots> ReadStart(const ServedModel& served,
                                    const Snapshots& data,
                                    const Request& request) {
  ASSIGN_OR_RETURN(const Index row,
                   FindRow(data, request.has_row() ? request.row() : -1));
  Snapshots history = RowsEndingAt(data, row, served.signature().history);
  if (history.rows() > 1) RETURN_IF_ERROR(CheckSameStep(history, served));
  return history;
}

template <typename Summary>
void SummarizeRun(const ServedModel& served, const RunReport& report,
                  Summary& summary) {
  summary.set_model(served.name);
  if (report.diverged_at_step)
    summary.set_diverged_at_step(*report.diverged_at_step);
  summary.set_guarded_count(report.guarded);
  for (const std::string& warning : report.findings.warnings)
    summary.add_warnings(warning);
  if (auto own = served.family.family->DescribeRun(served.model.rom(),
                                                   report.findings))
    *summary.mutable_cnm() = *std::move(own);
}

// When the rows of a result are: the first comes `dt` after the start.
struct RunTimes {
  double dt = 0;
  std::optional<RowClock> clock = {};  // Of the rows, if the start has a time.

  absl::Status Send(Range rows, const TensorSink& sink) const {
    Vector times(rows.size());
    if (clock && clock->calendar) {
      for (Index i = 0; i < rows.size(); ++i)
        times[i] = clock->InstantAt(clock->TimeOf(rows.begin + i));
      RETURN_IF_ERROR(sink("dates", ToProto(ToArray(times))));
    }
    for (Index i = 0; i < rows.size(); ++i)
      times[i] = static_cast<double>(rows.begin + i + 1) * dt;
    return sink("times", ToProto(ToArray(times)));
  }
};

// `lags` is the length of a step. Without `history`, members start apart.
RunTimes TimesOfRun(const ServedModel& served, double lags, Index every,
                    const std::optional<Snapshots>& history) {
  return {served.step() * lags * static_cast<double>(every),
          ClockOfRun(
              history ? history->ClockFrom(history->rows() - 1) : std::nullopt,
              served.layout, lags * static_cast<double>(served.signature().lag),
              every)};
}

// An empty block of times tells whether the caller is still there.
Progress WhileCallerStays(const TensorSink& sink) {
  return Throttled([&sink](std::string_view, double) {
    return RunTimes().Send({}, sink).ok();
  });
}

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

// The first rows of a track, which are `rows` of the whole forecast.
absl::Status SendForecast(const Model& model, Track track, Range rows,
                          Index every, Output output, const Excerpt& excerpt,
                          const TensorSink& sink) {
  const Members members = track.Part({0, 1}, {0, rows.size()});
  NamedArrays arrays;
  if (output == Output::kCoordinates) {
    ASSIGN_OR_RETURN(arrays, model.rom().Coordinates(members));
  } else {
    const Matrix states = output == Output::kStates
                              ? model.Decode(members, excerpt.values)
                              : excerpt.Of(model.rom().Observe(members));
    RETURN_IF_ERROR(sink("states", WriteStates(states, excerpt.layout)));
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
                      : model.validation().At(step).value_or(NAN);
  }
  arrays["expected_error"] = ToArray(expected);
  track.guarded.resize(rows.size());
  arrays["guarded"] = ToArray(std::move(track.guarded));
  return SendArrays(arrays, sink);
}

// Adds what validation saw, up to a forecast's last step.
void AddValidation(const ServedModel& served, Index steps,
                   v1::ForecastSummary& summary) {
  const ErrorCurve& curve = served.model.validation();
  for (const Index lead : curve.leads) {
    const Index step = std::min(lead, steps);
    summary.add_validation_times(static_cast<double>(step) * served.step());
    summary.add_validation_errors(curve.At(step).value_or(NAN));
    if (step == steps) break;
  }
}

absl::StatusOr<std::vector<double>> ReadQuantiles(
    const v1::PropagateRequest& request) {
  if (request.quantiles().empty())
    return std::vector(kUsualQuantiles.begin(), kUsualQuantiles.end());
  if (request.quantiles_size() > kMostQuantiles) {
    return InvalidArgument("there may be at most {} quantiles", kMostQuantiles);
  }
  for (const double share : request.quantiles()) {
    if (share >= 0 && share <= 1) continue;
    return InvalidArgument("a quantile is {}, but must be from 0 to 1", share);
  }
  return std::vector(request.quantiles().begin(), request.quantiles().end());
}

absl::Status SendEnsemble(Run& run, Schedule schedule,
                          const StateLayout& layout, const RunTimes& times,
                          const v1::PropagateRequest& request,
                          const Limits& limits, const TensorSink& sink) {
  const Progress progress = WhileCallerStays(sink);
  if (request.output().empty() || request.output() == "states") {
    RETURN_IF_ERROR(StreamMembers(
        run, schedule, BlockRows(layout), progress, [&](const Matrix& states) {
          return sink("states", WriteStates(states, layout));
        }));
  } else if (request.output() == "statistics") {
    ASSIGN_OR_RETURN(const std::vector<double> shares, ReadQuantiles(request));
    const Index most = limits.ensemble_bytes / 8 / layout.size();
    if (run.starts().size() > most) {
      return InvalidArgument(
          "statistics of states this large take at most {} members, not {} "
          "(--max-ensemble-bytes)",
          most, run.starts().size());
    }
    const auto send = [&](const Matrix& means, const Matrix& spreads,
                          const Matrix& quantiles) {
      RETURN_IF_ERROR(sink("mean", WriteStates(means, layout)));
      RETURN_IF_ERROR(sink("spread", WriteStates(spreads, layout)));
      v1::Tensor tensor = WriteStates(quantiles, layout);
      std::vector<Index> shape = {means.rows(), std::ssize(shares)};
      shape.insert(shape.end(), layout.shape.begin(), layout.shape.end());
      CopyValues(shape, tensor.mutable_shape());
      return sink("quantiles", std::move(tensor));
    };
    RETURN_IF_ERROR(StreamStatistics(run, schedule, shares, layout.points(),
                                     progress, send));
  } else {
    ASSIGN_OR_RETURN(const NamedArrays arrays,
                     run.Tabulate(request.output(), request.steps(),
                                  schedule.every, progress));
    return SendArrays(arrays, sink);
  }
  const Blocks blocks(schedule.rows, kMostStepsAtOnce);
  for (Index i = 0; i < blocks.count(); ++i)
    RETURN_IF_ERROR(times.Send(blocks[i], sink));
  return absl::OkStatus();
}

// `data` becomes the history that all members share, if there is one.
absl::StatusOr<Run> StartRequestedEnsemble(const ServedModel& served,
                                           std::optional<Snapshots>& data,
                                           const v1::PropagateRequest& request,
                                           const Limits& limits) {
  RETURN_IF_ERROR(ReadSchedule(served, request, 1, limits).status());
  EnsembleOptions options;
  ASSIGN_OR_RETURN(options.run, ReadRunOptions(served, request));
  if (request.has_output_step())
    options.run.output_step = request.output_step();
  options.run.interpolation = request.interpolation();
  options.run.table = request.output();
  if (request.has_members()) options.members = request.members();
  if (request.has_perturbation()) options.perturbation = request.perturbation();
  options.from_each_row = data && FromEachRow(served, request);

  const Index members =
      options.from_each_row ? data->rows() : options.members.value_or(1);
  if (members < 1 || members > limits.members) {
    return InvalidArgument(
        "members is {}, but must be from 1 to {} (--max-members)", members,
        limits.members);
  }
  if (options.from_each_row) {
    if (data->rows() > 1 && served.signature().history > 1)
      RETURN_IF_ERROR(CheckSameStep(*data, served));
    RETURN_IF_ERROR(data->CheckFinite({0, data->rows()}));
    if (data->rows() > served.signature().window)
      return StartEnsemble(served.model, std::exchange(data, {}), options);
  } else if (data) {
    ASSIGN_OR_RETURN(data, ReadStart(served, *data, request));
  }
  return StartEnsemble(served.model, data, options);
}

}  // namespace

absl::StatusOr<v1::ForecastSummary> RunForecast(
    const ServedModel& served, const Snapshots& data,
    const v1::ForecastRequest& request, const Limits& limits,
    const TensorSink& sink) {
  ASSIGN_OR_RETURN(const Output output,
                   Choose<Output>("output", request.output(),
                                  {{"states", Output::kStates},
                                   {"observable", Output::kObservable},
                                   {"coordinates", Output::kCoordinates}}));
  ASSIGN_OR_RETURN(const Excerpt excerpt, ChoosePoints(served, request));
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, 1, limits));
  ASSIGN_OR_RETURN(const RunOptions options, ReadRunOptions(served, request));
  ASSIGN_OR_RETURN(const Snapshots start, ReadStart(served, data, request));
  ASSIGN_OR_RETURN(Run run, Run::Start(served.model, start,
                                       std::vector{start.rows() - 1}, options));

  const Index every = schedule.every;
  const RunTimes times = TimesOfRun(served, 1, every, start);
  const bool spread = served.signature().stochastic && !request.omit_spread();
  const Progress progress = WhileCallerStays(sink);
  const Index block_rows = std::min(
      {BlockRows(spread || output == Output::kObservable ? served.layout
                                                         : excerpt.layout),
       BlockRows(served.observable.value_or(StateLayout())),
       kMostStepsAtOnce / every});
  Range rows;
  std::optional<Index> diverged;
  while (rows.end < schedule.rows && !diverged) {
    rows = {rows.end, std::min(rows.end + block_rows, schedule.rows)};
    ASSIGN_OR_RETURN(Track track,
                     run.Advance(rows.size(), every, progress, spread));
    diverged = run.diverged_at()[0];
    if (diverged) rows.end = (*diverged - 1) / every;
    RETURN_IF_ERROR(SendForecast(run.model(), std::move(track), rows, every,
                                 output, excerpt, sink));
    RETURN_IF_ERROR(times.Send(rows, sink));
  }

  v1::ForecastSummary summary;
  if (!CheckSameStep(data, served.layout, served.name).ok()) {
    summary.add_warnings(fmt::format(
        "the data has another dt than {}, and the forecast has the model's",
        served.name));
  }
  const RunReport report = run.Report();
  SummarizeRun(served, report, summary);
  summary.set_steps(rows.end);
  summary.set_dt(times.dt);
  if (times.clock) *summary.mutable_clock() = ToProto(*times.clock);
  summary.set_unfamiliar_start(report.unfamiliar_starts > 0);
  CopyValues(report.guarded_steps, summary.mutable_guarded_steps());
  if (output != Output::kObservable && rows.end > 0)
    AddValidation(served, rows.end * every, summary);
  return summary;
}

absl::StatusOr<v1::PropagateSummary> RunPropagate(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::PropagateRequest& request, const Limits& limits,
    const TensorSink& sink) {
  std::optional<Snapshots> history = data;
  ASSIGN_OR_RETURN(Run run,
                   StartRequestedEnsemble(served, history, request, limits));
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, run.starts().size(), limits));
  v1::PropagateSummary summary;
  summary.set_members(run.starts().size());
  summary.set_steps(schedule.rows);
  const RunTimes times =
      TimesOfRun(served, run.model().rom().step(), schedule.every, history);
  summary.set_dt(times.dt);
  if (times.clock) *summary.mutable_clock() = ToProto(*times.clock);
  RETURN_IF_ERROR(
      SendEnsemble(run, schedule, served.layout, times, request, limits, sink));
  const RunReport report = run.Report();
  SummarizeRun(served, report, summary);
  summary.set_diverged_members(report.diverged);
  return summary;
}

}  // namespace orrery
