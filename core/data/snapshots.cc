#include "core/data/snapshots.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/pages.h"
#include "core/base/status.h"

namespace orrery {
namespace {

class ScaledSource : public Source {
 public:
  ScaledSource(std::shared_ptr<const Source> source,
               std::shared_ptr<const Vector> factors)
      : source_(std::move(source)), factors_(std::move(factors)) {}

  Index rows() const override { return source_->rows(); }
  Index cols() const override { return source_->cols(); }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    RETURN_IF_ERROR(source_->Read(rows, cols, out));
    out.array().rowwise() *= factors_->segment(cols.begin, cols.size()).array();
    return absl::OkStatus();
  }

  Placement placement() const override {
    Placement placement = source_->placement();
    if (placement.factors != nullptr) placement.team = nullptr;
    placement.factors = factors_.get();
    return placement;
  }

  const Origin* origin() const override { return source_->origin(); }

 private:
  std::shared_ptr<const Source> source_;
  std::shared_ptr<const Vector> factors_;  // (N)
};

// The error, with the name of its file in it.
absl::Status Naming(const std::string& name, const absl::Status& error) {
  const std::string message(error.message());
  if (message.find(name) != std::string::npos) return error;
  return Error(error.code(), "{}: {}", name, message);
}

}  // namespace

absl::StatusOr<Snapshots> Snapshots::Create(
    StateLayout layout, std::vector<Trajectory> trajectories) {
  if (trajectories.empty()) return InvalidArgument("there are no snapshots");
  for (const Trajectory& trajectory : trajectories) {
    const std::string name =
        trajectory.name.empty() ? "the data" : trajectory.name;
    if (trajectory.source->rows() == 0) {
      return InvalidArgument("{} has no snapshots", name);
    }
    if (layout.size() <= 0) {
      return InvalidArgument("the snapshots of {} have no values", name);
    }
    if (trajectory.source->cols() != layout.size()) {
      return InvalidArgument("{} has {} values in a snapshot, but needs {}",
                             name, trajectory.source->cols(), layout.size());
    }
  }
  return Snapshots(std::move(layout), std::move(trajectories));
}

Snapshots::Snapshots(StateLayout layout, std::vector<Trajectory> trajectories)
    : layout_(std::move(layout)), trajectories_(std::move(trajectories)) {
  Index begin = 0;
  for (const Trajectory& trajectory : trajectories_) {
    extents_.push_back({begin, begin + trajectory.source->rows()});
    begin = extents_.back().end;
  }
}

Snapshots::Snapshots(Matrix values, std::optional<double> dt)
    : extents_{{0, values.rows()}} {
  layout_.shape = {values.cols()};
  layout_.dt = dt;
  trajectories_.push_back({MakeSource(std::move(values))});
}

size_t Snapshots::TrajectoryOf(Index row) const {
  return std::ranges::upper_bound(extents_, row, {}, &Range::end) -
         extents_.begin();
}

Range Snapshots::Longest() const {
  return std::ranges::max(extents_, {}, &Range::size);
}

std::optional<RowClock> Snapshots::ClockFrom(Index row) const {
  const size_t t = TrajectoryOf(row);
  const std::optional<RowClock>& clock = trajectories_[t].clock;
  if (!clock) return std::nullopt;
  return clock->From(row - extents_[t].begin);
}

absl::Status Snapshots::Copy(Range rows, Range cols, MatrixRef out) const {
  for (Index row = rows.begin; row < rows.end;) {
    const size_t t = TrajectoryOf(row);
    const Index end = std::min(rows.end, extents_[t].end);
    const absl::Status read = trajectories_[t].source->Read(
        {row - extents_[t].begin, end - extents_[t].begin}, cols,
        out.middleRows(row - rows.begin, end - row));
    if (!read.ok()) return Naming(trajectories_[t].name, read);
    row = end;
  }
  return absl::OkStatus();
}

