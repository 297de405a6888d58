// Parts of snapshots, which are read from the whole as they are needed.

#ifndef ORRERY_CORE_DATA_SELECT_H_
#define ORRERY_CORE_DATA_SELECT_H_

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"

namespace orrery {

// Every `step`-th of `rows`, which lie within the trajectory.
Trajectory SelectRows(const Trajectory& trajectory, Range rows, Index step = 1);

// The rows of `ranges`, of which there is at least one. Each becomes a
// trajectory, or several if it spans several.
Snapshots SelectRanges(const Snapshots& data, const std::vector<Range>& ranges);

// The rest of `ranges`. Each of `parts` lies within one of them, and both rise.
std::vector<Range> Complement(const std::vector<Range>& ranges,
                              const std::vector<Range>& parts);
// The same without single rows.
std::vector<Range> RangesWithout(const std::vector<Range>& ranges,
                                 const std::vector<Index>& rows);

// A row as users count it, from the end if negative, as an index from 0.
absl::StatusOr<Index> FindRow(const Snapshots& data, Index row);

// The last row in which no value is missing, or else the last. Rows that hold
// only future inputs follow it.
absl::StatusOr<Index> LastWholeRow(const Snapshots& data);

// The last `count` rows up to and including `row`, or fewer if its trajectory
// starts later.
Snapshots RowsEndingAt(const Snapshots& data, Index row, Index count);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_SELECT_H_
