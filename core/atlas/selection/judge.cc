#include "core/atlas/selection/judge.h"

#include <algorithm>
#include <utility>

#include "core/atlas/fit.h"

namespace orrery::atlas {
namespace {

// At effort 1, about a minute on two cores.
constexpr double kBudget = 5e12;
// Work under this share of the budget is too cheap to economize on.
constexpr double kCheapShare = 0.002;
// What a step costs besides its arithmetic.
constexpr double kStepOverhead = 15'000;
// A trial is worth sending to another process if it has this much work for each
// value of the data.
constexpr double kWorkToSend = 2000;
constexpr size_t kMostFinalists = 3;

}  // namespace

Judge::Judge(const ValidationSet& validation, const Options& options,
             const Progress& progress)
    : validation_(validation),
      options_(options),
      budget_(kBudget * options.effort),
      progress_([this, &progress](std::string_view, double) {
        return progress
            .Report("trying settings", std::min(1.0, spent_ / budget_))
            .ok();
      }),
      ahead_(validation, options) {}

Needs Judge::NeedsOf(const Setting& setting) const {
  return setting.learner->NeedsOf(setting, validation_.texture());
}

double Judge::FitWork(const Setting& setting) const {
  const Needs needs = NeedsOf(setting);
  const Index pairs = std::min(CountRows(validation_.plan().training),
                               setting.clusters * needs.pairs);
  return static_cast<double>(pairs) *
         (needs.pair_work +
          100 * static_cast<double>(validation_.data().cols()));
}

double Judge::TrialWork(const Setting& setting, Index solves,
                        Index steps) const {
  const Needs needs = NeedsOf(setting);
  return static_cast<double>(solves * setting.clusters) * needs.solve_work +
         static_cast<double>(steps) * (needs.step_work + kStepOverhead);
}

double Judge::ExpectedWork(const Setting& setting) const {
  const Validator& validator = validation_.validator();
  const Index solves = setting.penalties > 0 ? 4 : 1;
  return FitWork(setting) +
         TrialWork(setting, solves,
                   2 * solves * validator.runs() * validator.steps());
}

bool Judge::Cheap(const Setting& setting) const {
  return ExpectedWork(setting) < kCheapShare * budget_;
}

bool Judge::Affords(const Setting& setting, double limit) const {
  const Index terms = NeedsOf(setting).terms;
  const auto total = static_cast<double>(setting.clusters * terms);
  const bool linear = terms <= setting.rank + 1;
  const bool determined =
      total <= static_cast<double>(CountRows(validation_.plan().training));
  if (setting.delays > validation_.validator().window() ||
      (!linear && total * static_cast<double>(terms) > kMostGramValues))
    return false;
  if (tried_.empty() && (options_.rank || linear)) return true;
  return (linear || determined) &&
         spent_ + ExpectedWork(setting) <=
             (tried_.empty() ? std::max(limit, kBudget / 10) : limit);
}

absl::StatusOr<PreparedFit> Judge::Prepare(const Model& charts,
                                           const CentroidDistances& distances,
                                           const Setting& setting) {
  spent_ += FitWork(setting);
  return PreparedFit::ForTrial(validation_, distances, charts, setting,
                               progress_);
}

TrialPlan Judge::PlanFor(const Setting& setting) const {
  const auto known = std::find_if(
      tried_.rbegin(), tried_.rend(), [&](const ScoredSetting& other) {
        return other.setting.name == setting.name &&
               other.setting.clusters == setting.clusters &&
               other.setting.penalties == setting.penalties;
      });
  if (Cheap(setting) || known == tried_.rend()) return {setting};
  return {setting, std::pair(known->setting.linear_penalty,
                             known->setting.quadratic_penalty)};
}

absl::StatusOr<double> Judge::Try(const Model& charts, const PreparedFit& fit,
                                  const Setting& setting) {
  ASSIGN_OR_RETURN(const Validator validator,
                   validation_.validator().Within(charts.geometry));
  ASSIGN_OR_RETURN(const Verdict verdict,
                   PenaltySearch(validation_, validator, options_, charts, fit,
                                 PlanFor(setting), progress_)
                       .Run(ToBeat()));
  return Record(setting, verdict);
}

absl::Status Judge::LookAhead(Team& team, const Geometry& charts,
                              std::span<const Setting> likely) {
  const Snapshots& data = validation_.data();
  const double least =
      kWorkToSend * static_cast<double>(data.rows() * data.cols());
  if (ExpectedWork(likely[0]) < least ||
      ahead_.Find(PlanFor(likely[0]), ToBeat()))
    return absl::OkStatus();
  std::vector<TrialPlan> plans;
  for (const Setting& setting : likely) {
    // The search would wait for a guess that takes much longer.
    if (ExpectedWork(setting) < 4 * ExpectedWork(likely[0]))
      plans.push_back(PlanFor(setting));
  }
  return ahead_.Run(team, charts, plans, ToBeat(), progress_);
}

absl::StatusOr<double> Judge::Try(const Model& charts,
                                  const CentroidDistances& distances,
                                  const Setting& setting) {
  if (const auto verdict = ahead_.Find(PlanFor(setting), ToBeat())) {
    spent_ += FitWork(setting);
    return Record(setting, *verdict);
  }
  ASSIGN_OR_RETURN(const PreparedFit fit, Prepare(charts, distances, setting));
  return Try(charts, fit, setting);
}

double Judge::Record(const Setting& setting, const Verdict& verdict) {
  spent_ += TrialWork(setting, verdict.solves, verdict.steps);
  const std::optional<ScoredSetting>& found = verdict.best;
  if (!found.has_value()) return HUGE_VAL;
  tried_.push_back({found->setting, found->errors, found->objective});
  if (found->objective < ToBeat()) finalists_.push_back(*found);
  best_ = std::min(best_, found->objective);
  perfect_ =
      perfect_ || (found->objective < found->errors.score + 0.5 &&
                   !found->setting.guard && validation_.AtFloor(found->errors));
  return found->objective;
}

SearchResult Judge::Finish() && {
  const auto size = [&](const ScoredSetting& scored) {
    const Setting& setting = scored.setting;
    return setting.clusters * setting.rank *
               (validation_.data().cols() + NeedsOf(setting).terms) +
           (setting.denoise ? 1 : 0);
  };
  std::ranges::stable_sort(finalists_, {}, &ScoredSetting::objective);
  for (auto first = finalists_.begin(); first != finalists_.end(); ++first) {
    const auto ties_end = std::ranges::upper_bound(
        first, finalists_.end(), first->objective + validation_.tie(), {},
        &ScoredSetting::objective);
    const auto smallest = std::ranges::min_element(first, ties_end, {}, size);
    std::rotate(first, smallest, smallest + 1);
  }
  finalists_.resize(std::min(finalists_.size(), kMostFinalists));
  return {std::move(finalists_), std::move(tried_)};
}

}  // namespace orrery::atlas