absl::StatusOr<MatrixView> Snapshots::Read(Range rows, Range cols,
                                           Matrix& buffer) const {
  const size_t t = TrajectoryOf(rows.begin);
  if (rows.size() > 0 && rows.end <= extents_[t].end) {
    if (const auto view = trajectories_[t].source->View()) {
      const Index stride = view->outerStride();
      return MatrixView(
          view->data() + (rows.begin - extents_[t].begin) * stride + cols.begin,
          rows.size(), cols.size(), Eigen::OuterStride<>(stride));
    }
  }
  buffer.resize(rows.size(), cols.size());
  RETURN_IF_ERROR(Copy(rows, cols, buffer));
  return MatrixView(buffer.data(), rows.size(), cols.size(),
                    Eigen::OuterStride<>(cols.size()));
}

absl::StatusOr<Matrix> Snapshots::Read(Range rows) const {
  Matrix out = LargeMatrix<double>(rows.size(), cols());
  RETURN_IF_ERROR(Copy(rows, {0, cols()}, out));
  return out;
}

absl::StatusOr<Matrix> Snapshots::Gather(std::span<const Index> rows,
                                         Range cols) const {
  Matrix out(std::ssize(rows), cols.size());
  for (Index i = 0; i < out.rows();) {
    Index run = 1;
    while (i + run < out.rows() && rows[i + run] == rows[i] + run) ++run;
    RETURN_IF_ERROR(
        Copy({rows[i], rows[i] + run}, cols, out.middleRows(i, run)));
    i += run;
  }
  return out;
}

Snapshots Snapshots::Scaled(Vector factors) const {
  const auto shared = std::make_shared<const Vector>(std::move(factors));
  Snapshots scaled = *this;
  for (Trajectory& trajectory : scaled.trajectories_) {
    trajectory.source =
        std::make_shared<ScaledSource>(trajectory.source, shared);
  }
  return scaled;
}

absl::Status Snapshots::CheckFinite(Range rows) const {
  const Index step = std::max<Index>(1, (1 << 18) / cols());
  Matrix buffer;
  for (Index begin = rows.begin; begin < rows.end; begin += step) {
    ASSIGN_OR_RETURN(
        const MatrixView block,
        Read({begin, std::min(rows.end, begin + step)}, {0, cols()}, buffer));
    if (std::isfinite(block.sum())) continue;
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < block.cols(); ++j) {
        if (std::isfinite(block(i, j))) continue;
        return NotFinite(DescribeRow(begin + i), layout_.DescribeValue(j),
                         block(i, j));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Snapshots::CheckUnchanged(RowList rows) const {
  const Origin* checked = nullptr;
  for (Index i = 0; i < rows.size();) {
    const size_t t = TrajectoryOf(rows[i]);
    const Origin* origin = trajectories_[t].source->origin();
    if (origin != nullptr && origin != std::exchange(checked, origin)) {
      if (const absl::Status fault = origin->CheckUnchanged(); !fault.ok()) {
        return Error(fault.code(), "{}: {}", trajectories_[t].name,
                     std::string(fault.message()));
      }
    }
    if (extents_.size() == 1) break;
    const auto [begin, end] = extents_[t];
    if (rows.is_range()) i += end - rows[i];
    while (i < rows.size() && rows[i] >= begin && rows[i] < end) ++i;
  }
  return absl::OkStatus();
}

absl::Status NotFinite(const std::string& row, const std::string& column,
                       double value) {
  return InvalidArgument(
      "{}, {} is {}: every value must be finite. Mend it, {}or leave the row "
      "out with `rows`",
      row, column, std::isnan(value) ? "NaN or missing" : "infinite",
      std::isnan(value) ? "pass `missing=interpolate`, " : "");
}

std::string Snapshots::DescribeRow(Index row) const {
  const size_t t = TrajectoryOf(row);
  const Trajectory& trajectory = trajectories_[t];
  const Index own =
      trajectory.first_row + (row - extents_[t].begin) * trajectory.row_step;
  if (!trajectory.name.empty()) {
    return fmt::format("row {} of {}", own, trajectory.name);
  }
  return trajectories_.size() == 1
             ? fmt::format("row {}", own)
             : fmt::format("row {} of trajectory {}", own, t);
}

}  // namespace orrery
