#include "core/formats/read/table/time_columns.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/common/timeline.h"
#include "core/formats/read/table/calendar.h"
#include "core/formats/read/table/column_ledger.h"
#include "core/formats/read/table/counters.h"
#include "core/formats/read/table/runs.h"

namespace orrery {
namespace {

using Values = std::vector<double>;

constexpr double kSpreadsheetDayOf1970 = 25569;

// A wide table could give a warning for each column.
void KeepFirstFew(std::vector<std::string>& warnings) {
  constexpr size_t kShown = 8;
  if (warnings.size() <= kShown + 1) return;
  const size_t more = warnings.size() - kShown;
  warnings.resize(kShown);
  warnings.push_back(fmt::format("there are {} more such columns", more));
}

// Dates such as 01/02/2024 are read in the order that makes them possible or,
// failing that, even.
absl::StatusOr<Values> SettleDates(const Grid& grid, const Values& day_first,
                                   const Values& month_first) {
  if (grid.doubtful_date.line == 0) return day_first;
  const auto merit = [](const Values& times) {
    const auto timeline = FindTimeline(times, 0);
    return std::pair(
        -std::ranges::count_if(times, [](double t) { return std::isnan(t); }),
        !timeline.fault && timeline.stretches.size() == 1);
  };
  if (const auto order = merit(day_first) <=> merit(month_first);
      std::is_neq(order))
    return std::is_gt(order) ? day_first : month_first;
  // Within one day, the steps are the same either way.
  if (day_first.back() - day_first.front() ==
          month_first.back() - month_first.front() &&
      day_first.back() - day_first.front() < 86400) {
    return day_first;
  }
  return InvalidArgument(
      "the date '{}' on line {} may have the day or the month first. Write "
      "dates as 2024-01-31, or pass --dt",
      grid.doubtful_date.text, grid.doubtful_date.line);
}

// Goes from the surest evidence to the weakest. The first times that it finds
// give dt, and a column that only its values give away is named in a warning.
class Finder {
 public:
  explicit Finder(ColumnLedger& ledger) : ledger_(ledger) {}

  void Find() && {
    if (choices_.time >= 0) TakeChosenTime(*choices_.time);
    TakeCounters(ledger_);
    TakeDates();
    if (choices_.time != ColumnChoices::kNoColumn) {
      TakeNamedTimes();
      if (found_.source < 0) TakeLeadingTime();
      if (found_.source < 0 && coarse_.columns.size() > 1)
        TakeCalendar(coarse_);
      if (found_.source < 0 && coarse_.columns.size() == 1)
        TakeNumbers(coarse_.columns[0]);
    }
  }

 private:
  std::string TimeUnit(Index j) const {
    if (table_.units.empty() || !SecondsIn(table_.units[j])) {
      return TimeUnitIn(ledger_.Name(j));
    }
    return TimeUnitIn(table_.units[j]);
  }

  void Take(Index j, absl::StatusOr<Values> times, std::string unit) {
    ledger_.Leave(j);
    if (found_.source >= 0 || choices_.time == ColumnChoices::kNoColumn) return;
    found_.source = j;
    found_.times = std::move(times);
    found_.unit = std::move(unit);
  }

  void TakeLocalTime(Index j, absl::StatusOr<Values> times) {
    if (times.ok() && found_.source < 0) {
      if (const auto row = UndoDaylightSaving(*times)) {
        found_.warnings.push_back(fmt::format(
            "the clock goes back an hour on line {}, which is taken for the "
            "end of daylight saving",
            grid_.lines[*row]));
      }
    }
    if (found_.source < 0 && !grid_.columns[j].duration) {
      found_.calendar = std::ranges::any_of(grid_.columns, &ColumnTally::zoned)
                            ? CalendarKind::kUtc
                            : CalendarKind::kProlepticGregorian;
    }
    Take(j, std::move(times), "s");
  }

  // Dates written as 20240131, or as a spreadsheet's days since 1900.
  std::optional<Values> AsDates(Index j) const {
    Values values = grid_.Column(j);
    if (PlainName(ledger_.Name(j)) != "date") {
      // 200001, 200002, ... may as well be counted.
      if (std::ranges::adjacent_find(
              values, [](double a, double b) { return b - a != 1; }) ==
              values.end() &&
          values[0] < 1e7) {
        return std::nullopt;
      }
    } else if (std::ranges::all_of(
                   values, [](double x) { return x > 2e4 && x < 7e4; })) {
      for (double& value : values)
        value = (value - kSpreadsheetDayOf1970) * 86400;
      return values;
    }
    return ReadCompactDates(std::move(values));
  }

