#include "core/atlas/selection/penalty_search.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

constexpr int kLowestExponent = -14;
constexpr int kLowestPreciseExponent = -30;
constexpr int kHighestExponent = 1;
// A move must lower the score by this much to be followed further.
constexpr double kWorthwhileGain = 0.02;

int ExponentOf(double penalty) {
  return penalty > 0 ? static_cast<int>(std::lround(std::log10(penalty)))
                     : kLowestExponent;
}

}  // namespace

absl::StatusOr<PreparedFit> PreparedFit::Create(
    const ChartPairs::Training& training, const Model& charts,
    const Setting& setting, const Needs& needs, const Progress& progress) {
  ASSIGN_OR_RETURN(
      const ChartPairs pairs,
      ChartPairs::Create(training, charts.geometry, charts.switches,
                         setting.band, needs, progress));
  ASSIGN_OR_RETURN(auto solver, setting.learner->Fit(pairs, setting, progress));
  return PreparedFit{std::move(solver), needs, FitGuard(pairs)};
}

absl::StatusOr<PreparedFit> PreparedFit::ForTrial(
    const ValidationSet& validation, const CentroidDistances& distances,
    const Model& charts, const Setting& setting, const Progress& progress) {
  return Create({validation.data(), validation.plan().training, distances},
                charts, setting,
                setting.learner->NeedsOf(setting, validation.texture()),
                progress);
}

Setting PenaltySearch::SettingAt(Exponents exponents) const {
  Setting setting = setting_;
  if (setting.penalties >= 1) {
    setting.linear_penalty =
        options_.linear_penalty.value_or(std::pow(10, exponents.first));
  }
  if (setting.penalties >= 2) {
    setting.quadratic_penalty =
        options_.quadratic_penalty.value_or(std::pow(10, exponents.second));
  }
  return setting;
}

Model PenaltySearch::ModelOf(const Attempt& attempt, bool guard) const {
  Model model = charts_;
  model.dynamics =
      guard ? WithGuard(attempt.dynamics, fit_.guard) : attempt.dynamics;
  return model;
}

absl::StatusOr<ScoredSetting> PenaltySearch::Score(const Attempt& attempt,
                                                   bool guard) {
  ScoredSetting scored = {attempt.scored.setting, {}};
  scored.setting.guard = guard;
  ASSIGN_OR_RETURN(scored.errors,
                   validator_.Score(ModelOf(attempt, guard), progress_));
  // The more terms for each row, the more a good score may be luck. Delays cost
  // the user the choice of starting from a single snapshot.
  // A penalty that visibly bends the linear terms must gain more than luck
  // could.
  const double costs = (guard ? 2 : 0) + (setting_.delays > 1 ? 2 : 0) +
                       std::min(1.0, 3 * scored.setting.linear_penalty);
  scored.objective =
      scored.errors.score + costs * validation_.tie() +
      static_cast<double>(setting_.clusters * fit_.needs.terms) /
          static_cast<double>(CountRows(validation_.plan().training));
  steps_ += validator_.runs() * validator_.steps();
  return scored;
}

absl::Status PenaltySearch::Try(const std::vector<Exponents>& list) {
  std::vector<Exponents> fresh;
  for (auto [linear, quadratic] : list) {
    // An exponent that has no effect is held at 0, so that nothing runs twice.
    if (options_.linear_penalty || setting_.penalties < 1) linear = 0;
    if (options_.quadratic_penalty || setting_.penalties < 2) quadratic = 0;
    const int lowest =
        setting_.precise ? kLowestPreciseExponent : kLowestExponent;
    const Exponents exponents = {
        std::clamp(linear, lowest, kHighestExponent),
        std::clamp(quadratic, lowest, kHighestExponent)};
    if (trials_.try_emplace(exponents).second) fresh.push_back(exponents);
  }
  return TryParallelFor(std::ssize(fresh), [&](Index i) -> absl::Status {
    Attempt attempt = {{SettingAt(fresh[i]), {}}, {}};
    attempt.dynamics = fit_.solver.solve(attempt.scored.setting);
    if (attempt.dynamics == nullptr) return absl::OkStatus();
    ASSIGN_OR_RETURN(attempt.scored, Score(attempt, false));
    if (attempt.scored.errors.diverged > 0) {
      ASSIGN_OR_RETURN(attempt.scored, Score(attempt, true));
    }
    trials_.at(fresh[i]) = std::move(attempt);
    return absl::OkStatus();
  });
}

std::optional<PenaltySearch::Exponents> PenaltySearch::Leader() const {
  std::optional<Exponents> leader;
  double least = 0;
  for (const auto& [exponents, attempt] : trials_) {
    // Of penalties that only round-off tells apart, the largest.
    if (attempt.has_value() &&
        (!leader || attempt->scored.objective <= least + 1e-3)) {
      least = leader ? std::min(least, attempt->scored.objective)
                     : attempt->scored.objective;
      leader = exponents;
    }
  }
  return leader;
}

