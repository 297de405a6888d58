// Parts of snapshots, which are read from the whole as they are needed.

#ifndef ORRERY_CORE_DATA_SELECT_H_
#define ORRERY_CORE_DATA_SELECT_H_

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"

namespace orrery {

// Every `step`-th of `rows`, which lie within the trajectory.
Trajectory SelectRows(const Trajectory& trajectory, Range rows, Index step = 1);

// A row as users count it, from the end if negative, as an index from 0.
absl::StatusOr<Index> FindRow(const Snapshots& data, Index row);

// The last `count` rows up to and including `row`, or fewer if its trajectory
// starts later.
Snapshots RowsEndingAt(const Snapshots& data, Index row, Index count);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_SELECT_H_
