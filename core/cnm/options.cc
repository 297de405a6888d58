#include "core/cnm/options.h"

#include <algorithm>
#include <cmath>

#include "core/base/check_range.h"
#include "core/base/status.h"
#include "core/cnm/model.h"
#include "core/cnm/network.h"

namespace orrery::cnm {
namespace {

absl::Status CheckLabelShape(const Options& options, const Snapshots& data) {
  if (options.clusters.has_value()) {
    return InvalidArgument(
        "labels and clusters are both given, but the labels decide the "
        "clusters: leave one out");
  }
  const Snapshots& labels = *options.labels;
  if (labels.rows() == data.rows() && labels.cols() == 1) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the labels are {} rows of {}, but there are {} snapshots: give one "
      "label for each",
      labels.rows(), labels.cols(), data.rows());
}

}  // namespace

absl::Status CheckClusters(Index clusters) {
  return CheckRange<Index>("clusters", clusters, 2, kMostClusters);
}

absl::Status CheckOrder(Index order) {
  return CheckRange<Index>("order", order, 1, kHighestOrder);
}

absl::Status CheckLag(Index lag, const std::vector<Range>& trajectories) {
  const Index rows = std::ranges::max(trajectories, {}, &Range::size).size();
  if (lag >= 1 && lag < rows) return absl::OkStatus();
  if (rows == 1) {
    return InvalidArgument(
        "each trajectory has only one snapshot, and a model needs several. The "
        "first axis must be time");
  }
  return InvalidArgument(
      "lag is {}, but must be from 1 to {}, as the longest trajectory has {} "
      "snapshots",
      lag, rows - 1, rows);
}

absl::Status CheckParameters(std::vector<double> parameters,
                             Index trajectories) {
  if (std::ssize(parameters) != trajectories || trajectories < 2) {
    return InvalidArgument(
        "the number of parameters is {} and that of trajectories is {}: give "
        "two trajectories or more, and one value for each",
        parameters.size(), trajectories);
  }
  for (const double value : parameters) {
    if (std::isfinite(value)) continue;
    return InvalidArgument("parameters holds {}, but must be finite", value);
  }
  std::ranges::sort(parameters);
  const auto repeat = std::ranges::adjacent_find(parameters);
  if (repeat == parameters.end()) return absl::OkStatus();
  return InvalidArgument(
      "parameters holds {} twice: give one trajectory for each value", *repeat);
}

absl::Status Validate(const Options& options, const Snapshots& data) {
  if (data.rows() > kMostVisits) {
    return InvalidArgument(
        "there are {} snapshots, but a cnm takes at most {}: thin them with "
        "`rows`",
        data.rows(), kMostVisits);
  }
  if (options.clusters) RETURN_IF_ERROR(CheckClusters(*options.clusters));
  if (options.order) RETURN_IF_ERROR(CheckOrder(*options.order));
  RETURN_IF_ERROR(CheckLag(options.lag.value_or(1), data.extents()));
  if (options.labels) RETURN_IF_ERROR(CheckLabelShape(options, data));
  if (options.parameters.empty()) return absl::OkStatus();
  return CheckParameters(options.parameters, std::ssize(data.extents()));
}

}  // namespace orrery::cnm
