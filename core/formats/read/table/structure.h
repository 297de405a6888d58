// Works out from its first lines how a table is laid out.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_STRUCTURE_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_STRUCTURE_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/layout.h"
#include "core/formats/read/table/records.h"

namespace orrery {

inline constexpr size_t kMaxLineBytes = size_t{64} << 20;

struct TableStructure {
  char separator = ' ';
  Index width = 0;       // The cells in a row.
  Index first_line = 0;  // The line of the first row.
  // One for each column, or none. A name may be empty.
  std::vector<std::string> names;
  std::vector<std::string> units;  // One for each name.
  // The line that they came from, unless it is a comment.
  std::string_view header;
  // Whether a header that does not name every column starts with time.
  bool time_first = false;
  // What the lines above the rows declare.
  std::optional<double> dt;
  std::optional<double> missing_value;
  std::map<std::string, Turn> angles;  // By the columns' names.
  std::vector<std::string> warnings;

  bool IsNamed(Index j) const { return !names.empty() && !names[j].empty(); }
  // "column 'lift'" or "column 3", for messages.
  std::string Describe(Index j) const;
};

absl::StatusOr<TableStructure> FindStructure(std::string_view text);

// Fails if the line is longer than kMaxLineBytes.
absl::Status CheckLength(std::string_view text, Index line);

// Takes the columns' names and units, and any settings, from the lines above
// the first row, comments included. The separator and the width are known by
// then.
absl::Status FindHeader(std::span<const Line> above, std::string_view first_row,
                        TableStructure& table);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_STRUCTURE_H_
