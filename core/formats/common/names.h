// What the names of columns, variables and units say.

#ifndef ORRERY_CORE_FORMATS_COMMON_NAMES_H_
#define ORRERY_CORE_FORMATS_COMMON_NAMES_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/matrix.h"
#include "core/data/calendar.h"

namespace orrery {

// In lower case, with words joined by single spaces and without a unit in
// brackets: "Flow_Time [s]" is "flow time".
std::string PlainName(std::string_view name);

// A name that starts so is written after an apostrophe, to stay text in a
// spreadsheet.
inline constexpr std::string_view kFormulaStarts = "=+-@\t\r";

// How surely a name means time.
enum class TimeName {
  kNo,
  kIfEven,    // "T", which is more often a temperature.
  kIfRising,  // "t", "t_eval", "year", "time step".
  kYes,       // "Time (s)", "date".
};
TimeName ClassifyTimeName(std::string_view name);

// Whether values under that name are times.
bool AreTimes(TimeName name, std::span<const double> values);

// Whether it could name a place: "x", "Y [mm]", "Points:0", "lat".
bool IsCoordinateName(std::string_view name);

// The unit of time in "Time [ms]" or "t_s", or nothing.
std::string TimeUnitIn(std::string_view name);

// Finds names as they are written or, failing that, in another letter case.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names);

  // Empty if no name matches, or several do.
  std::optional<Index> Find(const std::string& name) const;

 private:
  std::map<std::string, std::optional<Index>> exact_;
  std::map<std::string, std::optional<Index>> folded_;
};

// "a, b, c" for a message, cut short if there are many.
std::string ListNames(const std::vector<std::string>& names);

// Text from a file as it may be shown: valid UTF-8 without control characters,
// and at most `limit` characters.
std::string Printable(std::string_view text, int limit = 60);

// For an attribute in double quotes. Control characters become spaces.
std::string XmlText(std::string_view text);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_COMMON_NAMES_H_
