#include "server/service/trial_runs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/data/select.h"
#include "core/linalg/passes.h"
#include "core/metrics/error_curve.h"
#include "core/metrics/partition.h"
#include "core/metrics/statistics.h"
#include "core/pod/compression.h"
#include "server/service/states.h"

namespace orrery {
namespace {

// Wide states enter long-run statistics by this many POD coordinates of the
// truth, and a random sketch of the rest.
constexpr Index kLongRunDirections = 64;

absl::StatusOr<std::unique_ptr<Forecaster>> StartAt(
    const Entrant& entrant, const Entrant::Starter& starter, Index row) {
  const Snapshots rows = RowsEndingAt(entrant.truth, row, entrant.history);
  ASSIGN_OR_RETURN(const Matrix history, rows.Read({0, rows.rows()}));
  return starter(history);
}

// Errors (starts, leads), infinite from where a run diverged.
struct ErrorTable {
  Matrix normalized;
  Matrix relative;
};

absl::Status RunFromStart(const Entrant& entrant, const TrialPlan& plan,
                          Index i, Stage& work, ErrorTable& errors) {
  ASSIGN_OR_RETURN(const auto forecaster,
                   StartAt(entrant, entrant.forecast, plan.starts[i]));
  Index done = 0;
  for (Index l = 0; l < std::ssize(plan.leads); ++l) {
    const Index steps = plan.leads[l] / entrant.lag - done;
    ASSIGN_OR_RETURN(const ForecastBlock block, forecaster->Advance(1, steps));
    if (block.steps < steps) break;
    done += steps;
    const Index row = plan.starts[i] + plan.leads[l];
    ASSIGN_OR_RETURN(const Matrix truth, entrant.truth.Read({row, row + 1}));
    const double error = (*block.states - truth).norm();
    errors.normalized(i, l) = error / plan.spread;
    errors.relative(i, l) = error == 0 ? 0 : error / truth.norm();
    RETURN_IF_ERROR(work.Advance(1));
  }
  return absl::OkStatus();
}

double MedianHorizon(const Matrix& errors, const std::vector<Index>& leads) {
  std::vector<double> horizons;
  for (const auto run : errors.rowwise()) {
    horizons.push_back(ErrorCurve{leads, {run.begin(), run.end()}}.Horizon());
  }
  return Median(std::move(horizons));
}

// The mean over all strides, with errors taken as linear between the leads.
double MeanOverSteps(const Matrix& errors, const TrialPlan& plan) {
  const Vector means =
      errors.colwise().sum() / static_cast<double>(errors.rows());
  const ErrorCurve curve = {plan.leads, {means.begin(), means.end()}};
  double sum = 0;
  for (Index lead = plan.stride; lead <= plan.leads.back();
       lead += plan.stride) {
    sum += *curve.At(lead);
  }
  return sum * static_cast<double>(plan.stride) /
         static_cast<double>(plan.leads.back());
}

// The truth after the long run's start, one row a stride.
absl::StatusOr<Snapshots> TruthAlong(const Snapshots& truth,
                                     const TrialPlan& plan) {
  const Snapshots rows =
      RowsEndingAt(truth, plan.long_run.end - 1, plan.long_run.size());
  return Snapshots::Create(
      truth.layout(), {SelectRows(rows.trajectories()[0],
                                  {plan.stride, rows.rows()}, plan.stride)});
}

absl::Status AddClusters(const Entrant& entrant, const Snapshots& states,
                         std::vector<Index>& all) {
  if (!entrant.clusters) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Index> more, entrant.clusters(states));
  all.insert(all.end(), more.begin(), more.end());
  return absl::OkStatus();
}

// Clusters may go by any numbers, as a user's own labels do.
double DistributionError(std::vector<Index> ours,
                         const std::vector<Index>& theirs) {
  const size_t split = ours.size();
  ours.insert(ours.end(), theirs.begin(), theirs.end());
  const Index count = std::ssize(Renumber(ours));
  const std::span<const Index> both(ours);
  return TotalVariation(SharesOf(both.first(split), count),
                        SharesOf(both.subspan(split), count));
}

}  // namespace

