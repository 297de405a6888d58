#include "core/cnm/sweep.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/cluster/clustering.h"
#include "core/cnm/likelihood.h"
#include "core/cnm/options.h"
#include "core/cnm/path.h"
#include "core/evaluate/statistics.h"
#include "core/linalg/errand.h"
#include "core/linalg/passes.h"

namespace orrery::cnm {
namespace {

constexpr Index kMostTrials = 1000;
constexpr Index kMostLags = 600;
// A run is four times as long as the held-out data, so that it adds little
// noise, but at most this long.
constexpr Index kLongestTrialRun = 100'000;
// The rows that a cluster needs on average for K to be tried unasked.
constexpr Index kRowsPerCluster = 8;
// With more pairs of a row and a centre, a trial clusters by minibatches. They
// are a few percent worse, and trials are told apart by tens.
constexpr Index kMostFullPairs = 1 << 22;

// The compressed data, split, with what all trials are compared to.
class Bench {
 public:
  Bench() = default;
  Bench(const Compression& compression, const HoldOut& plan, uint64_t seed)
      : seed_(seed) {
    const std::vector<Index> training = PackRows(plan.training, training_runs_);
    const std::vector<Index> held = PackRows(plan.stretches, held_out_runs_);
    training_ = compression.coordinates()(training, Eigen::all);
    held_out_ = compression.coordinates()(held, Eigen::all).cast<double>();
    const auto mean_leftover = [&](const std::vector<Index>& rows) {
      double sum = 0;
      for (const Index row : rows) sum += compression.leftovers()[row];
      return sum / static_cast<double>(rows.size());
    };
    held_out_leftover_ = mean_leftover(held);
    const Vector mean = training_.cast<double>().colwise().mean();
    variance_ = mean_leftover(training) +
                (training_.cast<double>().rowwise() - mean).squaredNorm() /
                    static_cast<double>(training.size());
    MeasureTruth();
  }

  // A model of order 1 on the compressed training rows.
  absl::StatusOr<Model> Fit(Index clusters, Team* team,
                            const Progress& progress) const {
    const KMeansMethod method = training_.rows() * clusters > kMostFullPairs
                                    ? KMeansMethod::kMinibatch
                                    : KMeansMethod::kFull;
    ASSIGN_OR_RETURN(KMeansResult found, KMeans(training_,
                                                {.clusters = clusters,
                                                 .method = method,
                                                 .seed = seed_,
                                                 .team = team},
                                                progress));
    Model model;
    model.centroids = found.centers.cast<double>();
    model.labels = std::move(found.labels);
    model.trajectories = training_runs_;
    return model;
  }

  // The trials of one K.
  absl::StatusOr<std::vector<Trial>> Try(Index clusters,
                                         std::vector<Index> orders,
                                         const Progress& progress) const {
    ASSIGN_OR_RETURN(Model model, Fit(clusters, nullptr, progress));
    const std::vector<Index> labels =
        NearestCentroids(held_out_, model.centroids);
    const double residual =
        (held_out_ - model.centroids(labels, Eigen::all)).squaredNorm() /
        static_cast<double>(labels.size());

    const std::optional<Likelihoods> scores = ScoreOrders(
        Network(model.visits()), MergeVisits(labels, held_out_runs_), clusters,
        orders.empty() ? kHighestChosenOrder : orders.back());
    if (orders.empty()) orders = {scores ? scores->ChooseOrder() : 1};
    const Index preferred = scores ? scores->ChooseAmong(orders) : orders[0];
    std::vector<Trial> trials;
    for (const Index order : orders) {
      RETURN_IF_ERROR(progress.Report("running", 0));
      model.order = order;
      ASSIGN_OR_RETURN(Trial trial, Run(model, SharesOf(labels, clusters)));
      trial.representation_error =
          std::sqrt((residual + held_out_leftover_) / variance_);
      trial.log_likelihood = scores ? scores->means[order - 1]
                                    : std::numeric_limits<double>::quiet_NaN();
      trial.preferred_order = order == preferred;
      trials.push_back(trial);
    }
    return trials;
  }

