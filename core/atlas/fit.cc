#include "core/atlas/fit.h"

#include <algorithm>
#include <utility>

#include "core/atlas/charts/chart_fitter.h"
#include "core/atlas/charts/waves.h"
#include "core/atlas/dynamics/galerkin.h"
#include "core/atlas/selection/search.h"
#include "core/atlas/selection/validation_set.h"
#include "core/data/views.h"
#include "core/linalg/decompose.h"
#include "core/linalg/parallel.h"
#include "core/linalg/passes.h"
#include "core/pod/span.h"
#include "fmt/format.h"

namespace orrery::atlas {
namespace {

// Whether a Fourier chart has the equation itself, so that POD charts need not
// be tried.
bool Unrivalled(const Fitted& waves) {
  const std::optional<Selection>& selection = waves.summary.selection;
  return selection && selection->lead > std::log(1e4) &&
         !selection->chosen.setting.guard;
}

// Without learned dynamics to judge them by, r goes by energy and K by the
// held-out projection error.
absl::StatusOr<Fitted> FitGeometry(ChartFitter& fitter,
                                   const Options& options) {
  const std::vector<Range>& trajectories = fitter.data().extents();
  std::vector<std::string> choices;
  ASSIGN_OR_RETURN(const Index rank,
                   options.rank ? *options.rank : fitter.RankByEnergy());
  if (!options.rank.has_value()) {
    choices.push_back(
        fmt::format("rank {}: the lowest, up to 50, at which a global basis "
                    "keeps 99.9% of the energy",
                    rank));
  }
  Index clusters = options.clusters.value_or(1);
  const std::optional<HoldOut> plan = PlanHoldOut(trajectories);
  if (!options.clusters.has_value() && plan.has_value()) {
    ASSIGN_OR_RETURN(const ValidationSet validation,
                     ValidationSet::Create(fitter, *plan, options));
    ASSIGN_OR_RETURN(clusters, validation.ClustersByProjection(fitter, rank));
    choices.push_back(
        fmt::format("{} chart{}: the fewest whose held-out projection error is "
                    "within 10% of the best",
                    clusters, clusters > 1 ? "s" : ""));
  }
  ASSIGN_OR_RETURN(const Partition partition, fitter.Split(clusters));
  ASSIGN_OR_RETURN(Fitted fitted,
                   fitter.FitCharts(partition, rank, trajectories));
  fitted.summary.choices = std::move(choices);
  if (!options.clusters.has_value() && !plan.has_value()) {
    fitted.summary.warnings.push_back(fmt::format(
        "{} snapshots are too few to hold any out, so there is one chart",
        fitter.data().rows()));
  }
  return fitted;
}

absl::StatusOr<Fitted> FitWith(ChartFitter& fitter, const Options& options,
                               const Progress& progress) {
  const Snapshots& data = fitter.data();
  if (options.dynamics == DynamicsKind::kLearned) {
    return FitLearned(fitter, options, data.extents(), progress);
  }
  ASSIGN_OR_RETURN(Fitted fitted, FitGeometry(fitter, options));
  if (options.dynamics == DynamicsKind::kGalerkin) {
    RETURN_IF_ERROR(AddGalerkinDynamics(options, data, fitted.model, progress));
  }
  return fitted;
}

absl::StatusOr<Fitted> FitWithout(const std::vector<Index>& outliers,
                                  const Snapshots& data, Options options,
                                  const Progress& progress) {
  if (auto* features = std::get_if<Snapshots>(&options.cluster_space)) {
    *features = WithoutRows(*features, outliers);
  }
  ASSIGN_OR_RETURN(
      ChartFitter fitter,
      ChartFitter::Create(WithoutRows(data, outliers), options, progress));
  ASSIGN_OR_RETURN(Fitted fitted, FitWith(fitter, options, progress));
  fitted.model.SetAside(outliers);
  std::vector<std::string> rows(outliers.size());
  std::ranges::transform(outliers, rows.begin(),
                         std::bind_front(&Snapshots::DescribeRow, &data));
  fitted.summary.warnings.push_back(fmt::format(
      "set aside as outliers, since each would be a chart of its own: {}",
      fmt::join(rows, ", ")));
  return fitted;
}

absl::StatusOr<Fitted> FitDirectly(const Snapshots& data,
                                   const Options& options,
                                   const Progress& progress) {
  std::vector<Index> outliers;
  {
    ASSIGN_OR_RETURN(ChartFitter fitter,
                     ChartFitter::Create(data, options, progress));
    if (!options.clusters.has_value()) {
      ASSIGN_OR_RETURN(outliers, FindOutliers(fitter.weighted(), progress));
    }
    if (outliers.empty()) return FitWith(fitter, options, progress);
  }
  return FitWithout(outliers, data, options, progress);
}

absl::StatusOr<Fitted> FitInSpan(const SnapshotSpan& span,
                                 const Options& options,
                                 const Progress& progress) {
  Options within = options;
  within.weights = span.weights();
  ASSIGN_OR_RETURN(Fitted fitted,
                   FitDirectly(span.coordinates(), within, progress));
  // The dynamics and the switches are in reduced coordinates, and stay.
  std::vector<Model*> models = {&fitted.model};
  if (fitted.finalist) models.push_back(&*fitted.finalist);
  Matrix mean = fitted.model.envelope.mean;
  std::vector<Matrix*> states = {&mean};
  std::vector<Matrix*> directions;
  for (Model* model : models) {
    states.push_back(&model->geometry.centroids);
    for (Matrix& basis : model->geometry.bases) directions.push_back(&basis);
    for (Curvature& curvature : model->geometry.curvatures)
      directions.push_back(&curvature.modes);
  }
  RETURN_IF_ERROR(span.Lift(states, directions, progress));
  const Vector roots = options.weights.cwiseSqrt();
  for (Model* model : models) {
    model->envelope.mean = mean;
    model->geometry.weights = options.weights;
    ParallelFor(model->geometry.clusters(), [&](Index k) {
      Matrix& basis = model->geometry.bases[k];
      if (roots.size() > 0) basis.array().rowwise() *= roots.array();
      OrthonormalizeRows(basis);
      if (roots.size() > 0) basis.array().rowwise() /= roots.array();
    });
  }
  return fitted;
}

absl::StatusOr<Fitted> FitPodCharts(const Snapshots& data,
                                    const Options& options,
                                    const Progress& progress) {
  if (FitsInSpan(options, data)) {
    ASSIGN_OR_RETURN(const std::optional<SnapshotSpan> span,
                     SnapshotSpan::Find(data, options.weights, progress));
    if (span.has_value()) return FitInSpan(*span, options, progress);
  }
  return FitDirectly(data, options, progress);
}

// Both were run from the same held-out starts. The winner lists all the trials.
Fitted BetterOf(Fitted waves, Fitted pod) {
  if (!pod.summary.selection || !waves.summary.selection) return waves;
  Selection& first = *waves.summary.selection;
  Selection& second = *pod.summary.selection;
  const bool periodic = first.lead > second.lead + 0.1;
  std::ranges::copy(second.trials, std::back_inserter(first.trials));
  second.trials = first.trials;
  return periodic ? std::move(waves) : std::move(pod);
}

}  // namespace

bool FitsInSpan(const Options& options, const Snapshots& data) {
  // The rest need the values at their places in the state.
  return SnapshotSpan::Suits(data) &&
         options.dynamics != DynamicsKind::kGalerkin &&
         !std::holds_alternative<ProbeSpace>(options.cluster_space) &&
         !std::holds_alternative<FeatureMap>(options.cluster_space);
}

absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress) {
  RETURN_IF_ERROR(Validate(options, data));
  RETURN_IF_ERROR(CheckClusterable(data, options.clusters.value_or(1)));
  const Options settled = Settled(options);
  std::optional<Fitted> waves;
  if (options.AllowsWaves()) {
    ASSIGN_OR_RETURN(waves, FitWaves(data, settled, progress));
  }
  if (waves && (options.NeedsWaves() || Unrivalled(*waves)))
    return *std::move(waves);
  if (options.NeedsWaves()) {
    RETURN_IF_ERROR(CheckAllFinite(data));
    return InvalidArgument(
        "these data determine no such equation in a Fourier chart. It takes 25 "
        "snapshots or more, and `form=smooth` at most {} values at each point "
        "of the periodic axes",
        kMostVariables);
  }
  ASSIGN_OR_RETURN(Fitted pod, FitPodCharts(data, settled, progress));
  return waves ? BetterOf(*std::move(waves), std::move(pod)) : std::move(pod);
}

}  // namespace orrery::atlas