absl::StatusOr<v1::ForecastScore> ScoreForecasts(const Entrant& entrant,
                                                 const TrialPlan& plan,
                                                 const Progress& progress) {
  const Index starts = std::ssize(plan.starts);
  const Matrix diverged = Matrix::Constant(
      starts, std::ssize(plan.leads), std::numeric_limits<double>::infinity());
  ErrorTable errors = {diverged, diverged};
  Stage work(progress, "forecasting", diverged.size());
  RETURN_IF_ERROR(TryParallelFor(starts, [&](Index i) {
    return RunFromStart(entrant, plan, i, work, errors);
  }));

  v1::ForecastScore score;
  for (const auto lead : errors.normalized.colwise()) {
    score.add_mean_errors(lead.mean());
    score.add_median_errors(Median({lead.begin(), lead.end()}));
  }
  std::vector<Index> finite;
  for (Index i = 0; i < starts; ++i) {
    if (errors.normalized.row(i).allFinite()) finite.push_back(i);
  }
  score.set_diverged(1 - static_cast<double>(finite.size()) /
                             static_cast<double>(starts));
  score.set_mean_error(
      MeanOverSteps(errors.normalized(finite, Eigen::all), plan));
  score.set_mean_relative_error(
      MeanOverSteps(errors.relative(finite, Eigen::all), plan));
  const double dt = entrant.truth.layout().step();
  score.set_horizon(MedianHorizon(errors.normalized, plan.leads) * dt);
  score.set_relative_horizon(MedianHorizon(errors.relative, plan.leads) * dt);
  return score;
}

absl::StatusOr<v1::LongRunScore> ScoreLongRun(const Entrant& entrant,
                                              const TrialPlan& plan,
                                              const Progress& progress) {
  ASSIGN_OR_RETURN(const Snapshots truth, TruthAlong(entrant.truth, plan));
  ASSIGN_OR_RETURN(const Compression compression,
                   Compression::Create(truth, kLongRunDirections, 0, progress));
  Matrix theirs(truth.rows(), compression.size() + compression.sketch().cols());
  theirs << compression.coordinates().cast<double>(),
      compression.sketch().cast<double>();
  Matrix ours(theirs.rows(), theirs.cols());
  std::vector<Index> our_clusters;
  std::vector<Index> their_clusters;

  v1::LongRunScore score;
  ASSIGN_OR_RETURN(const auto run,
                   StartAt(entrant, entrant.long_run, plan.long_run.begin));
  const Index every = plan.stride / entrant.lag;
  const Blocks blocks(truth.rows(),
                      std::min<Index>(4096, BlockRows(truth.layout())));
  Stage work(progress, "running long", blocks.count());
  for (Index b = 0; b < blocks.count(); ++b) {
    const Range rows = blocks[b];
    ASSIGN_OR_RETURN(ForecastBlock block, run->Advance(rows.size(), every));
    if (block.steps < rows.size() * every) {
      const Index row = (rows.begin * every + block.steps + 1) * entrant.lag;
      score.set_diverged_at_time(static_cast<double>(row) *
                                 truth.layout().step());
      return score;
    }
    ours.middleRows(rows.begin, rows.size()) =
        compression.Reduce(*block.states) / compression.unit();
    RETURN_IF_ERROR(AddClusters(entrant, Snapshots(*std::move(block.states)),
                                our_clusters));
    RETURN_IF_ERROR(AddClusters(entrant,
                                RowsEndingAt(truth, rows.end - 1, rows.size()),
                                their_clusters));
    RETURN_IF_ERROR(work.Advance(1));
  }

  const Index lags = std::clamp<Index>(plan.leads.back() / plan.stride, 1,
                                       (truth.rows() + 1) / 2);
  const LongRunErrors errors = CompareLongRuns(ours, theirs, lags);
  score.set_mean_error(errors.mean);
  score.set_variance_error(errors.variance);
  score.set_spectrum_error(errors.spectrum);
  score.set_autocorrelation_error(errors.autocorrelation);
  if (entrant.clusters) {
    score.set_cluster_distribution_error(
        DistributionError(std::move(our_clusters), their_clusters));
  }
  return score;
}

}  // namespace orrery
