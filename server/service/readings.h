// Between the readings of a request and those of core: which point each column
// reads, and which step each row belongs to.

#ifndef ORRERY_SERVER_SERVICE_READINGS_H_
#define ORRERY_SERVER_SERVICE_READINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "server/service/verbs.h"

namespace orrery {

struct Readings {
  // One trajectory with a row for each step, the values of the `points` in
  // their order, and any inputs.
  Snapshots table;
  std::vector<Index> points;
  std::vector<std::string> warnings = {};
};

// The inline readings of a request that is to have that many `sensors`, as a
// table.
absl::StatusOr<Snapshots> InlineReadings(const v1::EstimateRequest& request,
                                         Index sensors);

// `points` are those asked for, and `usual` those of the call before. Either
// may be empty.
absl::StatusOr<Readings> MatchReadings(const ServedModel& served,
                                       const Snapshots& given,
                                       const std::optional<Snapshots>& inputs,
                                       std::vector<Index> points,
                                       const std::vector<Index>& usual);

// The steps that are missing between the one that is `due` and the first row of
// a trajectory. 0 if either has no time.
absl::StatusOr<Index> StepsMissed(const std::optional<RowClock>& due,
                                  const Trajectory& next);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_READINGS_H_
