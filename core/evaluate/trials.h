// Runs a model from rows of a recording, beside what really followed.

#ifndef ORRERY_CORE_EVALUATE_TRIALS_H_
#define ORRERY_CORE_EVALUATE_TRIALS_H_

#include <functional>
#include <vector>

#include "core/linalg/tiles.h"
#include "core/model/model.h"

namespace orrery {

// The forecasts that every model is to make, in rows of the truth.
struct Trials {
  std::vector<Index> starts;  // Rising.
  // Rising multiples of `stride`, which is a multiple of every model's lag.
  std::vector<Index> leads;
  Index stride = 1;
  // For each start, the row before which its forecast must end. Empty if all
  // have room for every lead.
  std::vector<Index> ends = {};

  bool Reaches(Index start, Index lead) const {
    return ends.empty() || starts[start] + leads[lead] < ends[start];
  }
};

// At most `most` rows, evenly spread over those of `ranges` that have `steps`
// after them in their range and `history` - 1 before them in their trajectory.
std::vector<Index> SpreadStarts(const Snapshots& data,
                                const std::vector<Range>& ranges, Index history,
                                Index steps, Index most);

// The same for starts with room for the first lead. Each goes as far as its
// range.
Trials TrialsWithin(const Snapshots& data, const std::vector<Range>& ranges,
                    Index history, std::vector<Index> leads, Index most);

// Gets a start's and a lead's index, the truth there (N) and the forecast less
// that, which is NaN if the run has diverged.
using TrialVisitor = std::function<void(
    Index start, Index lead, const Eigen::Ref<const Vector>& truth,
    const Eigen::Ref<const Vector>& difference)>;

// The starts in the groups that run together.
Blocks GroupTrials(const Model& model, const Trials& trials);

// Visits the leads in order, and advances `work` by one for each start and
// lead.
absl::Status RunTrialGroup(const Model& model, const Snapshots& truth,
                           const Trials& trials, const RunOptions& options,
                           Range group, Stage& work, const TrialVisitor& visit);

// Runs all groups, and visits from many threads.
absl::Status RunTrials(const Model& model, const Snapshots& truth,
                       const Trials& trials, const RunOptions& options,
                       const Progress& progress, const TrialVisitor& visit);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_TRIALS_H_
