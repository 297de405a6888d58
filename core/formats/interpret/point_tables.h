// Tables that each hold one snapshot: a row for each point, and a column for
// each coordinate and each quantity.

#ifndef ORRERY_CORE_FORMATS_INTERPRET_POINT_TABLES_H_
#define ORRERY_CORE_FORMATS_INTERPRET_POINT_TABLES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"
#include "core/formats/read/variable.h"

namespace orrery {

// Whether two tables are snapshots over the same points, and not runs. Fails if
// that is in doubt.
absl::StatusOr<bool> AreSnapshotTables(const Contents& a, const Contents& b);

class PointTables {
 public:
  // Fails unless it has the columns and the number of rows of the first.
  absl::Status Add(const Contents& table, const std::string& name);
  bool empty() const { return tables_.empty(); }

  struct Series {
    // A trajectory of one row for each table. A state has the shape
    // (quantities, points), with their coordinates as its mesh, or, on a
    // regular grid, (quantities, ..., y, x).
    Snapshots snapshots;
    RowTimes clock;  // Without times, unless a column holds each table's.
    std::optional<double> missing_value;  // As the first table declares it.
  };
  // The quantities are the `columns` or, if that is empty, those that change.
  absl::StatusOr<Series> Finish(const std::vector<std::string>& columns,
                                std::vector<std::string>& warnings) &&;

 private:
  struct Column {
    std::string changed_in = {};  // The first table to differ from the first.
    bool uniform = true;          // Whether each table has one value in it,
    std::vector<double> values = {};  // and if so, those.
    bool text = false;
  };

  std::string NameOf(Index column) const;
  void DescribeGrid(StateLayout& layout) const;
  void DescribeCloud(StateLayout& layout) const;

  Variable first_;
  std::optional<double> missing_value_;
  Matrix first_values_;  // (points, columns)
  std::vector<Column> columns_;
  std::vector<Trajectory> tables_;  // Each as it is written.
};

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_INTERPRET_POINT_TABLES_H_
