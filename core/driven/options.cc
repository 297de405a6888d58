#include "core/driven/options.h"

#include "core/base/check_range.h"
#include "core/driven/frame.h"

namespace orrery::driven {
namespace {

absl::Status CheckRanges(const Options& options) {
  absl::Status status;
  for (const auto& [name, value, lowest, highest] :
       {std::tuple<const char*, std::optional<Index>, Index, Index>(
            "rank", options.rank, 1, kMostRank),
        {"latent", options.latent, 0, kMostLatent},
        {"delays", options.delays, 1, kMostDelays},
        {"input_delays", options.input_delays, 1, kMostDelays},
        {"degree", options.degree, 1, 16},
        {"units", options.units, 1, kMostUnits},
        {"clusters", options.clusters, 1, kMostCharts}}) {
    status.Update(CheckRange<Index>(name, value, lowest, highest));
  }
  status.Update(CheckRange("linear_penalty", options.linear_penalty, 0.0, 1e6));
  status.Update(
      CheckRange("quadratic_penalty", options.quadratic_penalty, 0.0, 1e6));
  status.Update(CheckRange<double>("effort", options.effort, 0.001, 1000));
  return status;
}

}  // namespace

absl::Status Validate(const Options& options, const Snapshots& data) {
  RETURN_IF_ERROR(CheckRanges(options));
  const bool tanh = options.form == Form::kTanh || options.units;
  const bool other = options.form != Form::kAny && options.form != Form::kTanh;
  if (tanh && (options.degree || other)) {
    return InvalidArgument(
        "`units` belong to `form=tanh`, which takes no `degree`");
  }
  if (options.form == Form::kContinuous && options.delays > 1)
    return InvalidArgument("`delays` cannot be used with `form=continuous`");
  if (options.latent > 0 &&
      (other || options.degree > 1 || options.delays || options.input_delays ||
       options.clusters > 1 || options.lift || options.linear_penalty)) {
    return InvalidArgument(
        "a model with `latent` coordinates is linear or has `form=tanh`, and "
        "takes no `delays`, `input_delays`, `clusters`, `features` or penalty");
  }
  if (options.linear && !options.lift && !options.delays && !options.latent &&
      data.cols() <= kMostOwnValues && options.rank > data.cols() &&
      (options.rank > kMostLatent || options.input_delays ||
       options.linear_penalty)) {
    return InvalidArgument(
        "a `rank` above the state's size counts latent coordinates, so it is "
        "at most {} and takes no `input_delays` or `alpha`",
        kMostLatent);
  }
  if (options.input_delays && data.layout().drivers.inputs.empty())
    return InvalidArgument("`input_delays` needs `inputs`");
  const Index needed = 3 + std::max(options.delays.value_or(1),
                                    options.input_delays.value_or(1) - 1);
  if (data.Longest().size() >= needed) return absl::OkStatus();
  return InvalidArgument(
      "such a model needs {} rows in one trajectory, but the longest has {}",
      needed, data.Longest().size());
}

}  // namespace orrery::driven
