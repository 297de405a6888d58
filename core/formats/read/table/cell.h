// What one cell of a table holds.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_CELL_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_CELL_H_

#include <optional>
#include <string_view>

namespace orrery {

struct Cell {
  enum Kind { kEmpty, kMissing, kText, kNumber, kDate, kClock };

  Kind kind = kEmpty;
  // A number; the seconds since 1970 of a date, read with the day before the
  // month where that is open; or the seconds since midnight. Otherwise NaN.
  double value = 0;
  // A date read with the month first. Either reading is NaN if impossible.
  double month_first = 0;
  // A number's decimal mark, if it has one, and whether that could as well
  // separate thousands, as in 1,234.
  char mark = 0;
  bool mark_in_doubt = false;
  // Whether a date or a time of day names its time zone, and whether a date is
  // only a duration, such as "2 days 13:05:00".
  bool zoned = false;
  bool duration = false;

  bool has_value() const { return kind >= kNumber; }
};

// `text` has no spaces around it.
Cell ParseCell(std::string_view text);

// A date, a date with a time, or a time of day.
std::optional<Cell> ParseDate(std::string_view text);

// The seconds from 1970 to the start of a day, or NaN if there is no such day.
double SecondsAt(double year, double month, double day);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_CELL_H_
