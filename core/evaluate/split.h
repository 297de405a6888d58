#ifndef ORRERY_CORE_EVALUATE_SPLIT_H_
#define ORRERY_CORE_EVALUATE_SPLIT_H_

#include <optional>
#include <vector>

#include "core/base/matrix.h"
#include "core/data/snapshots.h"

namespace orrery {

// The rows of a recording, split for validation. Every range lies within one
// trajectory, and each list rises.
struct HoldOut {
  std::vector<Range> training;
  // Unless settings are held out, they are of equal length, and the last is the
  // end of the recording.
  std::vector<Range> stretches;
};

// Holds out up to a fifth of the rows, in a few long stretches. Returns nothing
// if the trajectories are too short for that.
std::optional<HoldOut> PlanHoldOut(const std::vector<Range>& trajectories);
// The same, unless the data has enough settings of its parameters to spare
// some. The stretches are then all the trajectories of some inner ones.
std::optional<HoldOut> PlanHoldOut(const Snapshots& data);
bool HoldsOutSettings(const Snapshots& data);

// Those of the rising `rows` that lie in one of `ranges`.
std::vector<Index> RowsWithin(const std::vector<Index>& rows,
                              const std::vector<Range>& ranges);

// The length of the trajectory that the median row lies in.
Index TypicalLength(std::vector<Range> trajectories);

Index CountRows(const std::vector<Range>& ranges);
std::vector<Index> ListRows(const std::vector<Range>& ranges);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_SPLIT_H_
