#include "core/formats/read/table/calendar.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <map>

#include "core/formats/common/names.h"
#include "core/formats/common/timeline.h"

namespace orrery {
namespace {

enum Part { kYear, kMonth, kDay, kHour, kMinute, kSecond, kParts };

// The column of each part, or -1. Without a month, a day is that of the year.
using PartColumns = std::array<Index, kParts>;
constexpr PartColumns kNoParts = {-1, -1, -1, -1, -1, -1};

bool HoldsPart(const Grid& grid, Index j, int part) {
  constexpr std::array<double, kParts> kHighest = {9999, 12, 366, 24, 59, 61};
  if (j >= std::ssize(grid.columns) || grid.columns[j].kind() != Cell::kNumber)
    return false;
  const double lowest = part == kMonth || part == kDay ? 1 : 0;
  return std::ranges::none_of(grid.Column(j), [&](double value) {
    return value < lowest || value > kHighest[part] ||
           (part != kSecond && value > std::floor(value));
  });
}

Calendar Assemble(const Grid& grid, const PartColumns& parts) {
  // 2001 stands in for a year that is not given, or 2000 for its leap day.
  constexpr std::array<double, kParts> kAbsent = {2001, 1, 1, 0, 0, 0};
  Calendar calendar;
  calendar.has_hours = parts[kHour] >= 0;
  std::array<std::vector<double>, kParts> values;
  for (int part = kYear; part < kParts; ++part) {
    if (parts[part] < 0) {
      values[part].assign(grid.rows(), kAbsent[part]);
      continue;
    }
    values[part] = grid.Column(parts[part]);
    calendar.columns.push_back(parts[part]);
    calendar.has_days = calendar.has_days || part <= kDay;
  }
  auto& [year, month, day, hour, minute, second] = values;
  for (Index i = 0; i < grid.rows() && parts[kYear] < 0; ++i) {
    if (month[i] != 2 || day[i] != 29) continue;
    std::ranges::fill(year, 2000);
    break;
  }
  double century = !(year[0] < 100) ? 0 : year[0] < 50 ? 2000 : 1900;
  for (Index i = 0; i < grid.rows(); ++i) {
    if (i > 0 && year[i - 1] == 99 && year[i] == 0) century += 100;
    const double midnight =
        !calendar.has_days ? 0
        : parts[kMonth] < 0
            ? SecondsAt(century + year[i], 1, 1) + 86400 * (day[i] - 1)
            : SecondsAt(century + year[i], month[i], day[i]);
    calendar.times.push_back(midnight + 3600 * hour[i] + 60 * minute[i] +
                             second[i]);
  }
  return calendar;
}

// Whether clocks may change at that local time.
bool IsChangeNight(double time) {
  if (!(time > 0 && time < 1e10)) return false;
  const auto day = std::chrono::sys_days(
      std::chrono::days(static_cast<int>(std::floor(time / 86400))));
  const unsigned month{std::chrono::year_month_day(day).month()};
  return std::chrono::weekday(day) == std::chrono::Sunday &&
         std::fmod(time, 86400) < 5 * 3600 &&
         (month == 3 || month == 4 || (month >= 9 && month <= 11));
}

}  // namespace

Calendar FindNamedCalendar(const std::vector<std::string>& names,
                           const Grid& grid, bool from_hour) {
  static const std::map<std::string, Part> kNames = {
      {"year", kYear},     {"yr", kYear},     {"yy", kYear},
      {"yyyy", kYear},     {"month", kMonth}, {"mon", kMonth},
      {"mo", kMonth},      {"mm", kMonth},    {"day", kDay},
      {"dy", kDay},        {"dd", kDay},      {"doy", kDay},
      {"hour", kHour},     {"hr", kHour},     {"hh", kHour},
      {"minute", kMinute}, {"min", kMinute},  {"mn", kMinute},
      {"second", kSecond}, {"sec", kSecond},  {"ss", kSecond}};
  PartColumns parts = kNoParts;
  for (Index j = 0; j < std::ssize(names); ++j) {
    const std::string name = PlainName(names[j]);
    if (!kNames.contains(name)) continue;
    Part part = kNames.at(name);
    if (name == "mm" && parts[kHour] >= 0) part = kMinute;
    if (name == "mn" && parts[kHour] < 0) part = kMonth;
    if (from_hour && part < kHour) continue;
    if (parts[part] < 0 && HoldsPart(grid, j, part)) parts[part] = j;
  }
  // A part counts only below the next coarser one: "min" may be a minimum.
  bool started = false;
  for (int part = kYear; part < kParts; ++part) {
    if (started && parts[part - 1] < 0 && part != kDay) parts[part] = -1;
    started = started || parts[part] >= 0;
  }
  if (!started || (from_hour && parts[kHour] < 0)) return {};
  return Assemble(grid, parts);
}

Calendar FindSpelledCalendar(const Grid& grid, Index first) {
  if (!HoldsPart(grid, first, kYear)) return {};
  const auto [earliest, latest] = std::ranges::minmax(grid.Column(first));
  if (!(earliest >= 1000 && latest <= 2500)) return {};
  PartColumns parts = kNoParts;
  parts[kYear] = first;
  Index j = first + 1;
  for (int part = kMonth; part < kParts; ++part) {
    if (!HoldsPart(grid, j, part)) {
      if (part == kMonth) continue;
      break;
    }
    parts[part] = j++;
    // The year of yearly rows is followed by state, however small its numbers.
    Calendar calendar = Assemble(grid, parts);
    if (2 * (latest - earliest) < static_cast<double>(grid.rows()) &&
        RisesEvenly(calendar.times)) {
      return calendar;
    }
  }
  return {};
}

std::optional<std::vector<double>> ReadCompactDates(
    std::vector<double> values) {
  for (double& value : values) {
    if (!(value >= 1e5 && value < 1e14) || value != std::floor(value)) {
      return std::nullopt;
    }
    const std::string digits = std::to_string(static_cast<int64_t>(value));
    const auto part = [&](size_t at, size_t size, int absent) {
      return at < digits.size() ? std::stoi(digits.substr(at, size)) : absent;
    };
    const int year = part(0, 4, 0);
    value = SecondsAt(year, part(4, 2, 1), part(6, 2, 1)) +
            3600 * part(8, 2, 0) + 60 * part(10, 2, 0) + part(12, 2, 0);
    // Unix times of today start with 17.
    const int earliest = digits.size() == 10 ? 1900 : 1600;
    if (digits.size() % 2 == 1 || std::isnan(value) || year < earliest ||
        year > 2500 || part(8, 2, 0) > 24 || part(10, 2, 0) > 59 ||
        part(12, 2, 0) > 59) {
      return std::nullopt;
    }
  }
  return values;
}

std::optional<Index> UndoDaylightSaving(std::vector<double>& times) {
  if (std::ranges::adjacent_find(times, std::greater_equal<>()) == times.end())
    return std::nullopt;
  std::vector<double> even = times;
  std::optional<Index> back;
  double shift = 0;
  for (Index i = 2; i < std::ssize(times); ++i) {
    const double step = even[i - 1] - even[i - 2];
    const double jump = times[i] - times[i - 1] - step;
    if (std::abs(jump) == 3600 && step > 0 && step <= 3600 &&
        IsChangeNight(times[i])) {
      shift -= jump;
      if (jump < 0 && !back) back = i;
    }
    even[i] += shift;
  }
  if (!back) return std::nullopt;
  // The last rows keep their times, since results go on from them.
  for (double& time : even) time -= shift;
  times = std::move(even);
  return back;
}

}  // namespace orrery
