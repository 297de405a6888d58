#include "core/formats/interpret/name_times.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/formats/read/table/cell.h"

namespace orrery {
namespace {

// For each path, its numbers as they are written.
using PathNumbers = std::vector<std::vector<std::string>>;

// Empty unless the paths are alike but for their numbers. With `decimal`, those
// may have a fraction and an exponent.
PathNumbers SplitNumbers(const std::vector<std::string>& paths, bool decimal) {
  PathNumbers numbers;
  std::string pattern;
  for (const std::string& path : paths) {
    std::vector<std::string>& own = numbers.emplace_back();
    std::string rest;
    for (size_t at = 0; at < path.size();) {
      if (!absl::ascii_isdigit(path[at])) {
        rest += path[at++];
        continue;
      }
      const size_t start = at;
      const auto take = [&](std::string_view mark) {
        const size_t next = at + mark.size();
        if (path.compare(at, mark.size(), mark) != 0 ||
            !absl::ascii_isdigit(path[next])) {
          return;
        }
        at = std::min(path.size(), path.find_first_not_of("0123456789", next));
      };
      take("");
      for (const char* mark : {".", "e-", "e+", "E-", "E+"}) {
        if (decimal) take(mark);
      }
      own.push_back(path.substr(start, at - start));
      rest += '\0';
    }
    if (numbers.size() == 1) pattern = rest;
    if (rest != pattern) return {};
  }
  return numbers;
}

// From the first to the last place at which the paths' numbers differ.
Range VaryingNumbers(const PathNumbers& numbers) {
  Range varying;
  for (Index i = 0; !numbers.empty() && i < std::ssize(numbers[0]); ++i) {
    if (std::ranges::any_of(numbers, [&](const auto& own) {
          return own[i] != numbers[0][i];
        })) {
      varying = {varying.size() == 0 ? i : varying.begin, i + 1};
    }
  }
  return varying;
}

// "202401", "20240131" or up to "20240131235959" in seconds, or NaN.
double SecondsOfDigits(std::string digits) {
  if (digits.size() == 6) digits += "01";
  if (digits.size() < 8 || digits.size() > 14 || digits.size() % 2 != 0) {
    return NAN;
  }
  digits.resize(14, '0');
  const auto part = [&](size_t at, size_t size) {
    return std::strtod(digits.substr(at, size).c_str(), nullptr);
  };
  if (part(0, 2) < 18 || part(0, 2) > 22 || part(8, 2) > 24 ||
      part(10, 2) > 59 || part(12, 2) > 59) {
    return NAN;
  }
  return SecondsAt(part(0, 4), part(4, 2), part(6, 2)) + 3600 * part(8, 2) +
         60 * part(10, 2) + part(12, 2);
}

bool AreDistinctTimes(std::vector<double> times) {
  if (!std::ranges::all_of(times, [](double t) { return std::isfinite(t); }))
    return false;
  std::ranges::sort(times);
  return std::ranges::adjacent_find(times) == times.end();
}

// A date starts with its year, and goes on in twos: 2024-01-31T06 or 20240131.
std::optional<RowTimes> FindDatesInNames(const PathNumbers& numbers) {
  Range date = VaryingNumbers(numbers);
  if (date.size() == 0) return std::nullopt;
  const std::vector<std::string>& first = numbers[0];
  while (date.begin > 0 && first[date.begin].size() == 2) --date.begin;
  // A time of day may follow a whole date.
  if (date.begin > 0 && first[date.begin - 1].size() == 8) --date.begin;
  RowTimes dates = {
      .unit = "s",
      .calendar = std::string(ToString(CalendarKind::kProlepticGregorian))};
  for (const std::vector<std::string>& own : numbers) {
    std::string digits;
    for (Index i = date.begin; i < date.end; ++i) digits += own[i];
    dates.times.push_back(SecondsOfDigits(std::move(digits)));
  }
  if (!AreDistinctTimes(dates.times)) return std::nullopt;
  return dates;
}

}  // namespace

std::optional<RowTimes> FindTimesInNames(
    const std::vector<std::string>& paths) {
  if (auto dates = FindDatesInNames(SplitNumbers(paths, /*decimal=*/false))) {
    return dates;
  }
  // In "part0.1" and "part0.10", the point is no decimal one.
  for (const bool decimal : {true, false}) {
    const PathNumbers numbers = SplitNumbers(paths, decimal);
    const Range varying = VaryingNumbers(numbers);
    if (varying.size() != 1) continue;
    RowTimes found;
    for (const std::vector<std::string>& own : numbers) {
      found.times.push_back(std::strtod(own[varying.begin].c_str(), nullptr));
    }
    if (AreDistinctTimes(found.times)) return found;
  }
  return std::nullopt;
}

}  // namespace orrery
