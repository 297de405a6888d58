#include "core/cnm/visits.h"

#include <algorithm>

namespace orrery::cnm {

Visits MergeVisits(std::span<const Index> labels,
                   const std::vector<Range>& trajectories) {
  Visits visits;
  for (const Range rows : trajectories) {
    const Index first = std::ssize(visits.clusters);
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (row == rows.begin || labels[row] != labels[row - 1]) {
        visits.clusters.push_back(labels[row]);
        visits.stays.push_back(0);
      }
      ++visits.stays.back();
    }
    visits.trajectories.push_back({first, std::ssize(visits.clusters)});
  }
  return visits;
}

Index HistoryRows(const Visits& visits, Index order) {
  Index longest = 0;
  Index total = 0;
  for (const Range trajectory : visits.trajectories) {
    Index window = 0;  // The stays of the last order - 1 visits.
    for (Index v = trajectory.begin; v < trajectory.end; ++v) {
      window += visits.stays[v];
      if (v - trajectory.begin >= order - 1) {
        window -= visits.stays[v - order + 1];
      }
      longest = std::max(longest, window);
      total += window;
    }
  }
  // One long rest must not make every forecast read that far back.
  return 1 + std::min(longest, 4 * total / std::ssize(visits.stays));
}

// During a jump r times as long as its neighbour, a spline overshoots by about
// r / 6 of the distance between centroids.
bool HasUnevenPace(const Visits& visits) {
  constexpr double kTypicalRatio = 4;
  constexpr double kLargestRatio = 24;
  double squares = 0;
  double time = 0;
  for (const Range trajectory : visits.trajectories) {
    for (Index v = trajectory.begin + 2; v < trajectory.end; ++v) {
      const double longer =
          std::max(visits.JumpTime(v - 1), visits.JumpTime(v));
      const double ratio =
          longer / std::min(visits.JumpTime(v - 1), visits.JumpTime(v));
      if (ratio > kLargestRatio) return true;
      squares += longer * ratio * ratio;
      time += longer;
    }
  }
  return squares > kTypicalRatio * kTypicalRatio * time;
}

}  // namespace orrery::cnm
