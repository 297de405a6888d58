// The cells of a table as numbers, and what each column turned out to hold.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_GRID_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_GRID_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/common/stored_array.h"
#include "core/formats/read/table/cell.h"
#include "core/formats/read/table/structure.h"

namespace orrery {

// A cell to quote in a message.
struct Example {
  Index line = 0;  // 0 if there is none.
  std::string text;
};

struct ColumnTally {
  std::array<Index, Cell::kClock + 1> counts = {};  // By Cell::Kind.
  Example first_text;
  // The texts that start as a number does: "12 kg", "(1.5)".
  Index damaged_numbers = 0;
  // A hash of each row's text, or NaN, as far as the last row with text.
  std::vector<double> labels;
  Index filled_rows = 0;  // Below these, it is empty.
  // As a Cell's, of any of them.
  bool zoned = false;
  bool duration = false;

  // The kind of value that it has most of, else kText, else kEmpty.
  Cell::Kind kind() const;
};

struct Grid {
  StoredArray values;  // (rows, width), with NaN where there is no value.
  std::vector<ColumnTally> columns;
  std::vector<Index> lines;  // (rows)
  // The first column with dates, or -1, and its dates read month first (rows).
  Index date_column = -1;
  std::vector<double> month_first;
  Example doubtful_date;
  std::vector<std::string> warnings;

  Index rows() const { return std::ssize(lines); }
  // Its values in all rows, or in the first few.
  std::vector<double> Column(Index column, Index most = INT64_MAX) const;
};

absl::StatusOr<Grid> ReadGrid(std::string_view text,
                              const TableStructure& table,
                              bool keep_empty_rows = false);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_GRID_H_
