#include "core/atlas/charts/chart_fitter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/atlas/charts/curvature.h"
#include "core/atlas/charts/samples.h"
#include "core/data/views.h"
#include "core/evaluate/partition.h"
#include "core/linalg/blas.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {
namespace {

// The rank that a compression prepares for when the rank is still to be chosen.
constexpr Index kUsualRank = 50;

void DescribePartition(const Snapshots& data, const Clustering& clustering,
                       Summary& summary) {
  summary.clusters = clustering.centroids.rows();
  summary.cluster_sizes = clustering.sizes;
  summary.distortion = clustering.distortion;
  Residence residence =
      MeasureResidence(clustering.labels, summary.clusters, data.extents());
  summary.switches = residence.switches;
  summary.mean_dwell_time = residence.mean_dwell * data.layout().step();
  summary.transitions = std::move(residence.transitions);
}

void DescribeRanks(Index asked, Summary& summary) {
  summary.rank = std::ranges::max(summary.ranks);
  const Index lowest = std::ranges::min(summary.ranks);
  if (summary.rank < asked) {
    summary.warnings.push_back(fmt::format(
        "rank {} was asked for, but no chart's snapshots span more than {} "
        "directions, so the rank is {}",
        asked, summary.rank, summary.rank));
  }
  if (lowest < summary.rank) {
    summary.warnings.push_back(fmt::format(
        "{} of the {} charts span fewer than {} directions (down to {}), and "
        "keep those that they have",
        summary.clusters - std::ranges::count(summary.ranks, summary.rank),
        summary.clusters, summary.rank, lowest));
  }
}

}  // namespace

absl::StatusOr<CompressedPod> GlobalPod(const Compression& compression) {
  const Snapshots rows = compression.AsSnapshots();
  ASSIGN_OR_RETURN(const Vector mean, MeanOf(rows, Range{0, rows.rows()}));
  return FitCompressedPod(
      compression, WholeGroup(rows.rows(), compression.LiftStates(mean)));
}

void MeasureDistances(const Compression& compression, const Vector& mean,
                      Envelope& envelope) {
  const std::vector<float> squares = NearestSquaredDistances(
      {compression.coordinates()}, (mean / compression.unit()).cast<float>());
  double sum = 0;
  double largest = 0;
  for (size_t i = 0; i < squares.size(); ++i) {
    const double square = squares[i] + compression.leftovers()[i];
    sum += square;
    largest = std::max(largest, square);
  }
  envelope.mean = mean;
  envelope.spread =
      compression.unit() * std::sqrt(sum / static_cast<double>(squares.size()));
  envelope.largest_distance = compression.unit() * std::sqrt(largest);
}

absl::StatusOr<ChartFitter> ChartFitter::Create(const Snapshots& data,
                                                const Options& options,
                                                const Progress& progress) {
  const Index directions = DirectionsForRank(options.rank.value_or(kUsualRank));
  const auto compress = [&](const Snapshots& rows) {
    return Compression::Create(rows, directions, options.seed, progress);
  };
  ASSIGN_OR_RETURN(Compression physical, compress(data));
  ChartFitter fitter(options, progress, std::move(physical));
  if (options.weights.size() > 0) {
    ASSIGN_OR_RETURN(fitter.weighted_,
                     compress(data.Scaled(options.weights.cwiseSqrt())));
  }
  ASSIGN_OR_RETURN(const std::optional<Snapshots> features, fitter.Features());
  if (features.has_value()) {
    ASSIGN_OR_RETURN(fitter.features_, compress(*features));
  }
  return fitter;
}

absl::StatusOr<std::optional<Snapshots>> ChartFitter::Features() const {
  const ClusterSpace& space = options_->cluster_space;
  if (const auto* table = std::get_if<Snapshots>(&space)) return *table;
  if (const auto* map = std::get_if<FeatureMap>(&space)) {
    return MapRows(data(), *map);
  }
  if (const auto* probes = std::get_if<ProbeSpace>(&space)) {
    return MapRows(data(), [stride = probes->stride](ConstMatrixRef states) {
      return Matrix(
          states(Eigen::all, Eigen::seq(0, states.cols() - 1, stride)));
    });
  }
  if (!std::holds_alternative<LeadingPodSpace>(space)) return std::nullopt;
  ASSIGN_OR_RETURN(const Index rank,
                   options_->rank ? *options_->rank : RankByEnergy());
  ASSIGN_OR_RETURN(const CompressedPod pod, GlobalPod(weighted()));
  const Matrix modes = pod.modes.topRows(std::min(rank, pod.modes.rows()));
  return MapRows(weighted().AsSnapshots(), [modes](ConstMatrixRef rows) {
    return TimesTransposed(rows, modes);
  });
}

