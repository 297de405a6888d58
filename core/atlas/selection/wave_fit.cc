// The search for a Fourier chart and its equation. Regressions on a few
// snapshots sift the axes, kinds and ranks, and only the best are run.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/atlas/charts/waves.h"
#include "core/atlas/dynamics/kinds.h"
#include "core/atlas/selection/search.h"
#include "core/base/random.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {
namespace {

// The share of the search's work that one Fourier chart may take.
constexpr double kWaveShare = 0.04;
// With a flaw above the first, the axes are not periodic. Below the second, the
// equation has been found, and no other axes or kinds are tried.
constexpr double kMostFlaw = 0.3;
constexpr double kFoundFlaw = 1e-5;
constexpr Index kMostRunOfAKind = 2;

struct Entrant {
  Setting setting;
  Model charts;
  PreparedFit fit;
  // The shares of the energy outside the chart, and of the rates unexplained.
  double flaw;
};

class WaveSearch {
 public:
  WaveSearch(const ValidationSet& validation, const Options& options,
             const CentroidDistances& distances, const Progress& progress)
      : validation_(validation),
        options_(options),
        distances_(distances),
        judge_(validation, options, progress) {}

  bool Found() const { return least_flaw_ < kFoundFlaw; }

  // Takes each learner up the ranks while its flaw falls.
  absl::Status Sift(const WaveSpectrum& spectrum,
                    const std::vector<Index>& axes) {
    for (const DynamicsEntry& kind : DynamicsKinds()) {
      double flaw = HUGE_VAL;
      int failures = 0;
      for (const Index rank : ListRanks(spectrum)) {
        if (kind.learner == nullptr || failures == (flaw < kMostFlaw ? 1 : 2) ||
            (Found() && std::isinf(flaw)))
          break;
        if (spectrum.Tail(rank) > least_flaw_ && std::isinf(flaw) &&
            rank < spectrum.rank())
          continue;
        ASSIGN_OR_RETURN(const double own,
                         Enter(*kind.learner, spectrum, rank, axes));
        if (std::isinf(own)) break;
        // A clean fit is as good as its differences in time, which hide what a
        // higher rank gains.
        failures = own < 0.8 * flaw || own < kFoundFlaw ? 0 : failures + 1;
        flaw = std::min(flaw, own);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<SearchResult> Run() && {
    for (size_t i = 0; i < entrants_.size(); ++i) {
      const auto& [setting, charts, fit, flaw] = entrants_[i];
      if (judge_.Perfect() ||
          (flaw > kMostFlaw && (i > 0 || !options_.NeedsWaves())) ||
          (!setting.denoise && std::log(flaw) / 2 > judge_.best()))
        break;
      if (!judge_.Affords(setting, kWaveShare * judge_.budget())) continue;
      RETURN_IF_ERROR(judge_.Try(charts, fit, setting).status());
    }
    entrants_.clear();
    return std::move(judge_).Finish();
  }

 private:
  std::vector<Index> ListRanks(const WaveSpectrum& spectrum) const {
    if (options_.rank) return {std::min(*options_.rank, spectrum.rank())};
    const double rough = 0.05 + std::pow(validation_.texture().noise, 2);
    std::vector<Index> ranks;
    for (Index rank = 8; 5 * rank < 4 * spectrum.rank(); rank = rank * 3 / 2) {
      if (spectrum.Tail(rank) < std::min(rough, kMostFlaw))
        ranks.push_back(rank);
    }
    if (spectrum.Tail(spectrum.rank()) < kMostFlaw || options_.NeedsWaves())
      ranks.push_back(spectrum.rank());
    return ranks;
  }

  // Returns the least flaw of the learner's candidates; infinite if it has none
  // that are affordable.
  absl::StatusOr<double> Enter(const DynamicsLearner& learner,
                               const WaveSpectrum& spectrum, Index rank,
                               const std::vector<Index>& axes) {
    const Waves waves = spectrum.Leading(rank);
    Model charts;
    double least = HUGE_VAL;
    for (const Candidate& candidate : learner.Propose(
             {options_, validation_.texture(), waves.rank(), &waves})) {
      Setting setting = {candidate, 1, waves.rank()};
      setting.periodic_axes = axes;
      if (judge_.ExpectedWork(setting) > kWaveShare * judge_.budget() &&
          !(entrants_.empty() && options_.NeedsWaves()))
        continue;
      if (charts.geometry.bases.empty()) {
        charts.geometry = spectrum.Chart(rank);
        charts.envelope = validation_.envelope();
        charts.switches = Switches(charts.geometry, charts.envelope.mean);
      }
      ASSIGN_OR_RETURN(PreparedFit fit,
                       judge_.Prepare(charts, distances_, setting));
      const double flaw =
          std::fmin(spectrum.Tail(setting.rank) + fit.solver.unexplained, 10);
      least = std::min(least, flaw);
      entrants_.push_back(
          {std::move(setting), charts, std::move(fit),
           flaw < kFoundFlaw ? spectrum.Tail(waves.rank()) : flaw});
      std::ranges::stable_sort(entrants_, {}, &Entrant::flaw);
      Index seen = 0;
      std::erase_if(entrants_, [&](const Entrant& one) {
        return one.setting.learner == &learner && ++seen > kMostRunOfAKind;
      });
    }
    least_flaw_ = std::min(least_flaw_, least);
    return least;
  }

  const ValidationSet& validation_;
  const Options& options_;
  const CentroidDistances& distances_;
  Judge judge_;
  std::vector<Entrant> entrants_;  // The best, by rising flaw.
  double least_flaw_ = HUGE_VAL;
};

// Whether the two ends of an axis differ far more, in the `sample` (n, N), than
// any neighbours along it do.
bool HasSeam(const Matrix& sample, const StateLayout& layout, Index axis) {
  const Index length = layout.shape[axis];
  Index stride = layout.complex ? 2 : 1;
  for (Index later = axis + 1; later < std::ssize(layout.shape); ++later)
    stride *= layout.shape[later];
  const auto lines = Matrix::Map(
      sample.data(), sample.size() / (length * stride), length * stride);
  const auto gap = [&](Index i, Index j) {
    return (lines.middleCols(i * stride, stride) -
            lines.middleCols(j * stride, stride))
        .norm();
  };
  const double seam = gap(0, length - 1);
  for (Index i = 1; i < length; ++i) {
    if (seam <= 2 * gap(i - 1, i)) return false;
  }
  return true;
}

// The model of one `chart`, without dynamics. The sizes of its coordinates and
// residuals come from a sample.
absl::StatusOr<Fitted> DescribeChart(Geometry chart, const Snapshots& data,
                                     const Progress& progress) {
  Fitted fitted;
  Envelope& envelope = fitted.model.envelope;
  Summary& summary = fitted.summary;
  ASSIGN_OR_RETURN(const Extent extent, MeasureExtent(data, progress));
  const Vector centroid = chart.centroids.row(0);
  Matrix centers(2, data.cols());
  centers << centroid, extent.mean;
  Vector largest = Vector::Zero(2);
  RETURN_IF_ERROR(ForEachDistances(
      data, Range{0, data.rows()}, centers, {progress, "measuring distances"},
      [&](Range /*rows*/, const Matrix& squares) {
        largest = largest.cwiseMax(squares.colwise().maxCoeff());
        summary.distortion += squares.col(0).sum();
      }));
  const std::vector<Index> rows = Random(0).Stratified(data.rows(), 2000);
  ASSIGN_OR_RETURN(
      const auto projection,
      CenteredRows(data, rows, centroid, progress, "measuring the chart")
          .Project(chart.bases[0]));
  const Vector residuals =
      (projection.squared_norms -
       projection.coordinates.rowwise().squaredNorm().transpose())
          .cwiseMax(0);
  const Vector deviations =
      projection.coordinates.cwiseAbs2().colwise().mean().cwiseSqrt();
  envelope = {extent.mean,
              extent.spread,
              std::sqrt(largest[1]),
              deviations,
              deviations,
              Vector{{std::sqrt(largest[0])}},
              Vector{{std::sqrt(residuals.maxCoeff())}}};
  summary.clusters = 1;
  summary.rank = chart.rank();
  summary.cluster_sizes = summary.training_sizes = {data.rows()};
  summary.ranks = {chart.rank()};
  summary.energy_kept = {1 - residuals.sum() / projection.squared_norms.sum()};
  summary.local_error = summary.global_error = residuals.mean();
  summary.mean_dwell_time = static_cast<double>(data.rows()) *
                            data.layout().step() /
                            static_cast<double>(data.extents().size());
  summary.transitions.setZero(1, 1);
  fitted.model.geometry = std::move(chart);
  fitted.model.labels.assign(data.rows(), 0);
  return fitted;
}

}  // namespace

absl::StatusOr<std::optional<Fitted>> FitWaves(const Snapshots& data,
                                               const Options& options,
                                               const Progress& progress) {
  const std::vector<std::vector<Index>> sets =
      ListPeriodicAxes(data.layout(), options.periodic_axes);
  const std::optional<HoldOut> plan = PlanHoldOut(data.extents());
  if (sets.empty() || !plan.has_value()) return std::nullopt;
  const std::vector<Index> rows =
      Random(0).Among(ListRows(plan->training),
                      std::clamp<Index>((1 << 21) / data.cols(), 8, 256));
  ASSIGN_OR_RETURN(const Matrix sample, data.Gather(rows, {0, data.cols()}));
  Envelope envelope;
  envelope.mean = sample.colwise().mean();
  const Eigen::VectorXd squares =
      (sample.rowwise() - envelope.mean).rowwise().squaredNorm();
  envelope.spread = std::sqrt(squares.mean());
  envelope.largest_distance = std::sqrt(squares.maxCoeff());
  // The fit of POD charts names what is wrong with such data.
  if (!Extent{{}, envelope.spread}.workable()) return std::nullopt;
  ASSIGN_OR_RETURN(const ValidationSet validation,
                   ValidationSet::Create(data, {*plan, envelope}, options));
  ASSIGN_OR_RETURN(const CentroidDistances distances,
                   CentroidDistances::Measure(data, envelope.mean, progress));

  WaveSearch search(validation, options, distances, progress);
  std::map<std::vector<Index>, WaveSpectrum> spectra;
  for (const std::vector<Index>& axes : sets) {
    if (search.Found()) break;
    const auto torn =
        std::bind_front(HasSeam, std::cref(sample), std::cref(data.layout()));
    if (!options.NeedsWaves() && std::ranges::any_of(axes, torn)) continue;
    ASSIGN_OR_RETURN(spectra[axes],
                     WaveSpectrum::Measure(
                         sample, data.layout(), axes,
                         std::min(kMostRank, kMostBasisValues / data.cols())));
    if (spectra[axes].rank() > 0)
      RETURN_IF_ERROR(search.Sift(spectra[axes], axes));
  }
  ASSIGN_OR_RETURN(SearchResult result, std::move(search).Run());
  if (result.finalists.empty()) return std::nullopt;
  const auto make_chart = [&](const Setting& setting) {
    return DescribeChart(spectra.at(setting.periodic_axes).Chart(setting.rank),
                         data, progress);
  };
  absl::StatusOr<Fitted> fitted =
      RefitWinner(std::move(result), validation, data, data.extents(),
                  make_chart, options, progress);
  if (absl::IsInvalidArgument(fitted.status()) && !options.NeedsWaves())
    return std::nullopt;
  RETURN_IF_ERROR(fitted.status());
  return *std::move(fitted);
}

}  // namespace orrery::atlas
