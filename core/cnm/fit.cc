#include "core/cnm/fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/random.h"
#include "core/base/status.h"
#include "core/cluster/clustering.h"
#include "core/cnm/likelihood.h"
#include "core/cnm/parametric.h"
#include "core/data/forcing.h"
#include "core/evaluate/implied_time_scale.h"
#include "core/evaluate/partition.h"
#include "core/linalg/passes.h"
#include "core/linalg/spectral.h"
#include "core/pod/span.h"
#include "fmt/format.h"

namespace orrery::cnm {
namespace {

// Sets the model's names from the user's labels.
absl::StatusOr<Clustering> ClusterAsLabelled(const Snapshots& data,
                                             const Snapshots& given,
                                             Model& model,
                                             const Progress& progress) {
  ASSIGN_OR_RETURN(const Matrix values, given.Read({0, given.rows()}));
  std::vector<Index> labels(given.rows());
  for (Index row = 0; row < given.rows(); ++row) {
    const double value = values(row, 0);
    if (!(std::abs(value) < 1e15) || value != std::round(value)) {
      return InvalidArgument(
          "the label in {} is {}, but must be a whole number",
          given.DescribeRow(row), value);
    }
    labels[row] = static_cast<Index>(value);
  }
  model.names = Renumber(labels);
  if (std::ssize(model.names) > kMostClusters) {
    return InvalidArgument(
        "the labels name {} clusters, but there can be at most {}",
        model.names.size(), kMostClusters);
  }
  ASSIGN_OR_RETURN(Clustering clustering,
                   ClusterByLabels(data, std::move(labels),
                                   std::ssize(model.names), progress));
  if (clustering.centroids.allFinite() && std::isfinite(clustering.Energy())) {
    return clustering;
  }
  RETURN_IF_ERROR(CheckAllFinite(data));
  return InvalidArgument(
      "the snapshots are too large to square: give them in other units");
}

absl::StatusOr<Index> ChooseClusters(const Compression& compression,
                                     const Options& options, Fitted& fitted,
                                     const Progress& progress) {
  Summary& summary = fitted.summary;
  const std::optional<HoldOut> plan = PlanHoldOut(compression.data().extents());
  SweepOptions sweep = {.seed = options.seed};
  if (options.order) sweep.orders = {*options.order};
  if (plan) {
    ASSIGN_OR_RETURN(summary.trials,
                     RunTrials(compression, *plan, sweep, progress));
  }
  if (summary.trials.empty()) {
    summary.warnings.emplace_back(
        "the data is too short to choose the number of clusters on a held-out "
        "part, so there are 2");
    return 2;
  }
  const Trial& chosen = SuggestTrial(summary.trials);
  summary.choices.push_back(fmt::format(
      "{} clusters: the fewest whose held-out errors of autocorrelation "
      "({:.3f}), cluster distribution ({:.3f}) and representation ({:.3f}) sum "
      "to within 10% of the best",
      chosen.clusters, chosen.autocorrelation_error, chosen.distribution_error,
      chosen.representation_error));
  if (!fitted.model.parametric()) {
    ASSIGN_OR_RETURN(
        fitted.finalist,
        FitTrial(compression, *plan, chosen.clusters, options.seed, progress));
  }
  return chosen.clusters;
}

// Sets the model's names, and what the summary says on the choice of K.
absl::StatusOr<Clustering> FindClusters(const Snapshots& data,
                                        const Options& options, Fitted& fitted,
                                        const Progress& progress) {
  if (options.labels) {
    return ClusterAsLabelled(data, *options.labels, fitted.model, progress);
  }
  ASSIGN_OR_RETURN(
      const Compression compression,
      Compression::Create(data, kDirections, options.seed, progress));
  ASSIGN_OR_RETURN(const Index clusters,
                   options.clusters ? *options.clusters
                                    : ChooseClusters(compression, options,
                                                     fitted, progress));
  fitted.model.names.resize(clusters);
  std::iota(fitted.model.names.begin(), fitted.model.names.end(), 0);
  return Cluster(
      compression,
      {.clusters = clusters, .seed = options.seed, .team = TeamOf(data)},
      progress);
}

void AdoptClusters(Clustering clustering, Fitted& fitted) {
  const double energy = clustering.Energy();
  fitted.summary.distortion = clustering.distortion;
  fitted.summary.representation_error =
      energy > 0 ? std::sqrt(clustering.distortion / energy) : 0;
  fitted.model.spread =
      std::sqrt(energy / static_cast<double>(clustering.labels.size()));
  fitted.model.labels = std::move(clustering.labels);
  fitted.model.centroids = std::move(clustering.centroids);
}

absl::Status FitParametric(const Snapshots& data, const Options& options,
                           Fitted& fitted, const Progress& progress) {
  ASSIGN_OR_RETURN(
      const Compression compression,
      Compression::Create(data, kDirections, options.seed, progress));
  ASSIGN_OR_RETURN(const CommonSpace space,
                   AlignTrajectories(compression, fitted.model.parameters,
                                     options.seed, progress));
  ASSIGN_OR_RETURN(const Clustering common,
                   FindClusters(space.snapshots, options, fitted, progress));
  AdoptClusters(common, fitted);
  ASSIGN_OR_RETURN(fitted.summary.distortion,
                   PlaceCentroids(compression, space, common.centroids,
                                  fitted.model, progress));
  for (size_t t = 0; t < space.alignments.size(); ++t) {
    if (!space.alignments[t].turned) continue;
    fitted.summary.choices.push_back(fmt::format(
        "a rotation at the parameter {}: it at least halves the mismatch with "
        "the value below",
        fmt::join(fitted.model.parameters.row(static_cast<Index>(t)), ", ")));
  }
  return absl::OkStatus();
}

Index OrderByLikelihood(const Model& model, Summary& summary) {
  std::optional<Likelihoods> scores;
  if (const std::optional<HoldOut> plan = PlanHoldOut(model.trajectories)) {
    scores = ScoreOrders(Network(MergeVisits(model.labels, plan->training)),
                         MergeVisits(model.labels, plan->stretches),
                         model.clusters(), kHighestChosenOrder);
  }
  if (!scores) {
    summary.warnings.emplace_back(
        "the data has too few visits to choose the order on a held-out part, "
        "so it is 1");
    return 1;
  }
  const Index order = scores->ChooseOrder();
  summary.choices.push_back(fmt::format(
      "order {}: the lowest whose held-out log-likelihood ({:.3f} a jump) is "
      "within one standard error of the best",
      order, scores->means[order - 1]));
  return order;
}

// `order`, or the highest at which some history has a successor.
Index OrderWithinData(Index order, const Model& model, Summary& summary) {
  const Index visits =
      std::ranges::max(model.visits().trajectories, {}, &Range::size).size();
  const Index highest = std::max<Index>(1, visits - 1);
  if (order <= highest) return order;
  summary.warnings.push_back(fmt::format(
      "the order is {} instead of {}, as no trajectory has more than {} visits",
      highest, order, visits));
  return highest;
}

// Sets how far states lie from their centroids and, if they are to `persist`,
// how long such an offset lasts. That is at most a few stays, so that a path
// still runs through the centroids.
absl::Status MeasureOffsets(const Snapshots& data, bool persist, Model& model) {
  constexpr double kReachMargin = 1.5;
  constexpr double kLongestStays = 8;
  const Index count = std::clamp<Index>((1 << 20) / data.cols(), 16, 4000);
  double squares = 0;
  double products = 0;
  for (const Index row : Random(0).Stratified(data.rows(), count)) {
    ASSIGN_OR_RETURN(
        Matrix offsets,
        data.Read({row, std::min(row + 2, data.ExtentOf(row).end)}));
    offsets.rowwise() -= model.centroids.row(model.labels[row]);
    model.reach = std::max(model.reach, kReachMargin * offsets.row(0).norm());
    if (offsets.rows() < 2) continue;
    squares += offsets.row(0).squaredNorm();
    products += offsets.row(0).dot(offsets.row(1));
  }
  // Round-off is not unfamiliar.
  model.reach = std::max(model.reach, 1e-6 * model.spread);
  if (!persist || squares == 0) return absl::OkStatus();
  const double stay = static_cast<double>(data.rows()) /
                      static_cast<double>(model.visits().clusters.size());
  model.persistence = std::clamp(products / squares, 0.0,
                                 std::exp(-1 / (kLongestStays * stay)));
  return absl::OkStatus();
}

void ChooseLag(Fitted& fitted) {
  Model& model = fitted.model;
  const auto slowest = [&](Index lag) {
    const auto values = Eigenvalues(
        MarkovMatrix(model.labels, model.trajectories, model.clusters(), lag));
    // An oscillation has no time scale to converge.
    return values.ok() && values->size() > 1 && (*values)[1].imag() == 0
               ? (*values)[1].real()
               : NAN;
  };
  const Index longest =
      std::ranges::max(model.trajectories, {}, &Range::size).size();
  model.lag = ConvergeTimeScale(1, longest / 20, slowest).lag;
  if (model.lag == 1) return;
  fitted.summary.choices.push_back(
      fmt::format("lag {}: the shortest at which the Markov model's slowest "
                  "time scale has stopped rising",
                  model.lag));
}

// The same clusters, with the jumps of the training rows alone.
Model WithTrainingJumps(const Model& model, const HoldOut& plan) {
  Model part = model;
  part.labels.clear();
  part.trajectories.clear();
  for (const Range rows : plan.training) {
    part.trajectories.push_back(
        {std::ssize(part.labels), std::ssize(part.labels) + rows.size()});
    part.labels.insert(part.labels.end(), model.labels.begin() + rows.begin,
                       model.labels.begin() + rows.end);
  }
  return part;
}

// For a plan that holds out whole trajectories of a parametric model.
Model WithoutSettings(const Model& model, const HoldOut& plan) {
  Model part = WithTrainingJumps(model, plan);
  const Index clusters = model.clusters();
  std::vector<Index> kept;
  for (Index t = 0; t < model.parameters.rows(); ++t) {
    if (std::ranges::count(plan.training, model.trajectories[t]) == 0) continue;
    part.parameter_centroids.middleRows(std::ssize(kept) * clusters, clusters) =
        model.CentroidsOf(t);
    kept.push_back(t);
  }
  part.parameters = model.parameters(kept, Eigen::all);
  part.parameter_centroids.conservativeResize(std::ssize(kept) * clusters,
                                              Eigen::NoChange);
  return part;
}

// The jumps and the centroids of the training rows.
absl::StatusOr<Model> WithoutHeldOut(const Model& model, const Snapshots& data,
                                     const HoldOut& plan) {
  Model part = WithTrainingJumps(model, plan);
  Vector counts = Vector::Zero(model.clusters());
  for (const Index label : part.labels) ++counts[label];
  for (const Range stretch : plan.stretches) {
    const Blocks blocks(stretch, (1 << 20) / data.cols());
    for (Index b = 0; b < blocks.count(); ++b) {
      ASSIGN_OR_RETURN(const Matrix states, data.Read(blocks[b]));
      for (Index i = 0; i < states.rows(); ++i) {
        const Index k = model.labels[blocks[b].begin + i];
        if (counts[k] > 0)
          part.centroids.row(k) -=
              (states.row(i) - model.centroids.row(k)) / counts[k];
      }
    }
  }
  return part;
}

}  // namespace

absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress) {
  RETURN_IF_ERROR(Validate(options, data));
  RETURN_IF_ERROR(CheckClusterable(data, options.clusters.value_or(1)));
  Fitted fitted;
  Model& model = fitted.model;
  model.trajectories = data.extents();
  model.lag = options.lag.value_or(1);
  model.dt = data.layout().step();
  model.drivers = data.layout().drivers;
  if (model.parametric()) model.parameters = ParametersOf(data);
  std::optional<SnapshotSpan> span;
  if (!options.labels) {
    ASSIGN_OR_RETURN(span, SnapshotSpan::Find(data, {}, progress));
  }
  const Snapshots& states = span ? span->coordinates() : data;
  if (!model.parametric()) {
    ASSIGN_OR_RETURN(Clustering clustering,
                     FindClusters(states, options, fitted, progress));
    AdoptClusters(std::move(clustering), fitted);
    RETURN_IF_ERROR(
        MeasureOffsets(states, /*persist=*/fitted.finalist.has_value(), model));
    if (fitted.finalist && !options.lag) ChooseLag(fitted);
    if (const auto plan = PlanHoldOut(model.trajectories);
        plan && !fitted.finalist) {
      ASSIGN_OR_RETURN(fitted.finalist, WithoutHeldOut(model, states, *plan));
    }
  } else {
    RETURN_IF_ERROR(FitParametric(states, options, fitted, progress));
  }
  if (span) {
    std::vector<Matrix*> centroids = {&model.centroids};
    if (model.parametric()) centroids.push_back(&model.parameter_centroids);
    if (fitted.finalist) centroids.push_back(&fitted.finalist->centroids);
    RETURN_IF_ERROR(span->Lift(centroids, {}, progress));
  }
  RETURN_IF_ERROR(progress.Report("counting transitions", 0));
  model.order = options.order
                    ? OrderWithinData(*options.order, model, fitted.summary)
                    : OrderByLikelihood(model, fitted.summary);
  RETURN_IF_ERROR(Summarize(model, fitted.summary));
  if (fitted.finalist) {
    fitted.finalist->names = model.names;
    fitted.finalist->order = model.order;
    fitted.finalist->spread = model.spread;
    fitted.finalist->reach = model.reach;
    fitted.finalist->persistence = model.persistence;
  } else if (const auto plan = PlanHoldOut(data);
             plan && HoldsOutSettings(data)) {
    fitted.finalist = WithoutSettings(model, *plan);
  }
  return fitted;
}

}  // namespace orrery::cnm
