// Finds the columns of a table that tell time, count rows or name runs.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_TIME_COLUMNS_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_TIME_COLUMNS_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/calendar.h"
#include "core/formats/read/table/grid.h"

namespace orrery {

// What the user says: a column, or kNoColumn. What is unset is found out.
struct ColumnChoices {
  static constexpr Index kNoColumn = -1;

  std::optional<Index> time;
  std::optional<Index> runs;
};

struct TimeColumns {
  // The candidates that are state, and those that are surely not.
  std::vector<Index> state;
  std::set<Index> columns;
  // The one that gives the times, or -1.
  Index source = -1;
  absl::StatusOr<std::vector<double>> times = std::vector<double>{};
  std::string unit;
  std::optional<CalendarKind> calendar;  // If they are dates.
  // The first row of each run but the first.
  std::vector<Index> run_starts;

  std::vector<std::string> warnings;
  // These two do not apply if the user chooses the state's columns.
  std::vector<std::string> column_warnings;
  absl::Status doubt;
};

// `candidates` are the columns of numbers that may be state, in order.
TimeColumns FindTimeColumns(const TableStructure& table, const Grid& grid,
                            const std::vector<Index>& candidates,
                            const ColumnChoices& choices);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_TIME_COLUMNS_H_
