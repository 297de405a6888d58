// The steps of a forecast or an ensemble: how many, and which are returned.

#ifndef ORRERY_SERVER_SERVICE_STEPS_H_
#define ORRERY_SERVER_SERVICE_STEPS_H_

#include <algorithm>

#include "core/base/status.h"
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

// Checks the `steps`, `every` and `max_norm` of a request for `members` runs.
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
  if (request.has_max_norm() && !(request.max_norm() > 0)) {
    return InvalidArgument("max_norm (--max-norm) is {}, but must be positive",
                           request.max_norm());
  }
  return Schedule{request.steps() / every, every};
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

#endif  // ORRERY_SERVER_SERVICE_STEPS_H_
