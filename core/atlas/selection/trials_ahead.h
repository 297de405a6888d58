// Shares a search among a team's processes. Each trial depends on those before
// it, so the others try what the search will probably ask for next. It then
// takes only what it would have found by itself.

#ifndef ORRERY_CORE_ATLAS_SELECTION_TRIALS_AHEAD_H_
#define ORRERY_CORE_ATLAS_SELECTION_TRIALS_AHEAD_H_

#include <optional>
#include <vector>

#include "core/atlas/selection/penalty_search.h"
#include "core/data/pass.h"

namespace orrery::atlas {

// Its arguments must outlive it.
class TrialsAhead {
 public:
  TrialsAhead(const ValidationSet& validation, const Options& options)
      : validation_(validation), options_(options) {}

  // Has each process try one of the first `plans` that are new. `charts` have
  // all their modes, and no later trial will have more `to_beat`.
  absl::Status Run(Team& team, const Geometry& charts,
                   const std::vector<TrialPlan>& plans, double to_beat,
                   const Progress& progress);

  // What PenaltySearch::Run gives on those charts, if that was found ahead.
  std::optional<Verdict> Find(const TrialPlan& plan, double to_beat) const;

 private:
  const ValidationSet& validation_;
  const Options& options_;
  // Each plan has its verdicts for a rising score to beat, or none if it
  // failed.
  std::vector<std::pair<TrialPlan, std::vector<Verdict>>> found_;
};

extern const Errand kTrialsErrand;

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SELECTION_TRIALS_AHEAD_H_
