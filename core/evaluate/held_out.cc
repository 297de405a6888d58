#include "core/evaluate/held_out.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace orrery {
namespace {

constexpr Index kLongestLead = 1000;
constexpr Index kHeldOutStarts = 24;
constexpr Index kHeldOutLeadTimes = 32;
constexpr Index kRatedLeadTimes = 16;
// Squared errors below this are all equally good, and a run counts for no more
// than the other.
constexpr double kLeastSquaredError = 1e-12;
constexpr double kMostSquaredError = 100;

}  // namespace

Index LongestHeldOutLead(const Snapshots& data, const HoldOut& split,
                         Index window) {
  // A stretch that opens a trajectory spends its first rows on the history.
  Index room = 0;
  for (const Range stretch : split.stretches) {
    const Index first = data.ExtentOf(stretch.begin).begin + window;
    room = std::max(room, stretch.end - std::max(stretch.begin, first - 1));
  }
  return std::min(kLongestLead, room * 3 / 4);
}

absl::StatusOr<std::optional<Evaluation>> EvaluateHeldOut(
    const Model& model, const Snapshots& data, uint64_t seed,
    const Progress& progress) {
  const std::optional<HoldOut> split = PlanHoldOut(data);
  if (!split) return std::nullopt;
  const Signature& signature = model.signature();
  Evaluation result;
  result.snapshots = CountRows(split->stretches);
  result.dt = data.layout().step();
  Trials& trials = result.trials;
  trials.stride = signature.lag;
  trials.leads = SpreadLeads(LongestHeldOutLead(data, *split, signature.window),
                             kHeldOutLeadTimes, trials.stride);
  trials.starts = SpreadStarts(data, split->stretches, signature.window,
                               trials.leads.back(), kHeldOutStarts);
  if (trials.starts.empty()) return std::nullopt;
  const auto add = [&](const std::string& name, const Model& one,
                       std::vector<Score>& scores) -> absl::Status {
    ASSIGN_OR_RETURN(
        scores.emplace_back(Score{name}).forecast,
        ScoreForecasts(one, data, trials, model.metric(),
                       {.seed = seed, .paths = kHeldOutPaths}, progress));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(add("the model", model, result.models));
  for (const auto& [name, baseline] : Baselines(model, data))
    RETURN_IF_ERROR(add(name, baseline, result.baselines));
  result.verdict = VerdictOn(result);
  return result;
}

ErrorCurve MeanErrors(const Evaluation& evaluation) {
  ErrorCurve curve;
  for (const double error : evaluation.models[0].forecast->mean_errors) {
    if (!std::isfinite(error)) break;
    curve.leads.push_back(evaluation.trials.leads[curve.errors.size()] /
                          evaluation.trials.stride);
    curve.errors.push_back(error);
  }
  return curve;
}

absl::StatusOr<Ratings> RateHeldOut(const std::vector<Model>& models,
                                    const Snapshots& data, uint64_t seed,
                                    const Progress& progress) {
  Ratings ratings;
  const std::optional<HoldOut> split = PlanHoldOut(data);
  if (!split) return ratings;
  Index window = 1;
  for (const Model& model : models)
    window = std::max(window, model.signature().window);
  // The longest leads have too few starts apart to tell models by.
  const Trials trials =
      TrialsWithin(data, split->stretches, window,
                   SpreadLeads(LongestHeldOutLead(data, *split, window) * 2 / 3,
                               kRatedLeadTimes, models[0].signature().lag),
                   std::clamp<Index>((1 << 16) / data.cols(), 16, 96));
  if (trials.starts.empty()) return ratings;
  ratings.chance = 1 / std::sqrt(CountRows(split->stretches));
  for (const Model& model : models) {
    Matrix squares =
        Matrix::Zero(std::ssize(trials.starts), std::ssize(trials.leads));
    Matrix counts = squares;
    const auto visit = [&](Index i, Index l, const auto&,
                           const auto& difference) {
      squares(i, l) = std::fmin(
          std::pow(models[0].metric().Error(difference), 2), kMostSquaredError);
      counts(i, l) = 1;
    };
    RETURN_IF_ERROR(RunTrials(model, data, trials,
                              {.seed = seed, .paths = kHeldOutPaths}, progress,
                              visit));
    const Index reached = (counts.colwise().sum().array() > 0).count();
    const Eigen::ArrayXd means =
        (squares.colwise().sum().array() / counts.colwise().sum().array())
            .head(reached);
    ratings.of.push_back(
        {(means + kLeastSquaredError).log().mean(), std::sqrt(means[0])});
  }
  return ratings;
}

}  // namespace orrery
