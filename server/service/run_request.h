// The fields that ForecastRequest and PropagateRequest share, read once for
// both: where a run starts, how it runs, and which of its steps are returned.

#ifndef ORRERY_SERVER_SERVICE_RUN_REQUEST_H_
#define ORRERY_SERVER_SERVICE_RUN_REQUEST_H_

#include <algorithm>

#include "core/base/status.h"
#include "core/data/select.h"
#include "core/formats/conform.h"
#include "proto/convert/convert.h"
#include "server/service/limits.h"
#include "server/service/models.h"
#include "server/service/states.h"

namespace orrery {

// The most steps between two chances to notice that the caller has left.
inline constexpr Index kMostStepsAtOnce = 100'000;

struct Schedule {
  Index rows = 0;
  Index every = 1;

  Index BlockRows(const StateLayout& layout) const {
    return std::min(orrery::BlockRows(layout), kMostStepsAtOnce / every);
  }
};

// Checks the `steps` and `every` of a request for `members` runs.
template <typename Request>
absl::StatusOr<Schedule> ReadSchedule(const ServedModel& served,
                                      const Request& request, Index members,
                                      const Limits& limits) {
  if (served.model->history() == 0) {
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
  RunOptions options = {request.output(), request.seed()};
  if (request.has_max_norm()) options.max_norm = request.max_norm();
  if (request.has_parameter()) options.parameter = request.parameter();
  if (!(options.max_norm.value_or(1) > 0)) {
    return InvalidArgument("max_norm (--max-norm) is {}, but must be positive",
                           request.max_norm());
  }
  if (options.parameter && !served.model->parametric()) {
    return InvalidArgument(
        "parameter (--parameter) is {}, but {} has none: it is for a cnm that "
        "was fitted with --parameters",
        *options.parameter, served.name);
  }
  return options;
}

// The request's `row` and those before it that the model reads, all finite.
template <typename Request>
absl::StatusOr<Snapshots> ReadStart(const ServedModel& served,
                                    const Snapshots& data,
                                    const Request& request) {
  ASSIGN_OR_RETURN(const Index row,
                   FindRow(data, request.has_row() ? request.row() : -1));
  Snapshots history = RowsEndingAt(data, row, served.model->history());
  if (history.rows() > 1) {
    RETURN_IF_ERROR(CheckSameStep(history, served));
  }
  RETURN_IF_ERROR(history.CheckFinite({0, history.rows()}));
  return history;
}

// The times of some rows of a result, the first of which comes `dt` after the
// start.
inline v1::Tensor TimesOf(Range rows, double dt) {
  Vector times(rows.size());
  for (Index i = 0; i < rows.size(); ++i)
    times[i] = static_cast<double>(rows.begin + i + 1) * dt;
  return ToProto(ToArray(times));
}

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_RUN_REQUEST_H_
