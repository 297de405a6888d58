#include "core/data/calendar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "fmt/format.h"

namespace orrery {
namespace {

// The first name of each is the one that is written.
constexpr std::array<std::pair<std::string_view, CalendarKind>, 11>
    kCalendarNames = {
        {{"standard", CalendarKind::kStandard},
         {"gregorian", CalendarKind::kStandard},
         {"proleptic_gregorian", CalendarKind::kProlepticGregorian},
         {"utc", CalendarKind::kUtc},
         {"tai", CalendarKind::kProlepticGregorian},
         {"julian", CalendarKind::kJulian},
         {"noleap", CalendarKind::kNoLeap},
         {"365_day", CalendarKind::kNoLeap},
         {"all_leap", CalendarKind::kAllLeap},
         {"366_day", CalendarKind::kAllLeap},
         {"360_day", CalendarKind::k360Day}}};

// From some fixed day of the calendar.
double CountDays(CalendarKind calendar, double year, double month, double day) {
  using enum CalendarKind;
  if (calendar == k360Day) return 360 * year + 30 * month + day;
  // Years that start in March have their leap day last.
  const double years = year - (month < 3 ? 1 : 0);
  const double days =
      365 * years + day +
      std::floor((153 * (month < 3 ? month + 9 : month - 3) + 2) / 5);
  if (calendar == kNoLeap) return days;
  if (calendar == kAllLeap) return days + years;
  const double julian = days + std::floor(years / 4);
  if (calendar == kJulian ||
      (calendar == kStandard && 1e4 * year + 100 * month + day < 15821015)) {
    return julian;
  }
  return julian + 2 - std::floor(years / 100) + std::floor(years / 400);
}

}  // namespace

std::optional<CalendarKind> ParseCalendar(std::string_view name) {
  for (const auto& [known, calendar] : kCalendarNames) {
    if (name == known) return calendar;
  }
  return std::nullopt;
}

std::string_view ToString(CalendarKind calendar) {
  return std::ranges::find_if(
             kCalendarNames,
             [&](const auto& entry) { return entry.second == calendar; })
      ->first;
}

double DayNumber(CalendarKind calendar, double year, double month, double day) {
  if (!(std::abs(year) < 1e7 && month >= 1 && month <= 12 && day >= 1 &&
        day < 32)) {
    return NAN;
  }
  return CountDays(calendar, year, month, day) -
         CountDays(calendar, 1970, 1, 1);
}

double StartOfMonth(CalendarKind calendar, double months) {
  const double years = std::floor(months / 12);
  return kSecondsInADay *
         DayNumber(calendar, 1970 + years, months - 12 * years + 1, 1);
}

std::optional<Date> DateAt(CalendarKind calendar, double instant) {
  if (!(std::abs(instant) < 1e14)) return std::nullopt;
  // 400 years hold whole cycles of leap days, so the guess is a month off at
  // most.
  double months = std::floor(4800 * instant / StartOfMonth(calendar, 4800));
  while (StartOfMonth(calendar, months) > instant) --months;
  while (StartOfMonth(calendar, months + 1) <= instant) ++months;
  const double within = instant - StartOfMonth(calendar, months);
  const double days = std::floor(within / kSecondsInADay);
  const double years = std::floor(months / 12);
  Date date = {1970 + static_cast<int64_t>(years),
               1 + static_cast<int>(months - 12 * years),
               1 + static_cast<int>(days), within - days * kSecondsInADay};
  if (calendar == CalendarKind::kStandard && date.year == 1582 &&
      date.month == 10 && date.day > 4) {
    date.day += 10;  // The days that the reform left out.
  }
  return date;
}

double MonthsAt(CalendarKind calendar, double instant) {
  const std::optional<Date> date = DateAt(calendar, instant);
  if (!date) return NAN;
  const auto month =
      static_cast<double>(12 * (date->year - 1970) + date->month - 1);
  const double start = StartOfMonth(calendar, month);
  return month +
         (instant - start) / (StartOfMonth(calendar, month + 1) - start);
}

double InstantInMonths(CalendarKind calendar, double months) {
  const double month = std::floor(months);
  return std::lerp(StartOfMonth(calendar, month),
                   StartOfMonth(calendar, month + 1), months - month);
}

std::string FormatInstant(CalendarKind calendar, double instant, int decimals) {
  // Rounding may carry into the next second, and so into the next day.
  const double ticks = std::pow(10, std::max(0, decimals));
  const double fraction = std::round((instant - std::floor(instant)) * ticks);
  const std::optional<Date> date =
      DateAt(calendar, std::floor(instant) + (fraction == ticks ? 1 : 0));
  if (!date) return "NaT";
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", date->year, date->month, date->day);
  if (decimals < 0) return text;
  const auto seconds = static_cast<int>(date->seconds);
  text += fmt::format(" {:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60,
                      seconds % 60);
  if (decimals == 0) return text;
  return text + fmt::format(".{:0{}.0f}", std::fmod(fraction, ticks), decimals);
}

std::optional<double> SecondsIn(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 24> kUnits = {
      {{"fs", 1e-15},
       {"ps", 1e-12},
       {"ns", 1e-9},
       {"nanosecond", 1e-9},
       {"microsecond", 1e-6},
       {"msec", 1e-3},
       {"us", 1e-6},
       {"µs", 1e-6},
       {"ms", 1e-3},
       {"millisecond", 1e-3},
       {"s", 1},
       {"sec", 1},
       {"second", 1},
       {"min", 60},
       {"minute", 60},
       {"h", 3600},
       {"hr", 3600},
       {"hour", 3600},
       {"d", kSecondsInADay},
       {"day", kSecondsInADay},
       {"week", 7 * kSecondsInADay},
       {"month", kSecondsInAMonth},
       {"yr", 12 * kSecondsInAMonth},
       {"year", 12 * kSecondsInAMonth}}};
  std::string lower(unit);
  for (char& c : lower)
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  if (lower.size() > 3 && lower.ends_with('s')) lower.pop_back();
  for (const auto& [name, seconds] : kUnits) {
    if (lower == name) return seconds;
  }
  return std::nullopt;
}

}  // namespace orrery
