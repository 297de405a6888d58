#include "core/evaluate/long_run.h"

#include <algorithm>
#include <utility>

#include "core/base/pages.h"
#include "core/data/select.h"
#include "core/evaluate/partition.h"
#include "core/model/project.h"
#include "core/model/run.h"
#include "core/pod/compression.h"

namespace orrery {
namespace {

// Wide states enter long-run statistics by this many POD coordinates of the
// truth, and a random sketch of the rest.
constexpr Index kLongRunDirections = 64;

absl::Status AddClusters(const Model& model, const Snapshots& states,
                         std::vector<Index>& all) {
  const auto add = [&](Projection block) {
    std::ranges::copy(
        std::get<std::vector<Index>>(block.arrays["cluster"].values),
        back_inserter(all));
    return absl::OkStatus();
  };
  return Project(model, states, BlockRows(states.cols()), false, add).status();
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

LongRunJudge::LongRunJudge(Snapshots truth, Index start, Index stride,
                           Vector weights, Snapshots real,
                           std::shared_ptr<const Compression> compression,
                           LongRunStatistics theirs)
    : truth_(std::move(truth)),
      start_(start),
      stride_(stride),
      weights_(std::move(weights)),
      real_(std::move(real)),
      compression_(std::move(compression)),
      theirs_(std::move(theirs)) {}

absl::StatusOr<LongRunJudge> LongRunJudge::Create(const Snapshots& truth,
                                                  Range rows,
                                                  const Trials& trials,
                                                  const Metric& metric,
                                                  const Progress& progress) {
  const Trajectory piece =
      RowsEndingAt(truth, rows.end - 1, rows.size()).trajectories()[0];
  ASSIGN_OR_RETURN(
      const Snapshots real,
      Snapshots::Create(
          truth.layout(),
          {SelectRows(piece, {trials.stride, rows.size()}, trials.stride)}));
  const Snapshots weighted =
      metric.weights.size() > 0 ? real.Scaled(metric.weights) : real;
  ASSIGN_OR_RETURN(
      Compression compression,
      Compression::Create(weighted, kLongRunDirections, 0, progress));
  Matrix reduced = LargeMatrix<double>(
      real.rows(), compression.size() + compression.sketch().cols());
  reduced << compression.coordinates().cast<double>(),
      compression.sketch().cast<double>();
  const Index lags = std::clamp<Index>(trials.leads.back() / trials.stride, 1,
                                       (real.rows() + 1) / 2);
  return LongRunJudge(
      truth, rows.begin, trials.stride, metric.weights, real,
      std::make_shared<const Compression>(std::move(compression)),
      {reduced, lags});
}

absl::StatusOr<LongRunScore> LongRunJudge::Score(
    const Model& model, RunOptions options, const Progress& progress) const {
  options.paths = 1;
  ASSIGN_OR_RETURN(Run run,
                   Run::Start(model, truth_, std::vector{start_}, options));
  const Index lag = model.signature().lag;
  const Index lags = theirs_.autocorrelation.size();
  const bool still = model.still();
  Matrix ours =
      LargeMatrix<double>(still ? lags : real_.rows(), theirs_.mean.size());
  const std::span<const Index> labels = model.signature().labels;
  const bool clustered =
      std::ranges::any_of(labels, [](Index k) { return k > 0; });
  std::vector<Index> our_clusters;
  const Blocks blocks(still ? 1 : real_.rows(), BlockRows(real_.cols()));
  LongRunScore score;
  for (Index b = 0; b < blocks.count(); ++b) {
    const Range block = blocks[b];
    const Progress part = progress.Part(b, blocks.count());
    RETURN_IF_ERROR(part.Report("running", 0));
    ASSIGN_OR_RETURN(const Track track,
                     run.Advance(block.size(), stride_ / lag, part));
    if (const std::optional<Index> step = run.diverged_at()[0]) {
      score.diverged_at_time =
          static_cast<double>(*step * lag) * truth_.layout().step();
      return score;
    }
    Matrix states = run.model().Decode(track.members);
    ours.middleRows(block.begin, block.size()) =
        (weights_.size() == 0
             ? compression_->Reduce(states)
             : compression_->Reduce(states * weights_.asDiagonal())) /
        compression_->unit();
    if (!clustered) continue;
    Trajectory path = {MakeSource(std::move(states))};
    path.clock = real_.ClockFrom(block.begin);
    ASSIGN_OR_RETURN(const Snapshots simulated,
                     Snapshots::Create(real_.layout(), {path}));
    RETURN_IF_ERROR(AddClusters(model, simulated, our_clusters));
  }
  if (still) ours.rowwise() = ours.row(0).eval();
  score.errors = CompareLongRuns({ours, lags}, theirs_);
  if (!labels.empty()) score.cluster_distribution_error = 0;
  if (!clustered) return score;
  std::vector<Index> their_clusters;
  RETURN_IF_ERROR(AddClusters(model, real_, their_clusters));
  score.cluster_distribution_error =
      DistributionError(std::move(our_clusters), their_clusters);
  return score;
}

}  // namespace orrery