  void serialize(auto& archive) {
    archive(seed_, training_, held_out_, training_runs_, held_out_runs_,
            variance_, held_out_leftover_, autocorrelation_);
  }

 private:
  // The rows of `ranges`. `packed` gets the ranges within that list.
  static std::vector<Index> PackRows(const std::vector<Range>& ranges,
                                     std::vector<Range>& packed) {
    Index next = 0;
    for (const Range range : ranges) {
      packed.push_back({next, next + range.size()});
      next += range.size();
    }
    return ListRows(ranges);
  }

  // A series that stands still is taken to be fully correlated.
  static Vector Correlate(ConstMatrixRef series, Index lags) {
    const Vector found = Autocorrelation(series, lags);
    return found.allFinite() ? found : Vector::Ones(lags);
  }

  // Averages over the held-out stretches that are long enough, by length.
  void MeasureTruth() {
    const Index longest =
        std::ranges::max(held_out_runs_, {}, &Range::size).size();
    const Index lags =
        std::clamp<Index>(longest / 4, std::min<Index>(2, longest), kMostLags);
    autocorrelation_.setZero(lags);
    for (const Range run : held_out_runs_) {
      if (run.size() < std::min(2 * lags, longest)) continue;
      autocorrelation_ +=
          static_cast<double>(run.size()) *
          Correlate(held_out_.middleRows(run.begin, run.size()), lags);
    }
    autocorrelation_ /= double{autocorrelation_[0]};
  }

  absl::StatusOr<Trial> Run(const Model& model, const Vector& shares) const {
    ASSIGN_OR_RETURN(const Process process, Process::Create(model));
    Path path(process, std::vector{process.first_cluster()}, {.seed = seed_});
    const Matrix run =
        path.Advance(std::min(4 * held_out_.rows(), kLongestTrialRun));
    const std::vector<Index> labels =
        NearestCentroids(run, process.coordinates());
    return Trial{.clusters = model.clusters(),
                 .order = model.order,
                 .autocorrelation_error = RmsDifference(
                     Correlate(run, autocorrelation_.size()), autocorrelation_),
                 .distribution_error =
                     TotalVariation(SharesOf(labels, model.clusters()), shares),
                 .replayed_share = path.report().ReplayedShare()};
  }

  uint64_t seed_ = 0;
  FloatMatrix training_;  // (rows, R)
  Matrix held_out_;       // (rows, R)
  std::vector<Range> training_runs_;
  std::vector<Range> held_out_runs_;
  // Mean squares: of the training rows about their mean, and of what the
  // held-out rows leave outside the compression.
  double variance_ = 0;
  double held_out_leftover_ = 0;
  Vector autocorrelation_;
};

// The trials of each K. The largest come first, as they take the longest.
struct Ladder {
  using Result = std::vector<Trial>;

  Bench bench;
  std::vector<Index> rising;
  std::vector<Index> orders;
  bool asked;
  mutable std::atomic<Index> done = 0;  // The sum of the Ks.

