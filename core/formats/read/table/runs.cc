#include "core/formats/read/table/runs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/common/timeline.h"
#include "core/formats/read/table/counters.h"

namespace orrery {
namespace {

// A number for each row that stands for its cell. A blank repeats that above.
std::vector<double> RunKeys(const Grid& grid, Index column) {
  std::vector<double> keys = grid.Column(column);
  const std::vector<double>& labels = grid.columns[column].labels;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (std::isnan(keys[i]) && i < labels.size()) keys[i] = labels[i];
    if (std::isnan(keys[i])) keys[i] = i > 0 ? keys[i - 1] : HUGE_VAL;
  }
  return keys;
}

template <typename T>
void Reorder(std::vector<T>& values, const std::vector<Index>& order,
             T absent) {
  if (values.empty()) return;
  values.resize(order.size(), absent);
  const std::vector<T> old = values;
  for (size_t i = 0; i < order.size(); ++i) values[i] = old[order[i]];
}

// "run", "Episode", "trial_id" and the like.
bool IsRunName(const std::string& name) {
  static const std::set<std::string> kRuns = {
      "run",    "episode", "trajectory", "traj",        "trial",
      "member", "rollout", "replicate",  "realization", "realisation"};
  static const std::set<std::string> kNumbers = {
      "", " id", " no", " nr", " number", " index", " idx"};
  const std::string plain = PlainName(name);
  const size_t end = std::min(plain.find(' '), plain.size());
  return kRuns.contains(plain.substr(0, end)) &&
         kNumbers.contains(plain.substr(end));
}

void AddRunStarts(const std::vector<Index>& starts, ColumnLedger& ledger) {
  std::vector<Index> both;
  std::ranges::set_union(ledger.found.run_starts, starts,
                         std::back_inserter(both));
  ledger.found.run_starts = std::move(both);
}

// Whether a column goes up by one at each of `starts`.
bool NumbersRuns(const Grid& grid, Index j, const std::vector<Index>& starts) {
  const std::vector<double> column = grid.Column(j);
  std::vector<double> numbers = {column[0]};
  for (const Index row : starts) numbers.push_back(column[row]);
  return CountsRows(numbers);
}

}  // namespace

std::vector<Index> FindChanges(const Grid& grid, Index column) {
  const std::vector<double> keys = RunKeys(grid, column);
  std::vector<Index> changes;
  for (Index i = 1; i < grid.rows(); ++i) {
    if (keys[i] != keys[i - 1]) changes.push_back(i);
  }
  return changes;
}

absl::Status GatherRuns(Grid& grid, Index column) {
  if (2 * std::ssize(FindChanges(grid, column)) < grid.rows()) {
    return absl::OkStatus();
  }
  const std::vector<double> keys = RunKeys(grid, column);
  std::map<double, Index> first_rows;
  std::vector<Index> run(grid.rows());
  for (Index i = 0; i < grid.rows(); ++i) {
    run[i] = first_rows.try_emplace(keys[i], i).first->second;
  }
  std::vector<Index> order(grid.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return run[i]; });
  Spool spool;
  const Index row_bytes = grid.values.strides[0];
  for (const Index i : order) {
    RETURN_IF_ERROR(spool.Append(
        {grid.values.data + i * row_bytes, static_cast<size_t>(row_bytes)}));
  }
  ASSIGN_OR_RETURN(const Bytes bytes, std::move(spool).Finish());
  ASSIGN_OR_RETURN(grid.values,
                   StoredArray::Create(bytes, {}, grid.values.shape));
  Reorder<Index>(grid.lines, order, 0);
  Reorder<double>(grid.month_first, order, NAN);
  Reorder<double>(grid.columns[column].labels, order, NAN);
  return absl::OkStatus();
}

void TakeRunColumns(ColumnLedger& ledger) {
  if (ledger.choices.runs >= 0) {
    ledger.Leave(*ledger.choices.runs);
    ledger.found.run_starts = FindChanges(ledger.grid, *ledger.choices.runs);
  }
  for (Index j = 0; j < std::ssize(ledger.table.names) && !ledger.choices.runs;
       ++j) {
    if (!IsRunName(ledger.Name(j)) || j == ledger.choices.time ||
        (ledger.grid.columns[j].kind() != Cell::kText &&
         !AllWhole(ledger.grid.Column(j)))) {
      continue;
    }
    const std::vector<Index> changes = FindChanges(ledger.grid, j);
    // A switch goes back and forth between 0 and 1.
    const bool toggles =
        changes.size() > 1 &&
        std::ranges::all_of(ledger.grid.Column(j),
                            [](double x) { return x == 0 || x == 1; });
    if (toggles || 2 * std::ssize(changes) >= ledger.grid.rows()) continue;
    ledger.Leave(j);
    AddRunStarts(changes, ledger);
    ledger.found.warnings.push_back(fmt::format(
        "{} is taken to tell its runs apart: {}. If it is state, pass --runs "
        "none",
        ledger.table.Describe(j), changes.size() + 1));
  }
}

void TakeRestarts(ColumnLedger& ledger) {
  const Index j =
      ledger.found.source >= 0 ? ledger.found.source : ledger.counter;
  if (j < 0 || !ledger.found.times.ok() ||
      ledger.choices.runs == ColumnChoices::kNoColumn) {
    return;
  }
  const std::vector<Index> restarts = FindRestarts(
      j == ledger.found.source ? *ledger.found.times : ledger.grid.Column(j));
  if (std::ranges::includes(ledger.found.run_starts, restarts)) return;
  AddRunStarts(restarts, ledger);
  ledger.found.warnings.push_back(
      fmt::format("{} starts again on line {}, so it is read as {} runs",
                  ledger.table.Describe(j), ledger.grid.lines[restarts[0]],
                  ledger.found.run_starts.size() + 1));
  for (const Index other : std::set(ledger.state)) {
    if (ledger.state.size() < 2 || FindChanges(ledger.grid, other) != restarts)
      continue;
    if (NumbersRuns(ledger.grid, other, restarts))
      ledger.LeaveAndSay(other, "numbers the runs");
  }
}

void CheckOrder(ColumnLedger& ledger) {
  if (ledger.found.source >= 0) return;
  if (ledger.counter >= 0) {
    const Timeline counts = FindTimeline(ledger.FirstRun(ledger.counter), 0);
    if (counts.fault || counts.stretches.size() > 1) {
      ledger.found.warnings.push_back(fmt::format(
          "{} skips or repeats, but the rows are taken to be evenly spaced. "
          "To go by it, pass --time {}",
          ledger.table.Describe(ledger.counter), ledger.counter));
    }
  }
  if (ledger.choices.runs || !ledger.found.run_starts.empty() ||
      ledger.state.size() < 2)
    return;
  const std::vector<Index> changes = FindChanges(ledger.grid, ledger.Left(0));
  const Index blocks = std::ssize(changes) + 1;
  if (blocks > 1 && changes[0] >= 4 &&
      changes[0] * blocks == ledger.grid.rows() &&
      NumbersRuns(ledger.grid, ledger.Left(0), changes)) {
    ledger.found.doubt = InvalidArgument(
        "{} goes up by one every {} rows, so it may number runs. Pass --runs "
        "{} if it does, or else --runs none",
        ledger.table.Describe(ledger.Left(0)), changes[0], ledger.Left(0));
  }
}

}  // namespace orrery
