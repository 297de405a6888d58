// Snapshots that are computed from others as they are read.

#ifndef ORRERY_CORE_DATA_VIEWS_H_
#define ORRERY_CORE_DATA_VIEWS_H_

#include <functional>
#include <vector>

#include "core/data/snapshots.h"

namespace orrery {

// The data without the rising `rows`, which must not be all of them. A
// trajectory is split where a row is left out.
Snapshots WithoutRows(const Snapshots& data, const std::vector<Index>& rows);

// Other `values` (M, n) for the same snapshots, with their trajectories and dt.
Snapshots WithValues(const Snapshots& data, const Matrix& values);

// The features of each snapshot. `map` takes (rows, N) to (rows, p), and is
// called from many threads.
absl::StatusOr<Snapshots> MapRows(
    const Snapshots& data, const std::function<Matrix(ConstMatrixRef)>& map);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_VIEWS_H_