  Index parts() const { return std::ssize(rising); }
  absl::StatusOr<Result> Do(Index part, const Progress& progress) const {
    const Progress overall([&](std::string_view, double) {
      const double share = static_cast<double>(done) /
                           std::accumulate(rising.begin(), rising.end(), 0.0);
      return progress.Report("trying clusters", share).ok();
    });
    const Index clusters = rising.rbegin()[part];
    auto found = bench.Try(clusters, orders, overall);
    done += clusters;
    // Unasked for, a K above the number of distinct snapshots is left out.
    if (!asked && absl::IsInvalidArgument(found.status())) return Result();
    return found;
  }
  void serialize(auto& archive) { archive(bench, rising, orders, asked); }
};

std::vector<Index> RisingOnce(const std::vector<Index>& values) {
  const std::set<Index> distinct(values.begin(), values.end());
  return {distinct.begin(), distinct.end()};
}

absl::StatusOr<Snapshots> JoinTest(const Snapshots& data,
                                   const Snapshots& test) {
  std::vector<Trajectory> both = data.trajectories();
  both.insert(both.end(), test.trajectories().begin(),
              test.trajectories().end());
  return Snapshots::Create(data.layout(), std::move(both));
}

}  // namespace

const Errand kTrialsErrand = DoShare<Ladder>;

absl::Status Validate(const SweepOptions& options) {
  for (const Index clusters : options.clusters) {
    RETURN_IF_ERROR(CheckClusters(clusters));
  }
  for (const Index order : options.orders) RETURN_IF_ERROR(CheckOrder(order));
  const Index trials = std::max<Index>(1, std::ssize(options.clusters)) *
                       std::max<Index>(1, std::ssize(options.orders));
  if (trials <= kMostTrials) return absl::OkStatus();
  return InvalidArgument("the sweep has {} settings, but may have at most {}",
                         trials, kMostTrials);
}

absl::StatusOr<std::vector<Trial>> RunTrials(const Compression& compression,
                                             const HoldOut& plan,
                                             const SweepOptions& options,
                                             const Progress& progress) {
  std::vector<Index> ladder = RisingOnce(options.clusters);
  if (options.clusters.empty()) {
    ladder = {2, 3, 5, 10, 20, 50, 100, 200};
    std::erase_if(ladder, [&](Index clusters) {
      return clusters * kRowsPerCluster > CountRows(plan.training);
    });
  }
  const Ladder job = {Bench(compression, plan, options.seed), ladder,
                      RisingOnce(options.orders), !options.clusters.empty()};
  ASSIGN_OR_RETURN(const ResultsOf<Ladder> found,
                   DealOut(job, TeamOf(compression.data()), progress));
  std::vector<Trial> trials;
  for (const auto& each : std::views::reverse(found))
    trials.insert(trials.end(), each.begin(), each.end());
  return trials;
}

absl::StatusOr<Model> FitTrial(const Compression& compression,
                               const HoldOut& plan, Index clusters,
                               uint64_t seed, const Progress& progress) {
  ASSIGN_OR_RETURN(Model model,
                   Bench(compression, plan, seed)
                       .Fit(clusters, TeamOf(compression.data()), progress));
  model.centroids =
      compression.LiftStates(model.centroids * compression.unit());
  return model;
}

absl::StatusOr<std::vector<Trial>> Sweep(const Snapshots& data,
                                         const SweepOptions& options,
                                         const Progress& progress) {
  RETURN_IF_ERROR(Validate(options));
  RETURN_IF_ERROR(CheckClusterable(
      data, options.clusters.empty() ? 1 : std::ranges::max(options.clusters)));
  ASSIGN_OR_RETURN(const Snapshots all,
                   options.test ? JoinTest(data, *options.test) : data);
  const auto first_test = all.extents().begin() + std::ssize(data.extents());
  const std::optional<HoldOut> plan =
      options.test ? HoldOut{data.extents(), {first_test, all.extents().end()}}
                   : PlanHoldOut(data.extents());
  std::vector<Trial> trials;
  if (plan) {
    ASSIGN_OR_RETURN(
        const Compression compression,
        Compression::Create(all, kDirections, options.seed, progress));
    ASSIGN_OR_RETURN(trials, RunTrials(compression, *plan, options, progress));
  }
  if (!trials.empty()) return trials;
  return InvalidArgument(
      "{} snapshots are too few to hold any out: give more, or `test` data",
      data.rows());
}

const Trial& SuggestTrial(const std::vector<Trial>& trials) {
  const auto error = [](const Trial& trial) {
    return trial.preferred_order ? trial.TotalError()
                                 : std::numeric_limits<double>::infinity();
  };
  const auto best = std::ranges::min_element(trials, {}, error);
  return *std::find_if(trials.begin(), best, [&](const Trial& trial) {
    return error(trial) <= 1.1 * error(*best);
  });
}

}  // namespace orrery::cnm
