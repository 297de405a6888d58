// The columns of a table that count, or that rise without being its times.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_COUNTERS_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_COUNTERS_H_

#include <vector>

#include "core/formats/read/table/column_ledger.h"

namespace orrery {

bool AllWhole(const std::vector<double>& values);
// Whether whole numbers go up by one, but for a few gaps.
bool CountsRows(const std::vector<double>& values);

// Leaves out saved row indices, and counters that their names show to be such.
void TakeCounters(ColumnLedger& ledger);

// What still rises is a second clock, a counter, in doubt, or truly state.
void JudgeRisingColumns(ColumnLedger& ledger);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_COUNTERS_H_