absl::StatusOr<Index> ChartFitter::RankByEnergy() const {
  ASSIGN_OR_RETURN(const CompressedPod pod, GlobalPod(weighted()));
  const double allowed = 1e-3 * (pod.Tail(0) + pod.leftover);
  Index rank = 1;
  while (rank < std::min(kUsualRank, pod.modes.rows()) &&
         pod.Tail(rank) + pod.leftover > allowed) {
    ++rank;
  }
  return rank;
}

KMeansOptions ChartFitter::KMeansFor(Index clusters) const {
  return {clusters, options_->kmeans, options_->seed, TeamOf(data())};
}

absl::StatusOr<std::vector<Index>> ChartFitter::RoughLabels(
    Index clusters) const {
  ASSIGN_OR_RETURN(
      KMeansResult result,
      KMeans(clustered().coordinates(), KMeansFor(clusters), *progress_));
  return std::move(result.labels);
}

absl::StatusOr<Partition> ChartFitter::Split(Index clusters) const {
  Partition partition;
  ASSIGN_OR_RETURN(partition.physical,
                   Cluster(clustered(), KMeansFor(clusters), *progress_));
  if (features_.has_value()) {
    partition.features = std::move(partition.physical);
    ASSIGN_OR_RETURN(partition.physical,
                     ClusterByLabels(data(), partition.features->labels,
                                     clusters, *progress_));
  }
  const Clustering& clustering = partition.physical;
  const Index lone =
      std::ranges::find(clustering.sizes, 1) - clustering.sizes.begin();
  if (lone == clusters) return partition;
  return InvalidArgument(
      "with {} clusters, {} would be a chart of its own. Such a snapshot is "
      "usually an outlier, such as a solver's start-up spike: leave it out "
      "with "
      "`rows`, or ask for fewer clusters",
      clusters,
      data().DescribeRow(std::ranges::find(clustering.labels, lone) -
                         clustering.labels.begin()));
}

Matrix ChartFitter::Weigh(Matrix rows, double power) const {
  if (weighted_.has_value()) {
    const Vector factors = options_->weights.array().pow(power);
    rows.array().rowwise() *= factors.array();
  }
  return rows;
}

absl::StatusOr<std::vector<PodGroup>> ChartFitter::TrainingGroups(
    const Partition& partition, const std::vector<Range>& training) const {
  const std::vector<Index>& labels = partition.physical.labels;
  const Index clusters = partition.physical.centroids.rows();
  std::optional<CentroidDistances> distances;
  if (options_->overlap > 1) {
    ASSIGN_OR_RETURN(distances,
                     CentroidDistances::Measure(
                         clustered().data(),
                         partition.in_cluster_space().centroids, *progress_));
  }
  std::vector<PodGroup> groups(clusters);
  for (const Range range : training) {
    for (Index row = range.begin; row < range.end; ++row) {
      const Index own = labels[row];
      groups[own].rows.push_back(row);
      if (options_->transition_snapshots && row > range.begin &&
          labels[row - 1] != own) {
        groups[labels[row - 1]].rows.push_back(row);
      }
      for (Index k = 0; distances.has_value() && k < clusters; ++k) {
        if (k != own && distances->Within(row, k, options_->overlap)) {
          groups[k].rows.push_back(row);
        }
      }
    }
  }
  for (Index k = 0; k < clusters; ++k) {
    groups[k].center = Weigh(partition.physical.centroids.row(k), 0.5);
  }
  return groups;
}

