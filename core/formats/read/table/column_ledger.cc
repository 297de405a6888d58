#include "core/formats/read/table/column_ledger.h"

#include "fmt/format.h"

namespace orrery {

std::vector<double> ColumnLedger::FirstRun(Index j) const {
  std::vector<double> values = grid.Column(j);
  const std::vector<Index> starts =
      found.run_starts.empty() ? FindRestarts(values) : found.run_starts;
  if (!starts.empty() && starts[0] >= 3) values.resize(starts[0]);
  return values;
}

void ColumnLedger::Leave(Index j) {
  found.columns.insert(j);
  state.erase(j);
}

void ColumnLedger::LeaveAndSay(Index j, std::string_view why) {
  state.erase(j);
  found.column_warnings.push_back(fmt::format(
      "{} {}, and is left out. If it is state, choose it with --columns",
      table.Describe(j), why));
}

std::vector<Index> FindRestarts(const std::vector<double>& clock) {
  std::vector<Index> restarts;
  for (Index i = 1; i < std::ssize(clock); ++i) {
    if (clock[i] > clock[i - 1]) continue;
    if (clock[i] != clock[0] || clock[i] == clock[i - 1]) return {};
    restarts.push_back(i);
  }
  return restarts;
}

}  // namespace orrery
