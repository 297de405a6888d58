#include "core/koopman/options.h"

#include <cmath>

#include "core/base/check_range.h"
#include "core/evaluate/split.h"
#include "core/features/delays.h"
#include "core/koopman/embedding.h"

namespace orrery::koopman {
namespace {

absl::Status CheckNetwork(const Options& options) {
  const NetworkOptions& network = options.network;
  if (options.features.kind != FeatureKind::kNeural) {
    if (network == NetworkOptions() && !options.periodic)
      return absl::OkStatus();
    return InvalidArgument(
        "periodic, loss, layers, learning_rate, batch and epochs apply only to "
        "`features=neural`");
  }
  RETURN_IF_ERROR(CheckRange<Index>("the number of neural features",
                                    options.features.size, 1, 256));
  RETURN_IF_ERROR(CheckRange<Index>("the number of layers",
                                    std::ssize(network.hidden), 1, 16));
  for (const Index width : network.hidden) {
    RETURN_IF_ERROR(CheckRange<Index>("a layer's width", width, 1, 2048));
  }
  RETURN_IF_ERROR(
      CheckRange<double>("learning_rate", network.learning_rate, 1e-12, 1));
  RETURN_IF_ERROR(CheckRange<Index>("batch", network.batch, 2, 16384));
  return CheckRange<Index>("epochs", network.epochs, 1, 10'000);
}

absl::Status CheckFeatures(const Options& options, const Snapshots& data) {
  using enum FeatureKind;
  const auto [kind, size] = options.features;
  if (kind != kIdentity && kind != kKernel) {
    RETURN_IF_ERROR(CheckRange<Index>("the size of the features", size,
                                      kind == kChebyshev ? 2 : 1,
                                      kMostFeatures));
  }
  if (kind == kKernel && data.rows() > kMostFeatures) {
    return InvalidArgument(
        "the exact kernel takes at most {} snapshots, but there are {}: use "
        "`features=nystroem:1000`, which approximates it at any size",
        kMostFeatures, data.rows());
  }
  const bool kernel = kind == kKernel || kind == kNystroem;
  RETURN_IF_ERROR(CheckRange("gamma", options.gamma, 1e-200, 1e200));
  if (options.gamma.has_value() && !kernel && kind != kRbf) {
    return InvalidArgument(
        "gamma applies only to rbf, kernel and nystroem features");
  }
  if (!options.domain.has_value()) return absl::OkStatus();
  const auto [low, high] = *options.domain;
  if (!(low < high && std::isfinite(high - low))) {
    return InvalidArgument("domain is {}:{}, but must be finite and rise", low,
                           high);
  }
  if (kind == kIdentity || kernel || (kind == kNeural && !options.periodic)) {
    return InvalidArgument(
        "domain applies only to chebyshev, polynomial, fourier, rbf and "
        "periodic neural features");
  }
  return absl::OkStatus();
}

absl::Status CheckLength(const Options& options, const Snapshots& data) {
  if (data.rows() == 1) {
    return InvalidArgument(
        "there is only one snapshot, but dynamics need at least two");
  }
  const Index needed = GivenDelays(options).span() + options.step();
  const Index longest = data.Longest().size();
  if (longest >= needed) {
    const Runs pairs =
        PairStarts(data.extents(), needed - options.step(), options.step());
    if (CountRows(pairs) > 1 || !options.centered()) return absl::OkStatus();
    return InvalidArgument(
        "there is one pair of states, but a fit about the mean needs two: give "
        "at least {} rows, or fit about the origin with `center=no`",
        needed + 1);
  }
  return InvalidArgument(
      "delays {} and lag {} need {} rows in one trajectory, but the longest "
      "has {}",
      GivenDelays(options).count, options.step(), needed, longest);
}

}  // namespace

std::string_view ToString(Estimator estimator) {
  constexpr std::string_view kNames[] = {"principal-component", "reduced-rank",
                                         "tls", "optimized"};
  return kNames[static_cast<size_t>(estimator)];
}

absl::Status Validate(const Options& options, const Snapshots& data) {
  RETURN_IF_ERROR(CheckRange<Index>("rank", options.rank, 1, kMostRank));
  RETURN_IF_ERROR(CheckRange("alpha", options.alpha, 0.0, 1e200));
  RETURN_IF_ERROR(CheckRange<Index>("lag", options.lag, 1, kMostLag));
  RETURN_IF_ERROR(
      CheckRange<Index>("delays", options.delays, 0, kMostFeatures));
  RETURN_IF_ERROR(
      CheckRange<Index>("delay_spacing", options.delay_spacing, 1, kMostLag));
  RETURN_IF_ERROR(
      CheckRange<Index>("pod_rank", options.pod_rank, 1, 2 * kMostRank));
  if (options.pod_rank.has_value() && (options.domain || options.periodic)) {
    return InvalidArgument(
        "domain and periodic describe the state's own values, so they cannot "
        "be used with pod_rank");
  }
  if (options.optimized() &&
      (options.features.kind != FeatureKind::kIdentity || options.alpha ||
       options.observable || options.step() > 1 || !options.centered() ||
       data.layout().complex)) {
    return InvalidArgument(
        "`estimator=optimized` fits real states as they are, about their mean: "
        "leave out "
        "`features`, `alpha`, `observable`, `lag` and `center`");
  }
  RETURN_IF_ERROR(CheckFeatures(options, data));
  RETURN_IF_ERROR(CheckNetwork(options));
  if (options.observable && options.observable->rows() != data.rows()) {
    return InvalidArgument(
        "the observable has {} rows, but there are {} snapshots: give one row "
        "for each",
        options.observable->rows(), data.rows());
  }
  return CheckLength(options, data);
}

}  // namespace orrery::koopman