absl::Status ChartFitter::MeasureCharts(const Clustering& clustering,
                                        const std::vector<PodGroup>& groups,
                                        const std::vector<Pod>& pods,
                                        Fitted& fitted) const {
  const Index clusters = clustering.centroids.rows();
  Envelope& envelope = fitted.model.envelope;
  const Vector mean = clustering.Mean();
  MeasureDistances(physical_, physical_.Reduce(mean).leftCols(physical_.size()),
                   envelope);
  envelope.mean = mean;
  envelope.spread =
      std::sqrt(clustering.Energy() / static_cast<double>(data().rows()));
  const auto deviations = [&](size_t g) -> Vector {
    return (pods[g].energies / static_cast<double>(groups[g].rows.size()))
        .cwiseSqrt();
  };
  envelope.global_deviations = deviations(pods.size() - 1);
  envelope.deviations.setZero(clusters, fitted.model.geometry.rank());
  envelope.largest_offsets.resize(clusters);
  envelope.largest_residuals.resize(clusters);

  std::vector<std::vector<Index>> members =
      MembersOf(clustering.labels, clusters);
  Vector residuals(clusters);
  RETURN_IF_ERROR(TryParallelFor(clusters, [&](Index k) -> absl::Status {
    const PodGroup own = {groups[k].center, std::move(members[k])};
    ASSIGN_OR_RETURN(const PodDistances distances,
                     MeasureRows(weighted(), own, pods[k], *progress_));
    envelope.largest_offsets[k] = std::sqrt(distances.from_center.maxCoeff());
    envelope.largest_residuals[k] = std::sqrt(distances.from_span.maxCoeff());
    envelope.deviations.row(k).head(pods[k].energies.size()) = deviations(k);
    residuals[k] = distances.from_span.sum();
    return absl::OkStatus();
  }));
  fitted.summary.local_error =
      residuals.sum() / static_cast<double>(data().rows());
  return absl::OkStatus();
}

Geometry ChartFitter::Lift(Geometry charts) const {
  charts.centroids = Weigh(weighted().LiftStates(charts.centroids), -0.5);
  for (Matrix& basis : charts.bases)
    basis = Weigh(weighted().LiftDirections(basis), -0.5);
  charts.weights = options_->weights;
  return charts;
}

absl::StatusOr<Fitted> ChartFitter::FitCharts(
    const Partition& partition, Index rank,
    const std::vector<Range>& training) {
  const Clustering& clustering = partition.physical;
  const Index clusters = clustering.centroids.rows();
  ASSIGN_OR_RETURN(std::vector<PodGroup> groups,
                   TrainingGroups(partition, training));
  // The last group is the global one, to compare with.
  if (clusters > 1) {
    groups.push_back(WholeGroup(data().rows(), Weigh(clustering.Mean(), 0.5)));
  }
  ASSIGN_OR_RETURN(std::vector<Pod> pods,
                   FitPods(weighted_ ? *weighted_ : physical_, groups, rank,
                           options_->curved ? CurvatureModes(rank) : 0,
                           options_->seed, *progress_));

  Fitted fitted;
  Summary& summary = fitted.summary;
  DescribePartition(data(), clustering, summary);
  summary.global_error =
      pods.back().residual / static_cast<double>(groups.back().rows.size());

  Geometry& geometry = fitted.model.geometry;
  geometry = {clustering.centroids, {}, options_->weights};
  std::vector<Matrix> extra_modes;
  for (Index k = 0; k < clusters; ++k) {
    Pod& pod = pods[k];
    summary.training_sizes.push_back(std::ssize(groups[k].rows));
    summary.ranks.push_back(pod.modes.rows());
    summary.energy_kept.push_back(pod.energy > 0 ? 1 - pod.residual / pod.energy
                                                 : 1);
    geometry.bases.push_back(Weigh(pod.modes, -0.5));
    extra_modes.push_back(Weigh(std::move(pod.extra_modes), -0.5));
  }
  RETURN_IF_ERROR(MeasureCharts(clustering, groups, pods, fitted));
  DescribeRanks(rank, summary);
  fitted.model.labels = clustering.labels;
  if (options_->curved) {
    ASSIGN_OR_RETURN(
        geometry.curvatures,
        FitCurvatures(data(), training, geometry, extra_modes, *progress_));
  }
  return fitted;
}

}  // namespace orrery::atlas
