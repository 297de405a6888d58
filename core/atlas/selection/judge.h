// Tries settings for a search, and keeps the score and the count of the work.
// That is counted in operations, not seconds, so a search repeats exactly.

#ifndef ORRERY_CORE_ATLAS_SELECTION_JUDGE_H_
#define ORRERY_CORE_ATLAS_SELECTION_JUDGE_H_

#include <cmath>
#include <span>
#include <vector>

#include "core/atlas/selection/penalty_search.h"
#include "core/atlas/selection/trials_ahead.h"

namespace orrery::atlas {

struct SearchResult {
  // The best few; of settings that tie, the smaller model. Empty if none
  // could be tried.
  std::vector<ScoredSetting> finalists;
  // The best penalties of each setting, in the order tried.
  std::vector<ScoredSetting> tried;
};

// Its arguments must outlive it.
class Judge {
 public:
  Judge(const ValidationSet& validation, const Options& options,
        const Progress& progress);

  const Progress& progress() const { return progress_; }
  double budget() const { return budget_; }
  double spent() const { return spent_; }
  // The best objective so far.
  double best() const { return best_; }
  // Whether nothing could do more than tie with the best.
  bool Perfect() const { return perfect_; }

  // A guess at the work of trying a setting.
  double ExpectedWork(const Setting& setting) const;
  bool Cheap(const Setting& setting) const;
  // Whether the data suffices for it, and the work would stay within `limit`.
  // The first setting gets more, and any if its rank was given.
  bool Affords(const Setting& setting, double limit) const;

  // `charts` has its switches, and no dynamics.
  absl::StatusOr<PreparedFit> Prepare(const Model& charts,
                                      const CentroidDistances& distances,
                                      const Setting& setting);
  // Returns its objective at the best penalties; infinite if none has a
  // solution.
  absl::StatusOr<double> Try(const Model& charts, const PreparedFit& fit,
                             const Setting& setting);

  // Has a team try the first of the `likely` settings that are worth sending,
  // if the very first is new to it. `charts` have all their modes.
  absl::Status LookAhead(Team& team, const Geometry& charts,
                         std::span<const Setting> likely);
  // Prepare and Try, unless the team has done so.
  absl::StatusOr<double> Try(const Model& charts,
                             const CentroidDistances& distances,
                             const Setting& setting);

  SearchResult Finish() &&;

 private:
  Needs NeedsOf(const Setting& setting) const;
  double ToBeat() const { return best_ + validation_.tie(); }
  TrialPlan PlanFor(const Setting& setting) const;
  double Record(const Setting& setting, const Verdict& verdict);
  double FitWork(const Setting& setting) const;
  double TrialWork(const Setting& setting, Index solves, Index steps) const;

  const ValidationSet& validation_;
  const Options& options_;
  const double budget_;
  const Progress progress_;
  TrialsAhead ahead_;
  double spent_ = 0;
  double best_ = HUGE_VAL;
  bool perfect_ = false;
  std::vector<ScoredSetting> tried_;
  // Those that led or tied when they were tried, and so had their long runs.
  std::vector<ScoredSetting> finalists_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SELECTION_JUDGE_H_
