#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/formats/read/table/cell.h"

namespace orrery {
namespace {

// Takes the parts of a date off the front of a text.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  struct Digits {
    int value = 0;
    size_t count = 0;  // 0 if there were none.
  };

  bool done() const { return rest_.empty(); }

  Digits TakeDigits(size_t most = 4) {
    Digits digits;
    while (digits.count < most && !done() && absl::ascii_isdigit(rest_[0])) {
      digits = {10 * digits.value + (rest_[0] - '0'), digits.count + 1};
      rest_.remove_prefix(1);
    }
    return digits;
  }

  // Takes one of the characters and returns it, or else returns 0.
  char TakeOneOf(std::string_view characters) {
    if (done() || characters.find(rest_[0]) == std::string_view::npos) return 0;
    const char taken = rest_[0];
    rest_.remove_prefix(1);
    return taken;
  }

  bool TakeWord(std::string_view word) {
    if (!absl::StartsWithIgnoreCase({rest_.data(), rest_.size()},
                                    {word.data(), word.size()})) {
      return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  // An English month's number, from its name or its first three letters, or 0.
  int TakeMonth() {
    constexpr std::array<std::string_view, 12> kMonths = {
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    if (done() || !absl::ascii_isalpha(rest_[0])) return 0;
    for (int i = 0; i < 12; ++i) {
      if (TakeWord(kMonths[i]) || TakeWord(kMonths[i].substr(0, 3)))
        return i + 1;
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

// The seconds by which a zone such as "Z", "+02:00" or "CEST" is ahead of UTC.
std::optional<double> TakeZone(Scanner& scanner) {
  constexpr std::array<std::pair<std::string_view, int>, 21> kZones = {
      {{"z", 0},    {"utc", 0},   {"gmt", 0},   {"wet", 0},  {"west", 1},
       {"bst", 1},  {"cet", 1},   {"cest", 2},  {"eet", 2},  {"eest", 3},
       {"jst", 9},  {"aest", 10}, {"aedt", 11}, {"est", -5}, {"edt", -4},
       {"cst", -6}, {"cdt", -5},  {"mst", -7},  {"mdt", -6}, {"pst", -8},
       {"pdt", -7}}};
  if (scanner.done()) return std::nullopt;
  scanner.TakeOneOf(" ");
  double ahead = 0;
  for (const auto& [name, hours] : kZones) {
    if (scanner.TakeWord(name)) ahead = 3600.0 * hours;
  }
  if (const char sign = scanner.TakeOneOf("+-")) {
    int offset = 3600 * scanner.TakeDigits(2).value;
    scanner.TakeOneOf(":");
    offset += 60 * scanner.TakeDigits(2).value;
    ahead += sign == '+' ? offset : -offset;
  }
  return ahead;
}

// "13:05", "1:05:07.25 PM" or "13:05:07+02:00", as seconds after midnight UTC.
std::optional<Cell> ParseClock(Scanner scanner) {
  auto hours = scanner.TakeDigits();
  if (hours.count == 0 || scanner.TakeOneOf(":") == 0) return std::nullopt;
  const auto minutes = scanner.TakeDigits(2);
  if (minutes.count != 2 || minutes.value > 59) return std::nullopt;
  double seconds = 0;
  if (scanner.TakeOneOf(":") != 0) {
    seconds = scanner.TakeDigits(2).value;
    if (scanner.TakeOneOf(".,") != 0) {
      const auto fraction = scanner.TakeDigits(9);
      seconds += fraction.value / std::pow(10, fraction.count);
    }
  } else if (scanner.TakeOneOf(".") != 0) {  // Minutes and seconds: 05:07.2.
    const auto fraction = scanner.TakeDigits(9);
    if (!scanner.done()) return std::nullopt;
    return Cell{Cell::kClock,
                60.0 * hours.value + minutes.value +
                    fraction.value / std::pow(10, fraction.count)};
  }
  scanner.TakeOneOf(" ");
  if (scanner.TakeWord("am")) hours.value %= 12;
  if (scanner.TakeWord("pm")) hours.value = hours.value % 12 + 12;
  const std::optional<double> zone = TakeZone(scanner);
  if (!scanner.done()) return std::nullopt;
  seconds += 3600.0 * hours.value + 60.0 * minutes.value - zone.value_or(0);
  return Cell{
      .kind = Cell::kClock, .value = seconds, .zoned = zone.has_value()};
}

Cell OnDay(Cell day, const Cell& clock) {
  day.value += clock.value;
  day.month_first += clock.value;
  day.zoned = clock.zoned;
  return day;
}

// The day at the front of the text, in both readings.
std::optional<Cell> ParseDay(Scanner& scanner) {
  std::array<Scanner::Digits, 3> parts;
  int named = -1;  // Which part is a month's name.
  char separator = 0;
  int count = 0;
  while (count < 3) {
    const int month = named < 0 ? scanner.TakeMonth() : 0;
    if (month > 0) named = count;
    parts[count] = month > 0 ? Scanner::Digits{month, 2} : scanner.TakeDigits();
    if (parts[count].count == 0) return std::nullopt;
    if (++count == 3 || scanner.done()) break;
    const char next = scanner.TakeOneOf("-/., ");
    if (next == 0) return std::nullopt;
    if (next == ',' || next == '.') scanner.TakeOneOf(" ");
    if (named < 0 && count == 2 && next != separator) return std::nullopt;
    separator = next;
  }
  if (named < 0 && (separator == ' ' || separator == ',')) return std::nullopt;
  const auto [a, b, c] = parts;
  const auto certain = [](double day) { return Cell{Cell::kDate, day, day}; };
  if (count == 2 && a.count == 4 && b.count == 2 && separator != '.') {
    return certain(SecondsAt(a.value, b.value, 1));
  }
  if (count == 2 && b.count == 4 && separator != '.') {
    return certain(SecondsAt(b.value, a.value, 1));
  }
  if (count < 3 || b.count > 2) return std::nullopt;
  if (a.count == 4) return certain(SecondsAt(a.value, b.value, c.value));
  if (c.count != 2 && c.count != 4) return std::nullopt;
  const int year = c.value + (c.count == 4 ? 0 : c.value < 69 ? 2000 : 1900);
  const Cell both = {Cell::kDate, SecondsAt(year, b.value, a.value),
                     SecondsAt(year, a.value, b.value)};
  if (named == 0) return certain(both.month_first);
  return named == 1 || separator == '.' ? certain(both.value) : both;
}

// "20240131T130500Z", or a duration such as "2 days 13:05:00", as seconds.
std::optional<Cell> ParseCountedTime(Scanner scanner) {
  const auto [first, count] = scanner.TakeDigits(8);
  if (count > 0 && (scanner.TakeWord(" days") || scanner.TakeWord(" day"))) {
    scanner.TakeOneOf(",");
    scanner.TakeOneOf(" ");
    const auto clock = scanner.done() ? Cell() : ParseClock(scanner);
    if (!clock) return std::nullopt;
    Cell days = {Cell::kDate, 86400.0 * first, 86400.0 * first};
    days.duration = true;
    return OnDay(days, *clock);
  }
  if (count != 8 || scanner.TakeOneOf("T_") == 0) return std::nullopt;
  const int year = first / 10000;
  double time = SecondsAt(year, first / 100 % 100, first % 100);
  if (std::isnan(time)) return std::nullopt;
  if (const auto clock = ParseClock(scanner))
    return OnDay({Cell::kDate, time, time}, *clock);
  for (const int seconds : {3600, 60, 1}) {
    const auto part = scanner.TakeDigits(2);
    if (part.count != 2 && seconds > 1) return std::nullopt;
    time += seconds * part.value;
  }
  if (scanner.TakeOneOf(".") != 0) {
    const auto fraction = scanner.TakeDigits(9);
    time += fraction.value / std::pow(10, fraction.count);
  }
  const std::optional<double> zone = TakeZone(scanner);
  if (!scanner.done()) return std::nullopt;
  return OnDay({Cell::kDate, time, time},
               {.value = -zone.value_or(0), .zoned = zone.has_value()});
}

}  // namespace

double SecondsAt(double year, double month, double day) {
  if (!(year >= 0 && year < 1e4 && month >= 1 && month < 13 && day >= 1 &&
        day < 32)) {
    return NAN;
  }
  const auto date = std::chrono::year(static_cast<int>(year)) /
                    static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) return NAN;
  return 86400 * static_cast<double>(
                     std::chrono::sys_days(date).time_since_epoch().count());
}

std::optional<Cell> ParseDate(std::string_view text) {
  Scanner scanner(text);
  if (const auto clock = ParseClock(scanner)) return clock;
  if (const auto time = ParseCountedTime(scanner)) return time;
  std::optional<Cell> date = ParseDay(scanner);
  if (!date || (std::isnan(date->value) && std::isnan(date->month_first))) {
    return std::nullopt;
  }
  if (scanner.done()) return date;
  if (scanner.TakeOneOf("Tt _,") == 0) return std::nullopt;
  scanner.TakeOneOf(" ");
  const auto clock = ParseClock(scanner);
  if (!clock) return std::nullopt;
  return OnDay(*date, *clock);
}

}  // namespace orrery
