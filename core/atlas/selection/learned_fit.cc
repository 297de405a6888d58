#include <algorithm>
#include <cmath>
#include <utility>

#include "core/atlas/dynamics/kinds.h"
#include "core/atlas/selection/penalty_search.h"
#include "core/atlas/selection/search.h"

namespace orrery::atlas {
namespace {

// The winner is fitted only once, so it can afford more pairs than a trial.
constexpr Index kRefitThoroughness = 4;

// A model on all the training rows. It has no dynamics if the solve failed.
struct Refit {
  Fitted fitted;
  Guard guard;  // Not yet applied.
};

absl::StatusOr<Refit> RefitWith(ChartFitter& fitter, const Options& options,
                                const Setting& setting,
                                const std::vector<Range>& training,
                                const Progress& progress) {
  ASSIGN_OR_RETURN(const Partition partition, fitter.Split(setting.clusters));
  Refit refit;
  ASSIGN_OR_RETURN(
      refit.fitted,
      fitter.FitCharts(partition, options.rank.value_or(setting.rank),
                       training));
  Model& model = refit.fitted.model;
  model.switches = Switches(model.geometry, model.envelope.mean);
  ASSIGN_OR_RETURN(const CentroidDistances distances,
                   CentroidDistances::Measure(
                       fitter.data(), model.geometry.centroids, progress));
  ASSIGN_OR_RETURN(
      PreparedFit fit,
      PreparedFit::Create({fitter.data(), training, distances}, model, setting,
                          kRefitThoroughness, progress));
  model.dynamics = fit.solve(setting);
  refit.guard = std::move(fit.guard);
  return refit;
}

absl::Status PenaltiesTooSmall() {
  return InvalidArgument(
      "the penalties are too small for these data to determine the dynamics: "
      "raise them, or leave them out");
}

absl::StatusOr<Fitted> FitSimplest(ChartFitter& fitter, const Options& options,
                                   const std::vector<Range>& training,
                                   const Progress& progress) {
  ASSIGN_OR_RETURN(const Index rank,
                   options.rank ? *options.rank : fitter.RankByEnergy());
  const Setting setting = {ProposeAll(options).at(0).at(0),
                           options.clusters.value_or(1),
                           rank,
                           options.band.value_or(1),
                           options.linear_penalty.value_or(1e-10),
                           options.quadratic_penalty.value_or(1e-6)};
  ASSIGN_OR_RETURN(Refit refit,
                   RefitWith(fitter, options, setting, training, progress));
  if (refit.fitted.model.dynamics == nullptr) return PenaltiesTooSmall();
  refit.fitted.summary.warnings.push_back(fmt::format(
      "{} snapshots are too few to hold any out, so this is the simplest model "
      "({}), and nothing is known about how well it forecasts",
      fitter.data().rows(), setting.name));
  return std::move(refit.fitted);
}

// Gives the refitted model the guard if it needs it. Returns how much worse
// than in validation it scores on the same stretches, which it has now seen.
absl::StatusOr<double> Revalidate(Refit& refit, ScoredSetting& scored,
                                  const Snapshots& data, const HoldOut& plan,
                                  const Progress& progress) {
  Model& model = refit.fitted.model;
  Setting& setting = scored.setting;
  const Validator validator(data, plan.stretches, model.envelope);
  double guard_cost = 0;
  if (!setting.guard && !scored.grows) {
    ASSIGN_OR_RETURN(setting.guard, validator.Diverges(model, 96, progress));
    if (setting.guard) guard_cost = 0.1;
    // Validation did not see this guard, so it must stop only what runs away,
    // and not a sound step just past the edge of a short recording.
    for (Vector& factors : refit.guard) factors /= 2;
  }
  if (setting.guard) model.dynamics = WithGuard(model.dynamics, refit.guard);
  ASSIGN_OR_RETURN(const RunErrors errors, validator.Score(model, progress));
  return errors.score + guard_cost - scored.errors.score;
}

Trial ToTrial(const ScoredSetting& scored, double dt) {
  const RunErrors& errors = scored.errors;
  return {scored.setting, errors.error, errors.horizon * dt, errors.diverged};
}

void Explain(const Options& options, const Selection& selection,
             Summary& summary) {
  const Trial& chosen = selection.chosen;
  const Setting& setting = chosen.setting;
  std::string what = fmt::format("{} dynamics", setting.name);
  if (setting.penalties == 1) {
    what += fmt::format(" (penalty {:g})", setting.linear_penalty);
  } else if (setting.penalties == 2) {
    what += fmt::format(" (penalties {:g} and {:g})", setting.linear_penalty,
                        setting.quadratic_penalty);
  }
  if (setting.band > 1) what += fmt::format(" on a band of {:g}", setting.band);
  if (!options.rank) what = fmt::format("rank {}, {}", setting.rank, what);
  if (!options.clusters) {
    what = fmt::format("{} chart{}, {}", setting.clusters,
                       setting.clusters > 1 ? "s" : "", what);
  }
  summary.choices.push_back(fmt::format(
      "{}: the smallest model that ties for the best of {} settings, in "
      "closed-loop runs on {} held-out snapshots",
      what, selection.trials.size(), selection.held_out_snapshots));
  if (setting.guard) {
    summary.choices.emplace_back(
        "the guard is on, because runs diverged without it: it scales back a "
        "state that leaves the range of the training data");
  }
}

}  // namespace

absl::StatusOr<Fitted> FitLearned(ChartFitter& fitter, const Options& options,
                                  const std::vector<Range>& training,
                                  const Progress& progress) {
  if (std::ranges::max(training, {}, &Range::size).size() < 2) {
    return InvalidArgument(
        "no trajectory has two snapshots, so there are no steps to learn from: "
        "put consecutive snapshots in one file, or use `dynamics=none`");
  }
  const std::optional<HoldOut> plan = PlanHoldOut(training);
  if (!plan.has_value())
    return FitSimplest(fitter, options, training, progress);
  ASSIGN_OR_RETURN(const ValidationSet validation,
                   ValidationSet::Create(fitter, *plan));
  ASSIGN_OR_RETURN(SearchResult result,
                   SearchSettings(validation, options, progress));
  if (result.finalists.empty())
    return FitSimplest(fitter, options, training, progress);
  ASSIGN_OR_RETURN(const RunErrors mean, validation.validator().ScoreMean());

  // More data nearly always makes the winner better. If its score worsens
  // instead, the next ones get their turn.
  std::optional<Fitted> best;
  const ScoredSetting* winner = nullptr;
  double best_score = 0;
  result.finalists.resize(std::min<size_t>(result.finalists.size(), 3));
  for (ScoredSetting& scored : result.finalists) {
    ASSIGN_OR_RETURN(Refit refit, RefitWith(fitter, options, scored.setting,
                                            training, progress));
    if (refit.fitted.model.dynamics == nullptr) continue;
    ASSIGN_OR_RETURN(const double loss,
                     Revalidate(refit, scored, fitter.data(), *plan, progress));
    const double score = scored.objective + std::max(0.0, loss);
    if (!best.has_value() || score < best_score) {
      best = std::move(refit.fitted);
      winner = &scored;
      best_score = score;
    }
    if (loss < 0.3) break;
  }
  if (!best.has_value()) return PenaltiesTooSmall();

  const double dt = fitter.data().layout().step();
  Selection selection = {
      ToTrial(*winner, dt),
      mean.error,
      CountRows(plan->stretches),
      validation.validator().runs(),
      static_cast<double>(validation.validator().steps()) * dt,
      {}};
  for (const ScoredSetting& tried : result.tried)
    selection.trials.push_back(ToTrial(tried, dt));
  Explain(options, selection, best->summary);
  best->summary.selection = std::move(selection);
  Model& finalist = best->finalist.emplace();
  finalist.geometry = fitter.Lift(winner->charts);
  finalist.envelope.mean = best->model.envelope.mean;
  finalist.envelope.spread = best->model.envelope.spread;
  finalist.envelope.largest_distance = best->model.envelope.largest_distance;
  finalist.SetDynamics(winner->dynamics);
  return *std::move(best);
}

}  // namespace orrery::atlas
