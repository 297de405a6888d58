// What the verbs that run a model share: the fields of their requests that say
// what to run and from where, and the times of their results.

#ifndef ORRERY_SERVER_SERVICE_RUNS_H_
#define ORRERY_SERVER_SERVICE_RUNS_H_

#include <algorithm>
#include <optional>
#include <string>

#include "core/data/select.h"
#include "core/model/ensemble.h"
#include "core/model/forcing.h"
#include "proto/convert/convert.h"
#include "server/service/forcing.h"
#include "server/service/states.h"
#include "server/service/throttled_progress.h"
#include "server/service/verbs.h"

namespace orrery {

// The most steps between two blocks of a result.
inline constexpr Index kMostStepsAtOnce = 100'000;

inline absl::Status CheckDynamics(const ServedModel& served) {
  if (served.signature().history > 0) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition,
               "{} has no dynamics, so it can project but not forecast. Fit "
               "it again without --dynamics none",
               served.name);
}

// Checks the `steps` and `every` of a request for `members` runs.
template <typename Request>
absl::StatusOr<Schedule> ReadSchedule(const ServedModel& served,
                                      const Request& request, Index members,
                                      const Limits& limits) {
  RETURN_IF_ERROR(CheckDynamics(served));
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
absl::StatusOr<RunOptions> ReadRunOptions(
    const ServedModel& served, const Request& request,
    std::vector<Trajectory> future_inputs) {
  RunOptions options = {request.seed()};
  options.table = request.output();
  if (request.has_max_norm()) options.max_norm = request.max_norm();
  options.future_inputs = std::move(future_inputs);
  if (!(options.max_norm.value_or(1) > 0)) {
    return InvalidArgument("max_norm (--max-norm) is {}, but must be positive",
                           request.max_norm());
  }
  ASSIGN_OR_RETURN(const std::vector<Vector> parameters,
                   ReadParameters(GivenParameters(request), {&served}));
  options.parameters = parameters[0];
  return options;
}

// The request's `row`, and those before it that the model reads. The inputs
// after it become the future ones, unless the options have some.
template <typename Request>
absl::StatusOr<Snapshots> ReadStart(const ServedModel& served,
                                    const Snapshots& data,
                                    const Request& request,
                                    RunOptions& options) {
  const bool own_inputs =
      options.future_inputs.empty() && !data.layout().drivers.inputs.empty();
  ASSIGN_OR_RETURN(const Index row,
                   own_inputs && !request.has_row()
                       ? LastWholeRow(data)
                       : FindRow(data, request.has_row() ? request.row() : -1));
  if (own_inputs) {
    RETURN_IF_ERROR(CheckSameStep(data, served));
    options.future_inputs = InputsAfter(data, std::vector{row});
  }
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

// When the rows of a result are: the first comes `dt` after `start`.
struct RunTimes {
  double dt = 0;
  std::optional<RowClock> clock = {};  // Of the rows, if the start has a time.
  double start = 0;

  absl::Status Send(Range rows, const TensorSink& sink) const {
    Vector times(rows.size());
    if (clock && clock->calendar) {
      for (Index i = 0; i < rows.size(); ++i)
        times[i] = clock->InstantAt(clock->TimeOf(rows.begin + i));
      RETURN_IF_ERROR(sink("dates", ToProto(ToArray(times))));
    }
    for (Index i = 0; i < rows.size(); ++i)
      times[i] = start + static_cast<double>(rows.begin + i + 1) * dt;
    return sink("times", ToProto(ToArray(times)));
  }
};

// `lags` is the length of a step. Without `history`, members start apart.
inline RunTimes TimesOfRun(const ServedModel& served, double lags, Index every,
                           const std::optional<Snapshots>& history) {
  return {served.step() * lags * static_cast<double>(every),
          ClockOfRun(
              history ? history->ClockFrom(history->rows() - 1) : std::nullopt,
              served.layout, lags * static_cast<double>(served.signature().lag),
              every)};
}

// An empty block of times tells whether the caller is still there.
inline Progress WhileCallerStays(const TensorSink& sink) {
  return Throttled([&sink](std::string_view, double) {
    return RunTimes().Send({}, sink).ok();
  });
}

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_RUNS_H_
