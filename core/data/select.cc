#include "core/data/select.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/data/stitch.h"

namespace orrery {

Trajectory SelectRows(const Trajectory& trajectory, Range rows, Index step) {
  std::optional<RowClock> clock = trajectory.clock;
  if (clock) clock = clock->From(rows.begin, step);
  if (rows.size() <= step) {
    rows.end = std::min(rows.end, rows.begin + 1);
    step = 1;
  }
  return {
      SliceRows(trajectory.source, rows, step),
      trajectory.name,
      trajectory.first_row + rows.begin * trajectory.row_step,
      trajectory.row_step * step,
      std::move(clock),
      trajectory.inputs ? SliceRows(trajectory.inputs, rows, step) : nullptr,
      trajectory.parameters};
}

Snapshots SelectRanges(const Snapshots& data,
                       const std::vector<Range>& ranges) {
  std::vector<Trajectory> pieces;
  for (Range rest : ranges) {
    for (size_t t = data.TrajectoryOf(rest.begin); rest.size() > 0; ++t) {
      const Range extent = data.extents()[t];
      const Index end = std::min(rest.end, extent.end);
      pieces.push_back(
          SelectRows(data.trajectories()[t],
                     {rest.begin - extent.begin, end - extent.begin}));
      rest.begin = end;
    }
  }
  return *Snapshots::Create(data.layout(), std::move(pieces));
}

std::vector<Range> RangesWithout(const std::vector<Range>& ranges,
                                 const std::vector<Index>& rows) {
  std::vector<Range> parts(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) parts[i] = {rows[i], rows[i] + 1};
  return Complement(ranges, parts);
}

std::vector<Range> Complement(const std::vector<Range>& ranges,
                              const std::vector<Range>& parts) {
  std::vector<Range> rest;
  auto part = parts.begin();
  for (Range left : ranges) {
    for (; part != parts.end() && part->begin < left.end; ++part) {
      if (part->begin > left.begin) rest.push_back({left.begin, part->begin});
      left.begin = part->end;
    }
    if (left.size() > 0) rest.push_back(left);
  }
  return rest;
}

absl::StatusOr<Index> FindRow(const Snapshots& data, Index row) {
  if (row < -data.rows() || row >= data.rows()) {
    return InvalidArgument(
        "the row to start from is {}, but the data has rows 0 to {}", row,
        data.rows() - 1);
  }
  return row < 0 ? row + data.rows() : row;
}

absl::StatusOr<Index> LastWholeRow(const Snapshots& data) {
  Matrix buffer;
  for (Index row = data.rows() - 1; row >= 0; --row) {
    ASSIGN_OR_RETURN(const MatrixView values,
                     data.Read({row, row + 1}, {0, data.cols()}, buffer));
    if (!values.hasNaN()) return row;
  }
  return data.rows() - 1;
}

Snapshots RowsEndingAt(const Snapshots& data, Index row, Index count) {
  const Index first = std::max(data.ExtentOf(row).begin, row + 1 - count);
  return SelectRanges(data, {{first, row + 1}});
}

}  // namespace orrery
