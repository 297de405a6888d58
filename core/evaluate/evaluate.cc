#include "core/evaluate/evaluate.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/base/check_range.h"
#include "core/base/percent.h"
#include "core/data/forcing.h"
#include "core/evaluate/scores.h"
#include "core/formats/conform.h"
#include "core/linalg/parallel.h"
#include "core/model/run.h"

namespace orrery {
namespace {

constexpr Index kMostStarts = 10'000;
constexpr Index kUsualSteps = 1000;
// Each lead time costs a whole state for each start, so wide states have fewer.
constexpr Index kLeadTimes = 100;
constexpr Index kFewestLeadTimes = 24;
constexpr Index kValuesAtLeads = 1 << 21;
constexpr Index kMostLongRunStates = 200'000;

// Sets the starts and leads, and returns the rows of the long run.
absl::StatusOr<Range> PlanTrials(const std::vector<Candidate>& candidates,
                                 const std::vector<Baseline>& baselines,
                                 const EvaluateOptions& options,
                                 Trials& trials) {
  const Snapshots& data = candidates[0].truth;
  const Range longest = data.Longest();
  Index history = 1;
  Index window = 1;
  for (const Candidate& candidate : candidates) {
    const Signature& signature = candidate.model.signature();
    history = std::max(history, signature.history);
    window = std::max(window, signature.window);
    trials.stride =
        std::min(longest.size(), std::lcm(trials.stride, signature.lag));
  }
  for (const Baseline& baseline : baselines)
    history = std::max(history, baseline.model.signature().history);
  // What can use a long history must make do with the rows that are left.
  const Index spare = longest.size() - options.steps.value_or(0);
  history = std::max(std::min(history, (spare + 1) / 2),
                     std::min(window, longest.size() - 1));
  const Index room = longest.size() - history;
  const Index stride = trials.stride;
  if (room < stride) {
    return InvalidArgument(
        "the longest trajectory has {} rows, too few to compare a step of "
        "every model with",
        longest.size());
  }
  const Index steps =
      options.steps.value_or(std::max(stride, std::min(kUsualSteps, room / 2)));
  if (steps < stride || steps > room) {
    return InvalidArgument(
        "steps is {}, but must be from {} to {} for a longest trajectory of {} "
        "rows",
        steps, stride, room, longest.size());
  }
  RETURN_IF_ERROR(CheckRange<Index>("starts", options.starts, 1, kMostStarts));
  trials.leads = SpreadLeads(
      steps,
      std::clamp(kValuesAtLeads / data.cols(), kFewestLeadTimes, kLeadTimes),
      stride);
  trials.starts = SpreadStarts(data, data.extents(), history,
                               trials.leads.back(), options.starts);
  const Index first = longest.begin + history - 1;
  return Range{
      first, first + 1 + std::min(room / stride, kMostLongRunStates) * stride};
}

absl::StatusOr<Score> ScoreProjection(const Candidate& candidate,
                                      const Metric& metric,
                                      const Progress& progress) {
  const auto& [name, model, truth] = candidate;
  double done = 0;
  const auto report = [&, rows = truth.rows()](Projection block) {
    done += static_cast<double>(block.arrays["residual"].shape[0]);
    return progress.Report("projecting", done / static_cast<double>(rows));
  };
  Score score = {name};
  ASSIGN_OR_RETURN(
      score.projection,
      Project(model, truth, BlockRows(truth.cols()), false, report, &metric));
  ASSIGN_OR_RETURN(score.measures,
                   model.rom().Measure(model.transform().Apply(truth),
                                       model.transform().scale(), progress));
  return score;
}

// Returns what holds for every run, such as that a parameter extrapolates.
absl::StatusOr<std::vector<std::string>> CheckForcing(
    const Candidate& candidate) {
  const auto& [name, model, truth] = candidate;
  ASSIGN_OR_RETURN(const Model ready, model.For({}, truth, 0));
  if (truth.layout().drivers.inputs.empty()) return ready.warnings();
  ASSIGN_OR_RETURN(std::vector<std::string> warnings,
                   CheckInputs(model.signature().drivers.inputs,
                               InputsOf(truth).trajectories(), {}));
  std::ranges::copy(ready.warnings(), back_inserter(warnings));
  return warnings;
}

// One that diverges less often wins, whatever its error. Null if none ran.
const Score* BestOf(const std::vector<Score>& scores) {
  const auto best = std::ranges::min_element(scores, {}, [](const Score& one) {
    return one.forecast
               ? std::pair(one.forecast->diverged, one.forecast->mean_error)
               : std::pair(2.0, 0.0);
  });
  return best != scores.end() && best->forecast ? &*best : nullptr;
}

// The metric of `owner`, for the values of `other` in their order.
absl::StatusOr<Metric> MetricFor(const Candidate& owner,
                                 const Candidate& other) {
  Metric metric = owner.model.metric();
  metric.angles = other.model.metric().angles;
  if (metric.weights.size() == 0) return metric;
  ASSIGN_OR_RETURN(
      const Snapshots weights,
      Snapshots::Create(owner.truth.layout(), {{MakeSource(metric.weights)}}));
  ASSIGN_OR_RETURN(const Snapshots arranged,
                   Conform(weights, other.truth.layout(), other.name));
  ASSIGN_OR_RETURN(metric.weights, arranged.Read({0, 1}));
  return metric;
}

}  // namespace

std::string VerdictOn(const Evaluation& evaluation) {
  const Score* model = BestOf(evaluation.models);
  const Score* baseline = BestOf(evaluation.baselines);
  if (model == nullptr || baseline == nullptr) return "";
  const ForecastScore& ours = *model->forecast;
  const double theirs = baseline->forecast->mean_error;
  const std::string who =
      model->name +
      (evaluation.models.size() > 1 ? " forecasts best, and" : "");
  if (ours.diverged > 0) {
    return fmt::format("{} diverges from {} of the starts.", who,
                       FormatPercent(ours.diverged));
  }
  // A smaller gain is within the noise of a few dozen starts.
  const bool beats = ours.mean_error < 0.95 * theirs;
  const bool ties =
      baseline->name == kAutoregressionName &&
      ours.mean_error < 1.05 * theirs &&
      std::ranges::all_of(evaluation.baselines, [&](const Score& other) {
        return &other == baseline || !other.forecast ||
               ours.mean_error < 0.95 * other.forecast->mean_error;
      });
  return fmt::format("{} {}: a mean error of {}, against {} for \"{}\".", who,
                     beats  ? "beats every baseline"
                     : ties ? "is as good as the best baseline"
                            : "is no better than a baseline",
                     FormatPercent(ours.mean_error), FormatPercent(theirs),
                     baseline->name);
}

absl::StatusOr<Evaluation> Evaluate(const std::vector<Candidate>& candidates,
                                    const EvaluateOptions& options,
                                    const Progress& progress) {
  if (candidates.empty()) return InvalidArgument("there is no model to score");
  const Candidate& strictest =
      *std::ranges::min_element(candidates, {}, [](const Candidate& one) {
        const Metric& own = one.model.metric();
        return std::tuple(own.weights.size() == 0, own.spread, one.name);
      });
  // The baselines are those of the model that has the most.
  const Candidate* host = &strictest;
  std::vector<Baseline> baselines = Baselines(host->model, host->truth);
  for (const Candidate& candidate : candidates) {
    RETURN_IF_ERROR(candidate.model.transform().CheckDates(candidate.truth));
    std::vector<Baseline> own = Baselines(candidate.model, candidate.truth);
    if (own.size() <= baselines.size()) continue;
    host = &candidate;
    baselines = std::move(own);
  }
  Evaluation result;
  result.snapshots = strictest.truth.rows();
  result.dt = strictest.truth.layout().step();
  const auto moves = [](const Candidate& one) {
    return one.model.signature().history > 0;
  };
  Range long_run;
  if (std::ranges::any_of(candidates, moves)) {
    ASSIGN_OR_RETURN(long_run,
                     PlanTrials(candidates, baselines, options, result.trials));
    result.long_run_rows = long_run.size() - 1;
  }
  // Scores a candidate's runs and, if it is the host, those of the baselines.
  const auto score_runs = [&](const Candidate& candidate, const Metric& metric,
                              Score& score) -> absl::Status {
    std::vector<std::pair<const Model*, Score*>> entries;
    if (moves(candidate)) entries.emplace_back(&candidate.model, &score);
    if (&candidate == host && long_run.size() > 0) {
      result.baselines.reserve(baselines.size());
      for (const auto& [name, baseline] : baselines)
        entries.emplace_back(&baseline,
                             &result.baselines.emplace_back(Score{name}));
    }
    if (entries.empty()) return absl::OkStatus();
    const RunOptions run = {.seed = options.seed};
    for (const auto& [model, own] : entries) {
      ASSIGN_OR_RETURN(own->forecast,
                       ScoreForecasts(*model, candidate.truth, result.trials,
                                      metric, run, progress));
    }
    ASSIGN_OR_RETURN(const LongRunJudge judge,
                     LongRunJudge::Create(candidate.truth, long_run,
                                          result.trials, metric, progress));
    return TryParallelFor(std::ssize(entries), [&](Index i) -> absl::Status {
      ASSIGN_OR_RETURN(entries[i].second->long_run,
                       judge.Score(*entries[i].first, run, progress));
      return absl::OkStatus();
    });
  };

  for (const Candidate& candidate : candidates) {
    ASSIGN_OR_RETURN(const Metric metric, MetricFor(strictest, candidate));
    ASSIGN_OR_RETURN(Score score, ScoreProjection(candidate, metric, progress));
    // A few unfamiliar states are usual in any new data.
    const Index unfamiliar = score.projection.value().unfamiliar;
    if (10 * unfamiliar > result.snapshots) {
      result.warnings.push_back(fmt::format(
          "{} of the {} states are unlike those that {} was fitted to",
          unfamiliar, result.snapshots, candidate.name));
    }
    if (moves(candidate)) {
      ASSIGN_OR_RETURN(const auto warnings, CheckForcing(candidate));
      for (const std::string& line : warnings)
        result.warnings.push_back(candidate.name + ": " + line);
    }
    RETURN_IF_ERROR(score_runs(candidate, metric, score));
    result.models.push_back(std::move(score));
  }
  result.verdict = VerdictOn(result);
  return result;
}

}  // namespace orrery