  void TakeNumbers(Index j) {
    if (auto dates = AsDates(j)) {
      TakeLocalTime(j, *std::move(dates));
    } else {
      Take(j, grid_.Column(j), TimeUnit(j));
    }
  }

  void TakeChosenTime(Index j) {
    if (grid_.columns[j].kind() == Cell::kDate) {
      TakeDate(j, grid_.Column(j), FirstOfKind(Cell::kClock));
    } else if (grid_.columns[j].kind() == Cell::kClock) {
      TakeClock(j, grid_.Column(j));
    } else {
      const Calendar calendar = FindNamedCalendar(table_.names, grid_);
      if (calendar.columns.size() > 1 && calendar.columns[0] == j) {
        TakeCalendar(calendar);
      } else {
        TakeNumbers(j);
      }
    }
  }

  Index FirstOfKind(Cell::Kind kind) const {
    const auto found =
        std::ranges::find(grid_.columns, kind, &ColumnTally::kind);
    return found == grid_.columns.end() ? -1 : found - grid_.columns.begin();
  }

  // Dates without a time of day take it from the column `clock`, or from
  // `hours`.
  void TakeDate(Index j, Values day_first, Index clock,
                const Values& hours = {}) {
    Values month_first = j == grid_.date_column ? grid_.month_first : day_first;
    if (std::ranges::none_of(day_first, [](double time) {
          return std::abs(std::fmod(time, 86400)) > 0;
        })) {
      const Values seconds = clock < 0 ? hours : grid_.Column(clock);
      for (size_t i = 0; i < seconds.size(); ++i) {
        day_first[i] += seconds[i];
        month_first[i] += seconds[i];
      }
    }
    // A date that never changes is a label, and another column has the time.
    if (grid_.rows() == 1 || day_first.front() != day_first.back() ||
        j == choices_.time) {
      TakeLocalTime(j, SettleDates(grid_, day_first, month_first));
    }
  }

  void TakeClock(Index j, Values seconds) {
    for (size_t i = 1; i < seconds.size(); ++i) {  // Past midnight.
      seconds[i] +=
          86400 *
          std::max(0.0,
                   std::round((seconds[i - 1] - seconds[i]) / 86400 - 0.25));
    }
    Take(j, std::move(seconds), "s");
  }

  void TakeCalendar(Calendar calendar) {
    for (const Index j : calendar.columns) ledger_.Leave(j);
    if (calendar.has_days) {
      TakeLocalTime(calendar.columns[0], std::move(calendar.times));
    } else {
      TakeClock(calendar.columns[0], std::move(calendar.times));
    }
  }

  // The columns whose digits spell days, as 20240131 does, and their times.
  std::vector<std::pair<Index, Values>> TakeDigitDates() {
    std::vector<std::pair<Index, Values>> found;
    if (grid_.rows() < kRowsToJudge ||
        choices_.time == ColumnChoices::kNoColumn)
      return found;
    for (const Index j : std::set(state_)) {
      if (!(grid_.Column(j, 1)[0] > 1e7) || state_.size() < 2) continue;
      auto dates = ReadCompactDates(grid_.Column(j));
      if (!dates || dates->front() == dates->back()) continue;
      found.emplace_back(j, *std::move(dates));
      if (ClassifyTimeName(ledger_.Name(j)) == TimeName::kNo) {
        ledger_.LeaveAndSay(j, "spells dates");
      } else {
        ledger_.Leave(j);
      }
    }
    return found;
  }

  void TakeDates() {
    for (Index j = 0; j < table_.width; ++j) {
      if (grid_.columns[j].kind() > Cell::kNumber) ledger_.Leave(j);
    }
    const Index clock = FirstOfKind(Cell::kClock);
    std::vector<std::pair<Index, Values>> dates = TakeDigitDates();
    if (const Index j = FirstOfKind(Cell::kDate); j >= 0) {
      dates.emplace(dates.begin(), j, grid_.Column(j));
    }
    if (!dates.empty()) {
      const Calendar hours =
          FindNamedCalendar(table_.names, grid_, /*from_hour=*/true);
      for (const Index j : hours.columns) ledger_.Leave(j);
      TakeDate(dates[0].first, std::move(dates[0].second), clock, hours.times);
    }
    Calendar calendar = FindNamedCalendar(table_.names, grid_);
    if (calendar.columns.size() > 1) {
      for (const Index j : calendar.columns) ledger_.Leave(j);
      if (clock >= 0 && calendar.has_days && !calendar.has_hours) {
        std::ranges::transform(calendar.times, grid_.Column(clock),
                               calendar.times.begin(), std::plus<>());
      }
      if (MostlyRises(calendar.times)) TakeCalendar(calendar);
      coarse_ = std::move(calendar);
    } else if (calendar.has_days && grid_.rows() >= kRowsToJudge &&
               grid_.Column(calendar.columns[0], 1)[0] >= 1000) {
      coarse_ = std::move(calendar);  // Years alone.
    }
    if (clock >= 0) TakeClock(clock, grid_.Column(clock));
  }

