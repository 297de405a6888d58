#include "core/cnm/options.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/check_range.h"
#include "core/base/status.h"
#include "core/cnm/model.h"
#include "core/cnm/network.h"
#include "core/data/forcing.h"
#include "fmt/format.h"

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

absl::Status CheckDistinct(const Matrix& parameters) {
  std::set<std::vector<double>> seen;
  for (const auto row : parameters.rowwise()) {
    if (seen.emplace(row.begin(), row.end()).second) continue;
    return InvalidArgument(
        "parameters holds {} twice: give one trajectory for each value",
        fmt::join(row, ", "));
  }
  return absl::OkStatus();
}

absl::Status Validate(const Options& options, const Snapshots& data) {
  if (!data.layout().drivers.inputs.empty()) {
    return InvalidArgument(
        "a cnm takes no inputs: fit an atlas or a koopman model, or let `fit "
        "auto` choose between them");
  }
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
  if (data.layout().drivers.parameters.empty()) return absl::OkStatus();
  return CheckDistinct(ParametersOf(data));
}

}  // namespace orrery::cnm
