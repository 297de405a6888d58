#include <algorithm>
#include <cmath>
#include <utility>

#include "core/atlas/dynamics/kinds.h"
#include "core/atlas/dynamics/wave_dynamics.h"
#include "core/atlas/selection/penalty_search.h"
#include "core/atlas/selection/search.h"
#include "fmt/format.h"

namespace orrery::atlas {
namespace {

// The winner is fitted only once, so it can afford more pairs than a trial.
constexpr Index kRefitThoroughness = 4;

// A model on all the training rows. It has no dynamics if the solve failed.
struct Refit {
  Fitted fitted;
  PreparedFit fit;  // Its guard is not yet applied.
};

absl::StatusOr<Refit> RefitWith(const ChartMaker& make_charts,
                                const Snapshots& data,
                                const std::vector<Range>& training,
                                const Setting& setting, const Texture& texture,
                                const Progress& progress) {
  Refit refit;
  ASSIGN_OR_RETURN(refit.fitted, make_charts(setting));
  Model& model = refit.fitted.model;
  model.switches = Switches(model.geometry, model.envelope.mean);
  ASSIGN_OR_RETURN(
      const CentroidDistances distances,
      CentroidDistances::Measure(data, model.geometry.centroids, progress));
  Needs needs = setting.learner->NeedsOf(setting, texture);
  needs.pairs *= kRefitThoroughness;
  if (setting.denoise) needs.refining_rows *= kRefitThoroughness;
  ASSIGN_OR_RETURN(refit.fit,
                   PreparedFit::Create({data, training, distances}, model,
                                       setting, needs, progress));
  model.dynamics = refit.fit.solver.solve(setting);
  return refit;
}

absl::Status Undetermined(const Options& options) {
  return absl::InvalidArgumentError(
      options.linear_penalty || options.quadratic_penalty
          ? "the penalties are too small for these data to determine the "
            "dynamics: raise them, or leave them out"
          : "these data do not determine dynamics of that form: leave out "
            "`form` and its options, or give longer trajectories");
}

absl::StatusOr<Fitted> FitSimplest(ChartFitter& fitter,
                                   const ChartMaker& make_charts,
                                   const Options& options,
                                   const std::vector<Range>& training,
                                   const Progress& progress) {
  ASSIGN_OR_RETURN(const Index rank,
                   options.rank ? *options.rank : fitter.RankByEnergy());
  const Texture texture = {.room = TypicalLength(training)};
  const std::vector<Candidate> candidates =
      ProposeAll({options, texture, std::min(rank, fitter.data().cols())});
  if (candidates.empty()) return Undetermined(options);
  const Setting setting = {candidates[0],
                           options.clusters.value_or(1),
                           rank,
                           options.band.value_or(1),
                           options.linear_penalty.value_or(1e-10),
                           options.quadratic_penalty.value_or(1e-6)};
  ASSIGN_OR_RETURN(Refit refit, RefitWith(make_charts, fitter.data(), training,
                                          setting, texture, progress));
  if (refit.fitted.model.dynamics == nullptr) return Undetermined(options);
  refit.fitted.summary.warnings.push_back(
      fmt::format("{}, so this is the simplest model ({}), and nothing is "
                  "known about how well it forecasts",
                  PlanHoldOut(training)
                      ? "no setting could be tried on held-out rows"
                      : fmt::format("{} snapshots are too few to hold any out",
                                    fitter.data().rows()),
                  setting.name));
  return std::move(refit.fitted);
}

// Gives the refitted model the guard if it needs it. Returns how much worse
// than in validation it scores on the same stretches, which it has now seen.
absl::StatusOr<double> Revalidate(Refit& refit, ScoredSetting& scored,
                                  const Snapshots& data,
                                  const ValidationSet& validation,
                                  const Options& options,
                                  const Progress& progress) {
  Model& model = refit.fitted.model;
  Setting& setting = scored.setting;
  const Validator validator = validation.validator().On(data, model.envelope);
  ASSIGN_OR_RETURN(RunErrors errors, validator.Score(model, progress));
  // Features drawn from other rows can be stable under other penalties.
  if (setting.units > 0 && setting.penalties > 0 && !options.linear_penalty &&
      !options.quadratic_penalty) {
    const double penalty = setting.linear_penalty;
    for (const double factor : {1e3, 1e-3, 1e6}) {
      if (errors.score < scored.errors.score) break;
      Setting other = setting;
      other.linear_penalty = other.quadratic_penalty = factor * penalty;
      Model rival = {model.geometry,
                     model.envelope,
                     {},
                     refit.fit.solver.solve(other),
                     model.switches};
      if (rival.dynamics == nullptr) continue;
      ASSIGN_OR_RETURN(const RunErrors own, validator.Score(rival, progress));
      if (own.score >= errors.score) continue;
      errors = own;
      setting = other;
      model.dynamics = rival.dynamics;
    }
  }
  double guard_cost = 0;
  // Noisy starts escape too rarely for any trial to show it, and a model whose
  // runs get lost foresees no growth that the guard could falsify.
  if (!scored.grows && validation.texture().noise > 0 &&
      errors.curve.errors.back() > 3 * kHorizonError)
    setting.guard = true;
  if (!setting.guard && !scored.grows) {
    ASSIGN_OR_RETURN(
        setting.guard,
        validator.Diverges(model, 96, refit.fit.needs.step_work, progress));
    if (setting.guard) guard_cost = 0.1;
  }
  if (setting.guard) {
    model.dynamics = WithGuard(model.dynamics, refit.fit.guard);
    ASSIGN_OR_RETURN(errors, validator.Score(model, progress));
  }
  return errors.score + guard_cost - scored.errors.score;
}

Trial ToTrial(const ScoredSetting& scored, double dt) {
  const RunErrors& errors = scored.errors;
  return {scored.setting, errors.error, errors.horizon * dt, errors.diverged};
}

std::string Describe(const Setting& setting) {
  std::string what = fmt::format("{} dynamics", setting.name);
  if (!setting.periodic_axes.empty()) {
    return fmt::format(
        "an equation with {} in a Fourier chart, periodic along {} {}",
        setting.name == kTriadsTag ? "free triads" : "smooth coefficients",
        setting.periodic_axes.size() > 1 ? "axes" : "axis",
        fmt::join(setting.periodic_axes, " and "));
  }
  if (setting.units > 0) {
    what += fmt::format(" of {} units", setting.units);
  } else if (!setting.learner->plain()) {
    what += fmt::format(" of degree {}", setting.degree);
  }
  if (setting.components > 0)
    what += fmt::format(" on {} components", setting.components);
  if (setting.delays > 1) what += fmt::format(" of {} delays", setting.delays);
  return what;
}

void Explain(const Options& options, const Selection& selection,
             Summary& summary) {
  const Trial& chosen = selection.chosen;
  const Setting& setting = chosen.setting;
  std::string what = Describe(setting);
  if (setting.penalties == 2 &&
      (!setting.precise ||
       setting.linear_penalty != setting.quadratic_penalty)) {
    what += fmt::format(" (penalties {:g} and {:g})", setting.linear_penalty,
                        setting.quadratic_penalty);
  } else if (setting.penalties > 0) {
    what += fmt::format(" (penalty {:g})", setting.linear_penalty);
  }
  if (setting.band > 1) what += fmt::format(" on a band of {:g}", setting.band);
  if (!options.rank) what = fmt::format("rank {}, {}", setting.rank, what);
  if (!options.clusters) {
    what = fmt::format("{} chart{}, {}", setting.clusters,
                       setting.clusters > 1 ? "s" : "", what);
  }
  summary.choices.push_back(fmt::format(
      "{}: the smallest model that ties for the best of {} setting{}, in "
      "closed-loop runs on {} held-out snapshots",
      what, selection.trials.size(), selection.trials.size() > 1 ? "s" : "",
      selection.held_out_snapshots));
  if (setting.denoise) {
    summary.choices.emplace_back(
        "the data is noisy, so the dynamics were fitted to many steps at once, "
        "and a filter estimates each start from the rows before it");
  }
  if (setting.guard) {
    summary.choices.emplace_back(
        "the guard is on, because runs can diverge without it: it scales back "
        "a "
        "state that goes well outside the range of the training data");
  }
}

}  // namespace

absl::StatusOr<Fitted> RefitWinner(
    SearchResult result, const ValidationSet& validation, const Snapshots& data,
    const std::vector<Range>& training, const ChartMaker& make_charts,
    const Options& options, const Progress& progress) {
  ASSIGN_OR_RETURN(const RunErrors mean, validation.validator().ScoreMean());

  // More data nearly always makes the winner better. If its score worsens
  // instead, the next ones get their turn.
  std::optional<Fitted> best;
  const ScoredSetting* winner = nullptr;
  double best_score = 0;
  for (ScoredSetting& scored : result.finalists) {
    ASSIGN_OR_RETURN(Refit refit,
                     RefitWith(make_charts, data, training, scored.setting,
                               validation.texture(), progress));
    if (refit.fitted.model.dynamics == nullptr) continue;
    ASSIGN_OR_RETURN(
        const double loss,
        Revalidate(refit, scored, data, validation, options, progress));
    const double score = scored.objective + std::max(0.0, loss);
    if (!best.has_value() || score < best_score) {
      best = std::move(refit.fitted);
      winner = &scored;
      best_score = score;
    }
    if (loss < 0.3) break;
  }
  if (!best.has_value()) return Undetermined(options);

  const double dt = data.layout().step();
  Selection selection = {
      ToTrial(*winner, dt),
      mean.error,
      CountRows(validation.plan().stretches),
      validation.validator().runs(),
      static_cast<double>(validation.validator().steps()) * dt,
      {},
      mean.score - best_score};
  for (const ScoredSetting& tried : result.tried)
    selection.trials.push_back(ToTrial(tried, dt));
  Explain(options, selection, best->summary);
  best->summary.selection = std::move(selection);
  Model& finalist = best->finalist.emplace();
  finalist.geometry = winner->charts;
  finalist.envelope.mean = best->model.envelope.mean;
  finalist.envelope.spread = best->model.envelope.spread;
  finalist.envelope.largest_distance = best->model.envelope.largest_distance;
  // The stated errors are then those of a model with the guard, even if only
  // the refit needed it.
  finalist.SetDynamics(winner->setting.guard
                           ? WithGuard(winner->dynamics, winner->guard)
                           : winner->dynamics);
  return *std::move(best);
}

absl::StatusOr<Fitted> FitLearned(ChartFitter& fitter, const Options& options,
                                  const std::vector<Range>& training,
                                  const Progress& progress) {
  if (std::ranges::max(training, {}, &Range::size).size() < 2) {
    return InvalidArgument(
        "no trajectory has two snapshots, so there are no steps to learn from: "
        "put consecutive snapshots in one file, or use `dynamics=none`");
  }
  const auto make_charts =
      [&](const Setting& setting) -> absl::StatusOr<Fitted> {
    ASSIGN_OR_RETURN(const Partition partition, fitter.Split(setting.clusters));
    return fitter.FitCharts(partition, options.rank.value_or(setting.rank),
                            training);
  };
  const std::optional<HoldOut> plan = PlanHoldOut(training);
  if (!plan.has_value())
    return FitSimplest(fitter, make_charts, options, training, progress);
  ASSIGN_OR_RETURN(const ValidationSet validation,
                   ValidationSet::Create(fitter, *plan, options));
  ASSIGN_OR_RETURN(SearchResult result,
                   SearchSettings(fitter, validation, options, progress));
  if (result.finalists.empty())
    return FitSimplest(fitter, make_charts, options, training, progress);
  for (ScoredSetting& scored : result.finalists)
    scored.charts = fitter.Lift(scored.charts);
  return RefitWinner(std::move(result), validation, fitter.data(), training,
                     make_charts, options, progress);
}

}  // namespace orrery::atlas
