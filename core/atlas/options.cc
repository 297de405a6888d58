#include "core/atlas/options.h"

#include <algorithm>
#include <cmath>

#include "core/atlas/charts/switches.h"
#include "core/atlas/charts/waves.h"
#include "core/base/check_range.h"
#include "core/features/monomials.h"
#include "core/systems/registry.h"

namespace orrery::atlas {
namespace {

absl::Status CheckWeights(const Vector& weights, const Snapshots& data) {
  if (weights.size() > 0 && weights.size() != data.cols()) {
    return InvalidArgument(
        "there are {} weights, but a snapshot has {} values: give one for each",
        weights.size(), data.cols());
  }
  for (Index j = 0; j < weights.size(); ++j) {
    if (weights[j] > 0 && std::isfinite(weights[j])) continue;
    return InvalidArgument(
        "the weight of {} is {}, but weights must be positive and finite",
        data.layout().DescribeValue(j), weights[j]);
  }
  return absl::OkStatus();
}

absl::Status CheckClusterSpace(const ClusterSpace& space,
                               const Snapshots& data) {
  if (const auto* probes = std::get_if<ProbeSpace>(&space)) {
    return CheckRange<Index>("the probes' stride", probes->stride, 1,
                             data.cols());
  }
  const auto* features = std::get_if<Snapshots>(&space);
  if (features != nullptr && features->rows() != data.rows()) {
    return InvalidArgument(
        "the cluster features have {} rows, but there are {} snapshots: give "
        "one row for each",
        features->rows(), data.rows());
  }
  return absl::OkStatus();
}

// Whether the options ask for anything that a Fourier chart lacks.
bool AsksForPod(const Options& options) {
  return options.clusters > 1 || options.curved || options.weights.size() > 0 ||
         options.degree || options.units || options.delays > 1;
}

absl::Status CheckWaves(const Options& options, const StateLayout& layout) {
  if (AsksForPod(options) ||
      !(options.Allows(Form::kTriads) || options.Allows(Form::kSmooth))) {
    return InvalidArgument(
        "a Fourier chart is one flat chart with `form=triads` or "
        "`form=smooth`, so it takes no `clusters`, `curved`, `weights`, "
        "`degree`, `units` or `delays`");
  }
  if (options.quadratic_penalty ||
      (options.linear_penalty && options.form == Form::kSmooth))
    return InvalidArgument(
        "of the penalties, a Fourier chart takes only `linear_penalty`, with "
        "`form=triads`");
  for (const Index axis : options.periodic_axes) {
    RETURN_IF_ERROR(CheckRange<Index>("a periodic axis", axis, 0,
                                      std::ssize(layout.shape) - 1));
  }
  if (!ListPeriodicAxes(layout, options.periodic_axes).empty())
    return absl::OkStatus();
  return InvalidArgument(
      "a Fourier chart needs 1 to 3 different axes of at least {} points, in a "
      "state of at most {} values of which none is masked, but the shape is "
      "({})",
      kFewestPeriodicPoints, kMostWaveValues, fmt::join(layout.shape, ", "));
}

absl::Status CheckForm(const Options& given, const Snapshots& data) {
  RETURN_IF_ERROR(CheckRange("degree", given.degree, 1, kMostDegree));
  RETURN_IF_ERROR(CheckRange<Index>("units", given.units, 1, kMostUnits));
  RETURN_IF_ERROR(CheckRange<Index>("delays", given.delays, 1, kMostDelays));
  if (given.NeedsWaves()) return CheckWaves(given, data.layout());
  const Options options = Settled(given);
  if (options.form == Form::kTanh ? options.degree.has_value()
                                  : options.units.has_value()) {
    return InvalidArgument(
        "`units` belong to `form=tanh`, which takes no `degree`");
  }
  if (options.delays > 1 &&
      (options.form == Form::kContinuous || options.denoise == true)) {
    return InvalidArgument(
        "`delays` cannot be used with `form=continuous` or `denoise`");
  }
  if (options.denoise == true && options.clusters > 1)
    return InvalidArgument("`denoise` takes one chart: leave out `clusters`");
  const Index rank = std::min(options.rank.value_or(1), data.cols());
  if (options.degree > 2 &&
      CountMonomials(rank, *options.degree) > kMostTerms) {
    return InvalidArgument(
        "degree {} at rank {} takes more than {} monomials: lower either",
        *options.degree, rank, kMostTerms);
  }
  return absl::OkStatus();
}

absl::Status CheckDynamics(const Options& options, const Snapshots& data) {
  RETURN_IF_ERROR(
      CheckRange("linear_penalty", options.linear_penalty, 0.0, 1e6));
  RETURN_IF_ERROR(
      CheckRange("quadratic_penalty", options.quadratic_penalty, 0.0, 1e6));
  RETURN_IF_ERROR(CheckRange("band", options.band, 1.0, 100.0));
  RETURN_IF_ERROR(CheckRange<double>("effort", options.effort, 0.001, 1000));
  if (options.dynamics != DynamicsKind::kLearned &&
      (options.degree || options.linear_penalty || options.quadratic_penalty ||
       options.band || options.form != Form::kAny || options.units ||
       options.delays || options.denoise || options.NeedsWaves())) {
    return InvalidArgument(
        "degree, band, the penalties and the other options of a form apply "
        "only to learned dynamics");
  }
  RETURN_IF_ERROR(CheckForm(options, data));
  if (options.dynamics != DynamicsKind::kNone) {
    // A rank that is left out may come to 50 by energy; the search keeps to the
    // limit.
    RETURN_IF_ERROR(
        CheckSwitchesFit(options.clusters.value_or(1),
                         std::min(options.rank.value_or(50), data.cols())));
  }
  if (options.dynamics == DynamicsKind::kGalerkin) {
    return GalerkinSystem(options, data).status();
  }
  if (!options.system.empty() || !options.system_settings.empty()) {
    return InvalidArgument("a system applies only with `dynamics=galerkin`");
  }
  return absl::OkStatus();
}

}  // namespace

bool Options::NeedsWaves() const {
  return form == Form::kTriads || form == Form::kSmooth ||
         !periodic_axes.empty();
}

bool Options::AllowsWaves() const {
  // Whoever sizes the charts, penalizes their steps or says how to cluster
  // expects POD.
  return NeedsWaves() ||
         (dynamics == DynamicsKind::kLearned && form == Form::kAny &&
          !AsksForPod(*this) && !clusters && !rank && !linear_penalty &&
          !quadratic_penalty &&
          std::holds_alternative<PhysicalSpace>(cluster_space));
}

Options Settled(Options options) {
  const bool plain = options.form == Form::kAny && options.degree;
  if (options.form == Form::kAny && options.units) options.form = Form::kTanh;
  if (options.form == Form::kAny && plain) options.form = Form::kPolynomial;
  if (plain || options.clusters > 1 || options.denoise == true)
    options.delays = options.delays.value_or(1);
  if (plain || options.clusters > 1 || options.delays > 1)
    options.denoise = options.denoise.value_or(false);
  if (options.denoise == true) options.clusters = options.clusters.value_or(1);
  return options;
}

absl::Status Validate(const Options& options, const Snapshots& data) {
  RETURN_IF_ERROR(
      CheckRange<Index>("clusters", options.clusters, 1, kMostClusters));
  RETURN_IF_ERROR(CheckRange<Index>("rank", options.rank, 1, kMostRank));
  RETURN_IF_ERROR(CheckRange<double>("overlap", options.overlap, 1, 100));
  if (options.overlap > 1 && options.transition_snapshots) {
    return InvalidArgument(
        "overlap and transition snapshots cannot be used together: choose one");
  }
  const bool quadratic =
      options.curved || options.degree == 2 ||
      (options.form == Form::kContinuous && !options.degree) ||
      options.dynamics == DynamicsKind::kGalerkin;
  if (quadratic &&
      std::min(options.rank.value_or(0), data.cols()) > kMostQuadraticRank) {
    return InvalidArgument(
        "rank is {}, but quadratic dynamics and curved charts take at most {}",
        *options.rank, kMostQuadraticRank);
  }
  RETURN_IF_ERROR(CheckWeights(options.weights, data));
  RETURN_IF_ERROR(CheckClusterSpace(options.cluster_space, data));
  return CheckDynamics(options, data);
}

absl::Status CheckUnits(const Options& options, bool scaled) {
  if (!scaled || options.dynamics != DynamicsKind::kGalerkin)
    return absl::OkStatus();
  return InvalidArgument(
      "`scale=standard` cannot be used with `dynamics=galerkin`, whose "
      "equations need the system's own units");
}

absl::StatusOr<System> GalerkinSystem(const Options& options,
                                      const Snapshots& data) {
  if (options.system.empty()) {
    return InvalidArgument(
        "Galerkin dynamics need the equation: name a built-in one with "
        "`system`, or fit with `dynamics=none` and attach your own");
  }
  ASSIGN_OR_RETURN(const Settings settings,
                   ParseSettings(options.system_settings));
  RETURN_IF_ERROR(MakeEquation(options.system, settings).status());
  ASSIGN_OR_RETURN(System system, MakeSystem(options.system, settings));
  if (system.layout.size() != data.cols()) {
    return InvalidArgument(
        "a state of {} has {} values, but a snapshot has {}: name the system "
        "that made the data, or give its grid with `set=grid=N`",
        options.system, system.layout.size(), data.cols());
  }
  if (!data.layout().dt.has_value()) {
    return InvalidArgument(
        "Galerkin dynamics need the time between snapshots, which the data "
        "does "
        "not hold: give it with `dt` ({} has {})",
        options.system, system.layout.step());
  }
  return system;
}

}  // namespace orrery::atlas
