#include "core/atlas/sweep.h"

#include <algorithm>
#include <utility>

#include "core/atlas/charts/chart_fitter.h"
#include "core/atlas/dynamics/galerkin.h"
#include "core/atlas/model.h"
#include "core/atlas/selection/search.h"
#include "core/data/select.h"
#include "core/evaluate/partition.h"

namespace orrery::atlas {
namespace {

struct SweepData {
  std::vector<Range> training;
  Snapshots test;
};

absl::StatusOr<SweepData> HoldOutEnd(const Snapshots& data) {
  const Index cut = data.rows() - data.rows() / 5;
  if (cut == data.rows()) {
    return InvalidArgument(
        "{} snapshots are too few to hold any out: give `test`", data.rows());
  }
  std::vector<Range> training;
  std::vector<Trajectory> test;
  for (size_t t = 0; t < data.extents().size(); ++t) {
    const Range extent = data.extents()[t];
    const Index own_cut = std::clamp(cut, extent.begin, extent.end);
    if (own_cut > extent.begin) training.push_back({extent.begin, own_cut});
    if (own_cut < extent.end) {
      test.push_back(SelectRows(data.trajectories()[t],
                                {own_cut - extent.begin, extent.size()}));
    }
  }
  ASSIGN_OR_RETURN(Snapshots rest,
                   Snapshots::Create(data.layout(), std::move(test)));
  return SweepData{std::move(training), std::move(rest)};
}

absl::StatusOr<Index> StepsSurvived(const Model& model, const Snapshots& test,
                                    const Progress& progress) {
  const Index delays = model.dynamics->delays();
  const Range rows =
      test.extents()[0].size() >= delays ? test.extents()[0] : test.Longest();
  const Index steps = rows.size();
  const Index start = rows.begin + std::min(steps, delays) - 1;
  ASSIGN_OR_RETURN(Run run, StartRun(model, test, std::vector{start}));
  RETURN_IF_ERROR(run.Advance(1, steps, progress).status());
  return run.diverged_at()[0].value_or(steps + 1) - 1;
}

absl::StatusOr<SweepRow> SweepOnce(ChartFitter& fitter, const SweepData& split,
                                   const Options& options,
                                   const Progress& progress) {
  const Snapshots& data = fitter.data();
  ASSIGN_OR_RETURN(const Partition partition, fitter.Split(*options.clusters));
  const Clustering& clustering = partition.in_cluster_space();
  Index features = clustering.centroids.cols();
  if (std::holds_alternative<LosslessPodSpace>(options.cluster_space)) {
    features = std::min(features, data.rows());
  }
  SweepRow row = {*options.clusters,
                  clustering.distortion,
                  Bic(clustering.sizes, clustering.distortion, features),
                  {},
                  {}};

  ASSIGN_OR_RETURN(
      Fitted fitted,
      options.dynamics == DynamicsKind::kLearned
          ? FitLearned(fitter, Settled(options), split.training, progress)
          : fitter.FitCharts(partition, *options.rank, split.training));
  Model& model = fitted.model;
  if (options.dynamics == DynamicsKind::kGalerkin) {
    RETURN_IF_ERROR(AddGalerkinDynamics(options, data, model, progress));
  }
  ASSIGN_OR_RETURN(row.errors, Diagnose(model.geometry, split.test, progress));
  if (model.dynamics != nullptr) {
    ASSIGN_OR_RETURN(const Index steps,
                     StepsSurvived(model, split.test, progress));
    row.survival_time = static_cast<double>(steps) * data.layout().step();
  }
  return row;
}

void Recommend(const std::vector<Index>& clusters, SweepResult& result) {
  std::vector<double> bics;
  std::vector<double> errors;
  for (const SweepRow& row : result.rows) {
    bics.push_back(row.bic);
    errors.push_back(row.errors.all.mean_squared());
  }
  result.elbow = Elbow(clusters, bics);
  const double enough = 1.1 * std::ranges::min(errors);
  const auto first = std::ranges::find_if(
      errors, [&](double error) { return !(error > enough); });
  result.most_accurate = clusters[first - errors.begin()];
  if (clusters.size() < 4) {
    result.warnings.emplace_back(
        "the BIC's elbow takes at least four values of `clusters`");
  }
}

}  // namespace

absl::StatusOr<SweepResult> Sweep(const Snapshots& data,
                                  const std::optional<Snapshots>& test,
                                  std::vector<Index> clusters, Options options,
                                  const Progress& progress) {
  if (clusters.empty())
    return InvalidArgument("a sweep needs values of clusters, such as 2,3,4,6");
  if (options.NeedsWaves())
    return InvalidArgument(
        "a Fourier chart is always one, so there is nothing to sweep");
  std::ranges::sort(clusters);
  clusters.erase(std::unique(clusters.begin(), clusters.end()), clusters.end());
  for (const Index count : clusters) {
    options.clusters = count;
    RETURN_IF_ERROR(Validate(options, data));
  }
  RETURN_IF_ERROR(CheckClusterable(data, clusters.back()));
  ASSIGN_OR_RETURN(
      const SweepData split,
      test ? (SweepData{data.extents(), *test}) : HoldOutEnd(data));

  ASSIGN_OR_RETURN(ChartFitter fitter,
                   ChartFitter::Create(data, options, progress));
  if (!options.rank.has_value()) {
    ASSIGN_OR_RETURN(options.rank, fitter.RankByEnergy());
  }
  SweepResult result;
  result.rank = *options.rank;
  result.held_out_snapshots = split.test.rows();
  result.run_time = static_cast<double>(split.test.extents()[0].size()) *
                    data.layout().step();
  for (const Index count : clusters) {
    options.clusters = count;
    ASSIGN_OR_RETURN(result.rows.emplace_back(),
                     SweepOnce(fitter, split, options, progress));
  }
  Recommend(clusters, result);
  return result;
}

}  // namespace orrery::atlas
