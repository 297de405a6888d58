#include "core/formats/read/time_units.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"

namespace orrery {
namespace {

// "1992-10-8 15:15:42.5 -6:00" in seconds, or NaN.
double ParseEpoch(const std::string& text, CalendarKind calendar) {
  // The year, month, day, hour, minute and second, and what precedes each.
  std::array<double, 6> parts = {NAN, 1, 1, 0, 0, 0};
  constexpr std::array<std::string_view, 6> kBefore = {" ",   "-", "-",
                                                       " T_", ":", ":"};
  const char* at = text.c_str();
  for (size_t i = 0; i < parts.size(); ++i) {
    if (kBefore[i].find(*at) == std::string_view::npos) break;
    const char* start = at + 1;
    while (*start == ' ') ++start;
    if (!absl::ascii_isdigit(*start)) break;
    char* end = nullptr;
    parts[i] = std::strtod(start, &end);
    at = end;
  }
  while (*at == ' ' || absl::ascii_isalpha(*at)) ++at;  // "Z" or "UTC".
  char* end = nullptr;
  double zone = std::strtod(at, &end);
  if (*end == ':') {
    zone += std::copysign(std::strtod(end + 1, &end) / 60, zone);
  } else if (std::abs(zone) >= 100) {
    zone = std::trunc(zone / 100) + std::fmod(zone, 100) / 60;
  }
  if (*end != '\0') return NAN;
  return 86400 * DayNumber(calendar, parts[0], parts[1], parts[2]) +
         3600 * (parts[3] - zone) + 60 * parts[4] + parts[5];
}

// 19500131.5 in days, or 195001 in months.
void CountSpelledDates(bool days, CalendarKind calendar, Variable& times) {
  times.load = [days, calendar, stored = times](
                   int axis, Range range) -> absl::StatusOr<StoredArray> {
    ASSIGN_OR_RETURN(std::vector<double> values, stored.LoadValues());
    for (double& value : values) {
      const double above = std::floor(value / 100);
      const double last = value - 100 * above;
      value = days ? DayNumber(calendar, std::floor(above / 100),
                               std::fmod(above, 100), last)
                   : 12 * (above - 1970) + last - 1;
    }
    return MakeVariable("", std::move(values)).load(axis, range);
  };
  times.type = {};
}

}  // namespace

void SetTimeUnits(const std::string& units, const std::string& calendar,
                  Variable& times) {
  const std::string name =
      calendar.empty() ? "standard" : absl::AsciiStrToLower(calendar);
  const CalendarKind kind =
      ParseCalendar(name).value_or(CalendarKind::kStandard);
  const size_t since = units.find(" since");
  const size_t as = units.find(" as %Y");
  times.unit = Printable(units.substr(0, std::min(since, as)));
  if (since != std::string::npos) {
    const std::string epoch = units.substr(since + 6);
    times.calendar = name;
    times.epoch = ParseEpoch(epoch, kind);
    if (std::isfinite(times.epoch)) return;
    times.epoch = 0;
    times.calendar += epoch;
  } else if (as != std::string::npos && times.shape.size() <= 1) {
    const std::string_view form = std::string_view(units).substr(as + 6);
    if (form.starts_with("%m")) {
      CountSpelledDates(form.starts_with("%m%d"), kind, times);
      times.calendar = name;
    }
    times.unit += 's';
  }
}

}  // namespace orrery
