#ifndef ORRERY_CORE_DATA_SNAPSHOTS_H_
#define ORRERY_CORE_DATA_SNAPSHOTS_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/data/layout.h"
#include "core/data/row_clock.h"
#include "core/data/source.h"

namespace orrery {

// Snapshots that follow one another at even steps.
struct Trajectory {
  std::shared_ptr<const Source> source;
  // Where it came from, for messages: row i of `source` is row
  // first_row + i * row_step of the file or data set `name`.
  std::string name = {};
  Index first_row = 0;
  Index row_step = 1;
  // When its own rows were taken, if that is known.
  std::optional<RowClock> clock = {};
  // If the layout lists any: the inputs at each of its rows, and its
  // parameters.
  std::shared_ptr<const Source> inputs = {};
  Vector parameters = {};
};

// The data that algorithms see: M snapshots of N values, as the rows of one or
// more trajectories laid end to end. Cheap to copy, and safe to read from many
// threads.
class Snapshots {
 public:
  // Fails unless there is a snapshot, and every trajectory has layout.size()
  // columns, at least one.
  static absl::StatusOr<Snapshots> Create(StateLayout layout,
                                          std::vector<Trajectory> trajectories);

  // One trajectory in memory; `values` is (M, N) and not empty.
  explicit Snapshots(Matrix values, std::optional<double> dt = std::nullopt);

  Index rows() const { return extents_.back().end; }
  Index cols() const { return layout_.size(); }
  const StateLayout& layout() const { return layout_; }
  const std::vector<Trajectory>& trajectories() const { return trajectories_; }
  // The rows of each trajectory. No pair or window may span two.
  const std::vector<Range>& extents() const { return extents_; }
  size_t TrajectoryOf(Index row) const;
  Range ExtentOf(Index row) const { return extents_[TrajectoryOf(row)]; }
  Range Longest() const;
  // The clock of that row and those after it, if its trajectory has one.
  std::optional<RowClock> ClockFrom(Index row) const;

  // A block, in place where the source allows it and otherwise in `buffer`.
  // The view is valid until `buffer` changes.
  absl::StatusOr<MatrixView> Read(Range rows, Range cols, Matrix& buffer) const;
  // A copy of whole rows: (rows.size(), N).
  absl::StatusOr<Matrix> Read(Range rows) const;
  // A copy of the listed rows: (rows.size(), cols.size()). Rising order is
  // the fastest.
  absl::StatusOr<Matrix> Gather(std::span<const Index> rows, Range cols) const;

  // The same snapshots with column j multiplied by factors[j], as they are
  // read.
  Snapshots Scaled(Vector factors) const;

  // Names the row and column of the first NaN or infinity, if there is one.
  absl::Status CheckFinite(Range rows) const;

  // Fails, naming it, if a file that these rows lie in has changed since it was
  // opened. Reading does not check, so whoever makes a result from them does so
  // before handing it on, and before any other error, which the change may have
  // caused. Passes check for themselves.
  absl::Status CheckUnchanged(RowList rows) const;
  absl::Status CheckUnchanged() const {
    return CheckUnchanged(Range{0, rows()});
  }

  // "row 17 of wake.npy", counting as the file does, from 0.
  std::string DescribeRow(Index row) const;

 private:
  Snapshots(StateLayout layout, std::vector<Trajectory> trajectories);

  absl::Status Copy(Range rows, Range cols, MatrixRef out) const;

  StateLayout layout_;
  std::vector<Trajectory> trajectories_;
  std::vector<Range> extents_;
};

// The error for a NaN or an infinity at the place described.
absl::Status NotFinite(const std::string& row, const std::string& column,
                       double value);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_SNAPSHOTS_H_
