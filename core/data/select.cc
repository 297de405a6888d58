#include "core/data/select.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <unordered_map>
#include <utility>

#include "core/base/status.h"
#include "fmt/format.h"

namespace orrery {
namespace {

class RowSelection : public Source {
 public:
  RowSelection(std::shared_ptr<const Source> source, Range rows, Index step)
      : source_(std::move(source)), rows_(rows), step_(step) {}

  Index rows() const override {
    return rows_.size() == 0 ? 0 : (rows_.size() - 1) / step_ + 1;
  }
  Index cols() const override { return source_->cols(); }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    const Index run = step_ == 1 ? rows.size() : 1;
    for (Index i = 0; i < rows.size(); i += run) {
      const Index row = rows_.begin + (rows.begin + i) * step_;
      RETURN_IF_ERROR(
          source_->Read({row, row + run}, cols, out.middleRows(i, run)));
    }
    return absl::OkStatus();
  }

  std::optional<MatrixView> View() const override {
    const std::optional<MatrixView> whole = source_->View();
    if (!whole) return std::nullopt;
    const Index stride = whole->outerStride();
    return MatrixView(whole->data() + rows_.begin * stride, rows(), cols(),
                      Eigen::OuterStride<>(stride * step_));
  }

 private:
  std::shared_ptr<const Source> source_;
  Range rows_;
  Index step_;
};

class ColumnSelection : public Source {
 public:
  // `stretches` of the source's columns are laid side by side.
  ColumnSelection(std::shared_ptr<const Source> source,
                  std::vector<Range> stretches)
      : source_(std::move(source)), stretches_(std::move(stretches)) {
    for (const Range stretch : stretches_) cols_ += stretch.size();
  }

  Index rows() const override { return source_->rows(); }
  Index cols() const override { return cols_; }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    Index place = 0;
    for (const Range stretch : stretches_) {
      const Index begin = std::max(place, cols.begin);
      const Index end = std::min(place + stretch.size(), cols.end);
      const Index shift = stretch.begin - place;
      place += stretch.size();
      if (begin >= end) continue;
      RETURN_IF_ERROR(
          source_->Read(rows, {begin + shift, end + shift},
                        out.middleCols(begin - cols.begin, end - begin)));
    }
    return absl::OkStatus();
  }

 private:
  std::shared_ptr<const Source> source_;
  std::vector<Range> stretches_;
  Index cols_ = 0;
};

absl::StatusOr<std::vector<Index>> FindColumns(
    const StateLayout& layout, const std::vector<std::string>& columns) {
  const Index count = layout.shape.empty() ? 1 : layout.shape[0];
  std::unordered_map<std::string_view, Index> by_name;
  for (Index i = 0; i < std::ssize(layout.names); ++i) {
    by_name.emplace(layout.names[i], i);
  }
  std::vector<Index> found;
  std::vector<bool> taken(count);
  for (const std::string& column : columns) {
    Index index = -1;
    const char* end = column.data() + column.size();
    if (by_name.contains(column)) {
      index = by_name[column];
    } else if (std::from_chars(column.data(), end, index).ptr != end ||
               index < 0 || index >= count) {
      return layout.names.empty()
                 ? InvalidArgument("there is no column '{}', only 0 to {}",
                                   column, count - 1)
                 : InvalidArgument("there is no column '{}', only {}", column,
                                   fmt::join(layout.names, ", "));
    }
    if (taken[index]) {
      return InvalidArgument("the column '{}' is named twice", column);
    }
    taken[index] = true;
    found.push_back(index);
  }
  return found;
}

}  // namespace

Trajectory SelectRows(const Trajectory& trajectory, Range rows, Index step) {
  if (rows.size() <= step) {
    rows.end = std::min(rows.end, rows.begin + 1);
    step = 1;
  }
  return {std::make_shared<RowSelection>(trajectory.source, rows, step),
          trajectory.name,
          trajectory.first_row + rows.begin * trajectory.row_step,
          trajectory.row_step * step};
}

absl::StatusOr<Snapshots> SelectColumns(
    const Snapshots& data, const std::vector<std::string>& columns) {
  const StateLayout& whole = data.layout();
  ASSIGN_OR_RETURN(const std::vector<Index> found, FindColumns(whole, columns));
  if (whole.shape.empty()) return data;

  StateLayout layout = whole;
  layout.shape[0] = std::ssize(found);
  layout.names.clear();
  layout.masked.clear();
  const Index points = whole.points() / whole.shape[0];  // In one column.
  const Index parts = whole.complex ? 2 : 1;
  const auto masked_before = [&](Index point) -> Index {
    return std::ranges::lower_bound(whole.masked, point) - whole.masked.begin();
  };
  std::vector<Range> stretches;
  for (const Index column : found) {
    const Index first = column * points;
    const Range masked = {masked_before(first), masked_before(first + points)};
    for (Index i = masked.begin; i < masked.end; ++i) {
      layout.masked.push_back(whole.masked[i] - first +
                              std::ssize(stretches) * points);
    }
    if (!whole.names.empty()) layout.names.push_back(whole.names[column]);
    stretches.push_back({(first - masked.begin) * parts,
                         (first + points - masked.end) * parts});
  }
  std::vector<Trajectory> trajectories = data.trajectories();
  for (Trajectory& trajectory : trajectories) {
    trajectory.source =
        std::make_shared<ColumnSelection>(trajectory.source, stretches);
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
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
  const auto extent =
      std::ranges::upper_bound(data.extents(), row, {}, &Range::end);
  const Index end = row - extent->begin + 1;
  return *Snapshots::Create(
      data.layout(),
      {SelectRows(data.trajectories()[extent - data.extents().begin()],
                  {std::max<Index>(0, end - count), end})});
}

}  // namespace orrery