absl::Status PenaltySearch::Climb(const std::vector<Exponents>& moves) {
  const auto objective = [&](Exponents at) {
    return trials_.at(at)->scored.objective;
  };
  for (int round = 0; round < 4 && Leader().has_value(); ++round) {
    const Exponents from = *Leader();
    std::vector<Exponents> next = moves;
    for (auto& [linear, quadratic] : next) {
      linear += from.first;
      quadratic += from.second;
    }
    RETURN_IF_ERROR(Try(next));
    if (objective(*Leader()) > objective(from) - kWorthwhileGain) break;
  }
  return absl::OkStatus();
}

absl::Status PenaltySearch::Scan() {
  std::vector<Exponents> diagonal;
  if (setting_.precise) {
    // No penalty far below the square of the noise has any effect.
    const double noise = validation_.texture().noise;
    const int first = noise > 1e-5 && noise < 0.5 ? -14 : -27;
    const int stride = first / -4;
    for (int i = 0; i < 4; ++i)
      diagonal.emplace_back(first + i * stride, first + i * stride);
    RETURN_IF_ERROR(Try(diagonal));
    return Climb({{-3, -3}, {3, 3}});
  }
  for (int exponent = -12; exponent <= 0; exponent += 2) {
    diagonal.emplace_back(exponent, exponent);
  }
  RETURN_IF_ERROR(Try(diagonal));
  return Climb({{-1, -1}, {1, 1}, {-2, 0}, {2, 0}, {0, -2}, {0, 2}});
}

absl::Status PenaltySearch::WalkFrom(double linear, double quadratic) {
  RETURN_IF_ERROR(Try({{ExponentOf(linear), ExponentOf(quadratic)}}));
  const int stride = setting_.precise ? 3 : 1;
  return Leader().has_value() ? Climb({{-stride, -stride}, {stride, stride}})
                              : Scan();
}

absl::Status PenaltySearch::CheckStability(Attempt& attempt) {
  if (attempt.scored.setting.guard) return absl::OkStatus();
  steps_ += validator_.runs() * validator_.long_run_steps();
  ASSIGN_OR_RETURN(
      const bool diverges,
      validator_.Diverges(ModelOf(attempt, false), validator_.runs(),
                          fit_.needs.step_work, progress_));
  if (!diverges) return absl::OkStatus();
  // Growth is real if holding runs to the training data's range spoils them.
  Guard tight = fit_.guard;
  for (Vector& factors : tight) factors *= kGuardRoom;
  Model held = charts_;
  held.dynamics = WithGuard(attempt.dynamics, std::move(tight));
  ASSIGN_OR_RETURN(const RunErrors spoiled, validator_.Score(held, progress_));
  const RunErrors& free = attempt.scored.errors;
  // Only a model that foresees the growth closely is trusted to carry it on.
  attempt.scored.grows = spoiled.score > free.score + 1 &&
                         free.curve.errors.back() < 10 * kHorizonError;
  if (attempt.scored.grows) return absl::OkStatus();
  ASSIGN_OR_RETURN(attempt.scored, Score(attempt, true));
  return absl::OkStatus();
}

// The held-out stretches can miss a part of the recording, such as a transient.
// Doing well on training rows proves little, but doing badly there counts.
absl::Status PenaltySearch::CheckEverywhere(Attempt& attempt) {
  ScoredSetting& scored = attempt.scored;
  // Runs that stay close and yet need the guard go wrong after the held-out
  // ones have ended.
  const bool late = scored.setting.guard &&
                    scored.errors.curve.errors.back() < 0.1 * kHorizonError;
  std::optional<Validator> validator =
      validation_.validator().Everywhere(setting_.delays, late);
  if (!validator.has_value()) return absl::OkStatus();
  ASSIGN_OR_RETURN(validator, validator->Within(charts_.geometry));
  steps_ += validator->runs() * validator->steps();
  ASSIGN_OR_RETURN(
      const RunErrors errors,
      validator->Score(ModelOf(attempt, scored.setting.guard), progress_));
  scored.objective += std::max(0.0, errors.score - scored.errors.score) / 2;
  return absl::OkStatus();
}

absl::StatusOr<Verdict> PenaltySearch::Run(double to_beat) {
  if (trials_.empty())
    RETURN_IF_ERROR(from_ ? WalkFrom(from_->first, from_->second) : Scan());
  const auto verdict = [&](std::optional<ScoredSetting> best) {
    return Verdict{std::move(best), std::ssize(trials_), steps_};
  };
  while (Leader().has_value()) {
    Attempt& leader = *trials_.at(*Leader());
    ScoredSetting best = leader.scored;
    if (best.objective >= to_beat) return verdict(best);
    if (leader.checked) {
      best.charts = charts_.geometry;
      best.dynamics = leader.dynamics;
      best.guard = fit_.guard;
      return verdict(best);
    }
    leader.checked = true;
    RETURN_IF_ERROR(CheckStability(leader));
    RETURN_IF_ERROR(CheckEverywhere(leader));
  }
  return verdict(std::nullopt);
}

}  // namespace orrery::atlas
