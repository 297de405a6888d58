// Dates in the calendars of the CF conventions. An instant is the seconds since
// 1970-01-01 of its calendar.

#ifndef ORRERY_CORE_DATA_CALENDAR_H_
#define ORRERY_CORE_DATA_CALENDAR_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace orrery {

inline constexpr double kSecondsInADay = 86400;
// The mean of the Gregorian calendar.
inline constexpr double kSecondsInAMonth = 2629746;

enum class CalendarKind {
  kStandard,  // Julian until 1582, and Gregorian since.
  kProlepticGregorian,
  kUtc,  // The same, for dates that were given with a time zone.
  kJulian,
  kNoLeap,
  kAllLeap,
  k360Day,
};

// By any of its names in the CF conventions, in lower case.
std::optional<CalendarKind> ParseCalendar(std::string_view name);
std::string_view ToString(CalendarKind calendar);
// Whether its instants are those of the real world.
inline bool IsReal(CalendarKind calendar) {
  return calendar <= CalendarKind::kUtc;
}

struct Date {
  int64_t year = 1970;
  int month = 1;
  int day = 1;
  double seconds = 0;  // Since midnight.
};

// The days since 1970-01-01. NaN if it is no date.
double DayNumber(CalendarKind calendar, double year, double month, double day);
// Nothing if it is millions of years away, or NaN.
std::optional<Date> DateAt(CalendarKind calendar, double instant);
// The instant at which a month starts, counted from January 1970.
double StartOfMonth(CalendarKind calendar, double months);
// Between instants and such months, with the share of the last. NaN if there is
// no date.
double MonthsAt(CalendarKind calendar, double instant);
double InstantInMonths(CalendarKind calendar, double months);

// "2024-01-31 13:05:00.250" with that many decimals, or only the day if they
// are negative.
std::string FormatInstant(CalendarKind calendar, double instant, int decimals);

// The length of a unit such as "ms" or "days", if it is a known one.
std::optional<double> SecondsIn(std::string_view unit);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_CALENDAR_H_