  // Doubtful names count only while no column has given the time.
  void TakeNamedTimes() {
    for (const TimeName sureness :
         {TimeName::kYes, TimeName::kIfRising, TimeName::kIfEven}) {
      for (const Index j : std::set(state_)) {
        if (sureness != TimeName::kYes && found_.source >= 0) return;
        if (ledger_.Name(j).empty()) continue;
        TimeName name = ClassifyTimeName(ledger_.Name(j));
        if (name == TimeName::kNo && SecondsIn(table_.units[j])) {
          name = TimeName::kIfEven;
        }
        if (name == sureness && AreTimes(sureness, ledger_.FirstRun(j)))
          TakeNumbers(j);
      }
    }
  }

  // Times come first, or after a count of rows or runs, under whatever name.
  void TakeLeadingTime() {
    if (state_.size() < 2) return;
    const bool enough = grid_.rows() >= kRowsToJudge;
    if (const Calendar calendar = FindSpelledCalendar(grid_, ledger_.Left(0));
        enough && !calendar.columns.empty()) {
      TakeCalendar(calendar);
      found_.warnings.push_back(fmt::format(
          "columns {} to {} spell dates, and are taken for its times. If they "
          "are state, pass --time none",
          calendar.columns.front(), calendar.columns.back()));
      return;
    }
    Index j = ledger_.Left(0);
    if (enough && state_.size() > 2 &&
        TicksEvenly(ledger_.FirstRun(ledger_.Left(1)))) {
      const Values second = grid_.Column(ledger_.Left(1));
      if ((CountsRows(ledger_.FirstRun(j)) && !CountsRows(second)) ||
          (!FindRestarts(second).empty() &&
           FindRestarts(second) == FindChanges(grid_, j))) {
        j = ledger_.Left(1);
      }
    }
    const Values values = ledger_.FirstRun(j);
    const bool named = !ledger_.Name(j).empty();
    if (named && !enough) return;
    if (table_.dt && CountsRows(values)) {
      ledger_.LeaveAndSay(j, "counts the rows");
      return;
    }
    const bool ticks = TicksEvenly(values);
    const bool dated = enough && MostlyRises(values) && AsDates(j);
    if (!ticks && !dated &&
        (named || !(table_.time_first || RisesEvenly(values))))
      return;
    TakeNumbers(j);
    if (named || !(ticks || table_.time_first)) {
      found_.warnings.push_back(fmt::format(
          "{} {}, and is taken for its times. If it is state, pass --time none",
          table_.Describe(j), dated ? "spells dates" : "rises evenly"));
    }
  }

  ColumnLedger& ledger_;
  const TableStructure& table_ = ledger_.table;
  const Grid& grid_ = ledger_.grid;
  const ColumnChoices& choices_ = ledger_.choices;
  const std::set<Index>& state_ = ledger_.state;
  TimeColumns& found_ = ledger_.found;
  Calendar coarse_;  // The times if there are no better, though they repeat.
};

}  // namespace

TimeColumns FindTimeColumns(const TableStructure& table, const Grid& grid,
                            const std::vector<Index>& candidates,
                            const ColumnChoices& choices) {
  ColumnLedger ledger = {
      table, grid, choices, {candidates.begin(), candidates.end()}};
  TakeRunColumns(ledger);
  Finder(ledger).Find();
  TakeRestarts(ledger);
  CheckOrder(ledger);
  if (choices.time != ColumnChoices::kNoColumn) JudgeRisingColumns(ledger);
  TimeColumns found = std::move(ledger.found);
  found.state.assign(ledger.state.begin(), ledger.state.end());
  KeepFirstFew(found.warnings);
  KeepFirstFew(found.column_warnings);
  return found;
}

}  // namespace orrery
