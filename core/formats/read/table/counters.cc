#include "core/formats/read/table/counters.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/common/timeline.h"
#include "core/formats/read/table/calendar.h"

namespace orrery {
namespace {

std::string LastWord(const std::string& plain) {
  return plain.substr(plain.rfind(' ') + 1);
}

// A solver's counts are no state, whether they rise or not.
bool IsIterationName(const std::string& plain) {
  const std::string word = LastWord(plain);
  return word == "iter" || word == "iters" || word == "iteration" ||
         word == "iterations";
}

bool IsCounterName(const std::string& plain) {
  static const std::set<std::string> kWords = {
      "index", "idx",   "row",    "no",   "nr",     "id",      "step",
      "steps", "frame", "sample", "scan", "record", "timestep"};
  return plain == "unnamed 0" || plain == "i" || plain == "n" ||
         kWords.contains(LastWord(plain));
}

// Whether `values` are the `times` over again, perhaps in another unit.
bool TellsSameTime(const std::vector<double>& values,
                   const std::vector<double>& times) {
  const double span = times.back() - times.front();
  const double slope = (values.back() - values.front()) / span;
  const double slack = slope * span / static_cast<double>(4 * times.size());
  for (size_t i = 0; i < times.size(); ++i) {
    if (!(std::abs(values[i] - values[0] - slope * (times[i] - times[0])) <
          slack)) {
      return false;
    }
  }
  return std::ranges::any_of(
      std::initializer_list<const char*>{"ns", "us", "ms", "s", "min", "h", "d",
                                         "yr"},
      [&](const char* unit) {
        return std::abs(std::abs(std::log(slope)) -
                        std::abs(std::log(*SecondsIn(unit)))) < 0.005;
      });
}

// Spares most columns of a large table from being read whole.
bool StartsRising(const Grid& grid, Index j) {
  const std::vector<double> head = grid.Column(j, 256);
  Index rises = 0;
  for (size_t i = 1; i < head.size(); ++i)
    rises += head[i] > head[i - 1] ? 1 : 0;
  return 3 * rises >= 2 * (std::ssize(head) - 1);
}

// Uneven steps may be a solver's adaptive times, unless a name says
// otherwise.
void NoteRising(Index j, bool evenly, bool& noted, ColumnLedger& ledger) {
  const std::string seen =
      fmt::format("{} {}", ledger.table.Describe(j),
                  evenly ? "rises evenly" : "keeps rising, by uneven steps");
  if (ledger.found.source >= 0 || (!evenly && !ledger.Name(j).empty())) {
    if (std::exchange(noted, true)) return;
    ledger.found.column_warnings.push_back(
        fmt::format("{}, and is taken as part of the state. If it is time, "
                    "pass --time {}",
                    seen, j));
  } else if (ledger.found.doubt.ok()) {
    ledger.found.doubt = InvalidArgument(
        "{}, so it may be time or part of the state. Pass --time {} if it is "
        "time, or else --time none",
        seen, j);
  }
}

}  // namespace

bool AllWhole(const std::vector<double>& values) {
  return std::ranges::all_of(values,
                             [](double x) { return x == std::floor(x); });
}

bool CountsRows(const std::vector<double>& values) {
  size_t ones = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i] == values[i - 1] + 1) ++ones;
  }
  return 5 * ones >= 4 * (values.size() - 1) && AllWhole(values);
}

void TakeCounters(ColumnLedger& ledger) {
  for (const Index j : std::set(ledger.state)) {
    const std::string name = PlainName(ledger.Name(j));
    const bool index = j == 0 && name.empty();
    if (ledger.state.size() < 2 ||
        !(index || IsCounterName(name) || IsIterationName(name))) {
      continue;
    }
    const std::vector<double> values = ledger.FirstRun(j);
    if (!AllWhole(values) || ReadCompactDates(values)) continue;
    // Without a header 0, 1, 2, ... is time, unless times follow it.
    const bool counts =
        ledger.table.names.empty()
            ? !ledger.table.time_first && !ledger.choices.time &&
                  CountsRows(ledger.grid.Column(j)) && values[0] <= 1 &&
                  ledger.state.size() > 2 &&
                  RisesEvenly(ledger.FirstRun(ledger.Left(1)))
        : index ? MostlyRises(values)
                : TicksEvenly(values) || (CountsRows(values) && values[0] <= 1);
    if (counts) {
      ledger.Leave(j);
      if (ledger.counter < 0) ledger.counter = j;
    } else if (IsIterationName(name) || (!index && RisesEvenly(values))) {
      ledger.LeaveAndSay(j, "is taken for a counter");
    }
  }
}

void JudgeRisingColumns(ColumnLedger& ledger) {
  if (ledger.grid.rows() < kRowsToJudge || ledger.state.size() < 2) return;
  const bool timed = ledger.found.source >= 0 && ledger.found.times.ok();
  bool noted = false;
  const Index first = ledger.Left(0);
  for (const Index j : std::set(ledger.state)) {
    if (ledger.state.size() < 2 || !StartsRising(ledger.grid, j)) continue;
    const std::vector<double> values = ledger.FirstRun(j);
    if (std::ssize(values) < kRowsToJudge || !MostlyRises(values)) continue;
    if (timed && TellsSameTime(values, {ledger.found.times->begin(),
                                        ledger.found.times->begin() +
                                            std::ssize(values)})) {
      ledger.LeaveAndSay(j, "keeps step with the times");
    } else if (CountsRows(values)) {
      ledger.LeaveAndSay(j, "counts the rows");
    } else if (const bool ticks = TicksEvenly(values);
               ticks || (j == first &&
                         (ledger.found.source < 0 ||
                          ledger.Name(ledger.found.source).empty()) &&
                         ledger.grid.rows() >= 20)) {
      NoteRising(j, ticks, noted, ledger);
    }
  }
}

}  // namespace orrery
