// Checks data against what a model, or another trajectory, expects.

#ifndef ORRERY_CORE_FORMATS_CONFORM_H_
#define ORRERY_CORE_FORMATS_CONFORM_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"

namespace orrery {

// The snapshots with their values arranged as in `wanted`. Named columns are
// matched by name in any letter case, and spare ones are left out; real values
// may stand for complex ones, and a flat row for a field. Another size, shape,
// mask, unit, grid or mesh is an error. dt stays the data's own. Messages call
// whoever expects the layout `owner`, such as "the model".
absl::StatusOr<Snapshots> Conform(const Snapshots& data,
                                  const StateLayout& wanted,
                                  const std::string& owner);

// Whether two known steps are the same: within 1%, or both a calendar month,
// in whatever units of time.
bool SameStep(const StateLayout& a, const StateLayout& b);

// Fails if both have a dt and it is not the same.
absl::Status CheckSameStep(const Snapshots& data, const StateLayout& wanted,
                           const std::string& owner);

// For a model or a data set, which keep their dt. Where a file has none, its
// rows are 1 apart, so every n-th of them are n apart.
absl::StatusOr<Snapshots> WithRowStepAsDt(const Snapshots& data);

// All trajectories of `parts`, which is not empty and must agree in columns,
// mask and dt.
absl::StatusOr<Snapshots> Join(const std::vector<Snapshots>& parts);

// The positions of columns, which are the entries along a state's first axis,
// given by name in any letter case, or by position.
absl::StatusOr<std::vector<Index>> FindColumns(
    const StateLayout& layout, const std::vector<std::string>& columns);

// Those columns, in that order, read from `data` as they are needed.
absl::StatusOr<Snapshots> KeepColumns(const Snapshots& data,
                                      const std::vector<Index>& columns);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_CONFORM_H_
