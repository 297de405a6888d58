// Tells apart the runs that one table holds.

#ifndef ORRERY_CORE_FORMATS_READ_TABLE_RUNS_H_
#define ORRERY_CORE_FORMATS_READ_TABLE_RUNS_H_

#include <vector>

#include "absl/status/status.h"
#include "core/formats/read/table/column_ledger.h"

namespace orrery {

// The rows at which a column's number or text differs from that above.
std::vector<Index> FindChanges(const Grid& grid, Index column);

// Brings together the rows of each run, if the runs take turns row by row.
absl::Status GatherRuns(Grid& grid, Index column);

// Takes the column that --runs names, or those that are named for runs.
void TakeRunColumns(ColumnLedger& ledger);

// A clock that starts again starts a new run.
void TakeRestarts(ColumnLedger& ledger);

// Without times, a counter may still show that rows do not follow each other.
void CheckOrder(ColumnLedger& ledger);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_TABLE_RUNS_H_
