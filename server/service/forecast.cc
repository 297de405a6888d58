#include <algorithm>

#include "core/base/status.h"
#include "core/data/select.h"
#include "proto/convert/convert.h"
#include "server/service/states.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

absl::Status Check(const ServedModel& served,
                   const v1::ForecastRequest& request, const Limits& limits) {
  if (served.model->history() == 0) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "{} has no dynamics, so it can project but not forecast. Fit "
                 "it again without --dynamics none",
                 served.name);
  }
  const Index state_bytes =
      served.layout.points() * (served.layout.complex ? 16 : 8);
  const Index most = limits.forecast_bytes / state_bytes;
  if (request.steps() < 1 || request.steps() > most) {
    return InvalidArgument("steps is {}, but must be from 1 to {}",
                           request.steps(), most);
  }
  if (request.has_max_norm() && !(request.max_norm() > 0)) {
    return InvalidArgument("max_norm (--max-norm) is {}, but must be positive",
                           request.max_norm());
  }
  return absl::OkStatus();
}

// The start and the rows before it that the model reads.
absl::StatusOr<Matrix> ReadHistory(const ServedModel& served,
                                   const Snapshots& data, Index start) {
  ASSIGN_OR_RETURN(const Index row, FindRow(data, start));
  const Snapshots history = RowsEndingAt(data, row, served.model->history());
  if (history.rows() > 1) {
    RETURN_IF_ERROR(CheckSameStep(history, served.layout, served.name));
  }
  RETURN_IF_ERROR(history.CheckFinite({0, history.rows()}));
  return history.Read({0, history.rows()});
}

v1::Tensor TimesOf(Range steps, double dt) {
  Vector times(steps.size());
  for (Index i = 0; i < steps.size(); ++i) {
    times[i] = static_cast<double>(steps.begin + i + 1) * dt;
  }
  return ToProto(ToArray(times));
}

}  // namespace

absl::StatusOr<v1::ForecastSummary> RunForecast(
    const ServedModel& served, const Snapshots& data,
    const v1::ForecastRequest& request, const Limits& limits,
    const TensorSink& sink) {
  RETURN_IF_ERROR(Check(served, request, limits));
  ASSIGN_OR_RETURN(
      const Matrix history,
      ReadHistory(served, data, request.has_row() ? request.row() : -1));
  ASSIGN_OR_RETURN(const std::unique_ptr<Forecaster> forecaster,
                   served.model->StartForecast(history, request));

  v1::ForecastSummary summary;
  summary.set_model(served.name);
  summary.set_dt(served.layout.step());
  if (const absl::Status same = CheckSameStep(data, served.layout, served.name);
      !same.ok()) {
    summary.add_warnings(
        ToUtf8(std::string(same.message()) + ", which the forecast keeps"));
  }
  Index done = 0;
  while (done < request.steps() && !summary.has_diverged_at_step()) {
    const Index wanted =
        std::min(BlockRows(served.layout), request.steps() - done);
    ASSIGN_OR_RETURN(const Matrix states, forecaster->Advance(wanted));
    const Range steps = {done, done + states.rows()};
    RETURN_IF_ERROR(sink("states", WriteStates(states, served.layout)));
    RETURN_IF_ERROR(sink("times", TimesOf(steps, summary.dt())));
    done = steps.end;
    if (states.rows() < wanted) summary.set_diverged_at_step(done + 1);
  }
  summary.set_steps(done);
  return summary;
}

}  // namespace orrery
