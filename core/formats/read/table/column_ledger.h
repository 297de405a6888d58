// What has been settled so far about the columns of a table, as the rules for
// runs, counters and times are applied in turn.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_COLUMN_LEDGER_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_COLUMN_LEDGER_H_

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/read/table/time_columns.h"

namespace orrery {

// In fewer rows, the values alone do not overrule a column's name.
inline constexpr Index kRowsToJudge = 8;

struct ColumnLedger {
  const TableStructure& table;
  const Grid& grid;
  const ColumnChoices& choices;
  std::set<Index> state;  // The candidates that are left.
  Index counter = -1;     // The first column that counts rows.
  TimeColumns found = {};

  std::string Name(Index j) const {
    return table.names.empty() ? "" : table.names[j];
  }
  // The first or second of the candidates that are left.
  Index Left(int place) const { return *std::next(state.begin(), place); }
  // The values of a column as far as the first run goes.
  std::vector<double> FirstRun(Index j) const;

  // Takes a column out of the state: one that is surely none, or with a
  // warning.
  void Leave(Index j);
  void LeaveAndSay(Index j, std::string_view why);
};

// The rows at which a clock starts again from its first value, if it rises at
// all others.
std::vector<Index> FindRestarts(const std::vector<double>& clock);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_COLUMN_LEDGER_H_
