#ifndef ORRERY_CORE_CNM_VISITS_H_
#define ORRERY_CORE_CNM_VISITS_H_

#include <span>
#include <vector>

#include "core/base/matrix.h"

namespace orrery::cnm {

// A sequence of labels with each run of one label merged into a visit.
struct Visits {
  std::vector<Index> clusters;  // (V)
  std::vector<Index> stays;     // (V), in rows.
  // The visits of each trajectory. No jump spans two.
  std::vector<Range> trajectories;

  // The rows from the middle of the visit before `visit` to its own middle.
  double JumpTime(Index visit) const {
    return static_cast<double>(stays[visit - 1] + stays[visit]) / 2;
  }
};

// `trajectories` are ranges of `labels`, none of them empty.
Visits MergeVisits(std::span<const Index> labels,
                   const std::vector<Range>& trajectories);

// How one trajectory counts towards a model.
struct Emphasis {
  double weight = 1;   // Multiplies its counts; 0 leaves it out.
  double stretch = 1;  // Multiplies its times.
};

// The rows that it takes to see `order` visits, the last one just begun.
Index HistoryRows(const Visits& visits, Index order);

// Whether neighbouring jumps take such different times that a spline through
// the visits would swing far past the centroids.
bool HasUnevenPace(const Visits& visits);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_VISITS_H_
