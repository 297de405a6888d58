#include "core/data/select.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/data/stitch.h"

namespace orrery {

Trajectory SelectRows(const Trajectory& trajectory, Range rows, Index step) {
  if (rows.size() <= step) {
    rows.end = std::min(rows.end, rows.begin + 1);
    step = 1;
  }
  return {SliceRows(trajectory.source, rows, step), trajectory.name,
          trajectory.first_row + rows.begin * trajectory.row_step,
          trajectory.row_step * step};
}

absl::StatusOr<Index> FindRow(const Snapshots& data, Index row) {
  if (row < -data.rows() || row >= data.rows()) {
    return InvalidArgument(
        "the row to start from is {}, but the data has rows 0 to {}", row,
        data.rows() - 1);
  }
  return row < 0 ? row + data.rows() : row;
}

Snapshots RowsEndingAt(const Snapshots& data, Index row, Index count) {
  const Index end = row - data.ExtentOf(row).begin + 1;
  return *Snapshots::Create(
      data.layout(), {SelectRows(data.trajectories()[data.TrajectoryOf(row)],
                                 {std::max<Index>(0, end - count), end})});
}

}  // namespace orrery
