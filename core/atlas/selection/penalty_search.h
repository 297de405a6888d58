// Chooses the ridge penalties, over powers of ten, by the error and boundedness
// of whole runs (McQuarrie, Huang and Willcox, 2021).

#ifndef ORRERY_CORE_ATLAS_SELECTION_PENALTY_SEARCH_H_
#define ORRERY_CORE_ATLAS_SELECTION_PENALTY_SEARCH_H_

#include <atomic>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/atlas/dynamics/guard.h"
#include "core/atlas/selection/validation_set.h"

namespace orrery::atlas {

// A setting and how it did on the held-out stretches.
struct ScoredSetting {
  Setting setting;
  RunErrors errors;
  // The score, and a cost for its risks: many terms, delays or the guard.
  double objective = 0;
  // Its long runs leave the data's range, but holding them back made its
  // forecasts worse: the growth is real.
  bool grows = false;
  // Of a finalist: what the search fitted to the training rows. The guard is
  // there whether it is on or not.
  Geometry charts = {};
  SharedDynamics dynamics = {};
  Guard guard = {};
};

// A setting to try, and the penalties to walk from. Without those, their whole
// range is scanned.
struct TrialPlan {
  Setting setting;
  std::optional<std::pair<double, double>> from = {};

  bool operator==(const TrialPlan&) const = default;
};

struct Verdict {
  std::optional<ScoredSetting> best;  // If any penalties have a solution.
  // The solves and the steps of single runs, for counting work.
  Index solves = 0;
  Index steps = 0;
};

// A learner's fit to some pairs, which lacks only the penalties.
struct PreparedFit {
  // `charts` has its switches.
  static absl::StatusOr<PreparedFit> Create(
      const ChartPairs::Training& training, const Model& charts,
      const Setting& setting, const Needs& needs, const Progress& progress);
  // On the training rows of a validation set.
  static absl::StatusOr<PreparedFit> ForTrial(
      const ValidationSet& validation, const CentroidDistances& distances,
      const Model& charts, const Setting& setting, const Progress& progress);

  DynamicsLearner::Solver solver;
  Needs needs;
  Guard guard;
};

// For one set of charts, candidate and band. Its arguments must outlive it.
class PenaltySearch {
 public:
  // `charts` has its switches, and no dynamics.
  PenaltySearch(const ValidationSet& validation, const Validator& validator,
                const Options& options, const Model& charts,
                const PreparedFit& fit, const TrialPlan& plan,
                const Progress& progress)
      : validation_(validation),
        validator_(validator),
        options_(options),
        charts_(charts),
        fit_(fit),
        setting_(plan.setting),
        from_(plan.from),
        progress_(progress) {}

  // A best that would score under `to_beat` has also survived long runs, or
  // been given the guard. A later call may raise that score.
  absl::StatusOr<Verdict> Run(double to_beat);

 private:
  using Exponents = std::pair<int, int>;
  struct Attempt {
    ScoredSetting scored;
    SharedDynamics dynamics;
    bool checked = false;
  };

  // Scans the whole range, then varies each penalty about the best.
  absl::Status Scan();
  // The cheap way: moves both penalties together.
  absl::Status WalkFrom(double linear, double quadratic);
  Setting SettingAt(Exponents exponents) const;
  Model ModelOf(const Attempt& attempt, bool guard) const;
  absl::StatusOr<ScoredSetting> Score(const Attempt& attempt, bool guard);
  absl::Status Try(const std::vector<Exponents>& list);
  absl::Status Climb(const std::vector<Exponents>& moves);
  absl::Status CheckStability(Attempt& attempt);
  absl::Status CheckEverywhere(Attempt& attempt);
  std::optional<Exponents> Leader() const;

  const ValidationSet& validation_;
  const Validator& validator_;  // Its own, within the charts.
  const Options& options_;
  const Model& charts_;
  const PreparedFit& fit_;
  Setting setting_;
  std::optional<std::pair<double, double>> from_;
  const Progress& progress_;
  // Empty where the solve failed.
  std::map<Exponents, std::optional<Attempt>> trials_;
  std::atomic<Index> steps_ = 0;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SELECTION_PENALTY_SEARCH_H_
