#include "core/evaluate/scores.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "core/base/random.h"
#include "core/model/run.h"

namespace orrery {
namespace {

// Intervals are scored at this many of a state's values, at most.
constexpr Index kMostValuesScored = 1024;
// The ranked probability score is summed over these quantiles, and their
// mirrors.
constexpr std::array kScoredShares = {0.05, 0.15, 0.25, 0.35, 0.45};

// The mean over all strides, with errors taken as linear between the leads.
double MeanOverSteps(const Matrix& errors, const Trials& trials) {
  const Vector means =
      errors.colwise().sum() / static_cast<double>(errors.rows());
  const ErrorCurve curve = {trials.leads, {means.begin(), means.end()}};
  const Index count = trials.leads.back() / trials.stride;
  double sum = 0;
  for (Index i = 1; i <= count; ++i) sum += *curve.At(i * trials.stride);
  return sum / static_cast<double>(count);
}

// The share of the values within the forecast's 90% interval, and their mean
// continuous ranked probability score. Without a calibration, that is the mean
// absolute error.
std::pair<double, double> ScoreSpread(
    const Outlook& outlook, double lead, const Metric& metric,
    const Eigen::Ref<const Vector>& difference,
    const std::vector<Index>& values) {
  static const double kInterval = NormalSizeFor(kUsualLevel);
  static const auto kSizes = [] {
    auto sizes = kScoredShares;
    for (double& share : sizes) share = NormalSizeFor(1 - 2 * share);
    return sizes;
  }();
  const auto count = static_cast<double>(values.size());
  Eigen::ArrayXd weights = Eigen::ArrayXd::Ones(std::ssize(values));
  if (metric.weights.size() > 0) weights = metric.weights(values);
  weights *= std::sqrt(static_cast<double>(difference.size())) / metric.spread;
  const Eigen::ArrayXd errors = difference(values).cwiseAbs();
  if (outlook.calibration().empty()) return {NAN, (errors * weights).mean()};
  const Outlook::Blend blend = outlook.BlendAt(lead);
  const Eigen::ArrayXd deviations = outlook.Deviations(blend, values);
  double score = 0;
  for (size_t k = 0; k < kSizes.size(); ++k) {
    const Eigen::ArrayXd widths =
        outlook.Quantile(blend, kSizes[k]) * deviations;
    score +=
        ((2 * kScoredShares[k] * widths + (errors - widths).max(0)) * weights)
            .mean();
  }
  return {
      static_cast<double>(
          (errors <= outlook.Quantile(blend, kInterval) * deviations).count()) /
          count,
      score / kSizes.size()};
}

}  // namespace

absl::StatusOr<ForecastScore> ScoreForecasts(
    const Model& model, const Snapshots& truth, const Trials& trials,
    const Metric& metric, const RunOptions& options, const Progress& progress) {
  const Index starts = std::ssize(trials.starts);
  std::vector<Outlook> outlooks;
  for (const Index row : trials.starts) {
    ASSIGN_OR_RETURN(Outlook outlook, model.OutlookFrom(truth, row));
    outlooks.push_back(std::move(outlook));
  }
  const std::vector<Index> values =
      Random(0).Stratified(truth.cols(), kMostValuesScored);
  std::vector<StateLayout::Group> columns = truth.layout().Groups();
  if (std::ssize(columns) > kMostValuesScored) columns.clear();
  // (starts, leads), infinite from where a run diverged.
  Matrix normalized =
      Matrix::Constant(starts, std::ssize(trials.leads), HUGE_VAL);
  Matrix relative = normalized;
  Matrix covered = normalized;
  Matrix ranked = normalized;
  Matrix column_squares = Matrix::Zero(starts, std::ssize(columns));
  const auto visit = [&](Index i, Index l, const auto& real,
                         const auto& difference) {
    const double distance = difference.norm();
    if (std::isnan(distance)) return;
    normalized(i, l) = metric.weights.size() == 0 ? distance / metric.spread
                                                  : metric.Error(difference);
    relative(i, l) = distance == 0 ? 0 : distance / real.norm();
    const Index steps = trials.leads[l] / model.signature().lag;
    std::tie(covered(i, l), ranked(i, l)) = ScoreSpread(
        outlooks[i], static_cast<double>(steps), metric, difference, values);
    // A lead stands for the rows since the one before.
    const auto rows = static_cast<double>(trials.leads[l] -
                                          (l > 0 ? trials.leads[l - 1] : 0));
    for (Index c = 0; c < std::ssize(columns); ++c) {
      const Range own = columns[c].values;
      column_squares(i, c) +=
          rows * difference.segment(own.begin, own.size()).squaredNorm() /
          static_cast<double>(own.size() * trials.leads.back());
    }
  };
  RETURN_IF_ERROR(RunTrials(model, truth, trials, options, progress, visit));

  ForecastScore score;
  for (const auto lead : normalized.colwise()) {
    score.mean_errors.push_back(lead.mean());
    score.median_errors.push_back(Median({lead.begin(), lead.end()}));
  }
  std::vector<Index> finite;
  for (Index i = 0; i < starts; ++i) {
    if (normalized.row(i).allFinite()) finite.push_back(i);
  }
  score.diverged =
      1 - static_cast<double>(finite.size()) / static_cast<double>(starts);
  score.mean_error = MeanOverSteps(normalized(finite, Eigen::all), trials);
  score.mean_relative_error =
      MeanOverSteps(relative(finite, Eigen::all), trials);
  score.coverage = MeanOverSteps(covered(finite, Eigen::all), trials);
  score.crps = MeanOverSteps(ranked(finite, Eigen::all), trials);
  const Matrix kept = column_squares(finite, Eigen::all);
  for (Index c = 0; c < std::ssize(columns); ++c) {
    score.columns.push_back(
        {columns[c].name, truth.layout().UnitOf(columns[c].name),
         std::sqrt(kept.col(c).sum() / static_cast<double>(finite.size()))});
  }
  const double dt = truth.layout().step();
  score.horizon = MedianHorizon(normalized, trials.leads) * dt;
  score.relative_horizon = MedianHorizon(relative, trials.leads) * dt;
  return score;
}

}  // namespace orrery
