// The training set of learned dynamics: pairs of consecutive snapshots.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_CHART_PAIRS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_CHART_PAIRS_H_

#include <vector>

#include "core/atlas/charts/samples.h"
#include "core/atlas/charts/switches.h"
#include "core/atlas/dynamics/learner.h"

namespace orrery::atlas {

// Stretches of equal length, side by side: for each row of time, the
// coordinates (stretches, r).
using Stretches = std::vector<Matrix>;

// The pairs that start within a band of each chart, both ends in its basis.
class ChartPairs {
 public:
  // Both ends of a pair lie in one of the rising `stretches`.
  struct Training {
    const Snapshots& data;
    const std::vector<Range>& stretches;
    const CentroidDistances& distances;
  };

  // `geometry` and `switches` must outlive the result.
  static absl::StatusOr<ChartPairs> Create(const Training& training,
                                           const Geometry& geometry,
                                           const Switches& switches,
                                           double band, const Needs& needs,
                                           const Progress& progress);

  Index clusters() const { return std::ssize(charts_); }
  const Geometry& geometry() const { return *geometry_; }
  const Needs& needs() const { return needs_; }

  // Both (pairs, r_k). A pair that starts just after a switch has the input
  // that a run would have: the state projected on the chart before, and then on
  // this one.
  Matrix Inputs(Index k) const;
  Matrix Outputs(Index k) const { return At(k, 1); }
  // The coordinates `offset` rows after the first of each pair, within needs().
  Matrix At(Index k, Index offset) const;

  // Empty unless there is one chart.
  const Stretches& stretches() const { return stretches_; }

 private:
  struct Chart {
    std::vector<Index> starts;
    // For each start, the chart that a run comes from.
    std::vector<Index> origins;
    // The rows that are needed in this chart, rising, and their coordinates.
    std::vector<Index> rows;
    Matrix coordinates;

    Index PositionOf(Index row) const;
  };

  absl::Status Project(const Snapshots& data, const Progress& progress);
  // The coordinates `offset` rows after each of the rising `rows`.
  Matrix Gather(Index k, std::vector<Index> rows, Index offset) const;

  const Geometry* geometry_ = nullptr;
  const Switches* switches_ = nullptr;
  Needs needs_;
  Stretches stretches_;
  std::vector<Chart> charts_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_CHART_PAIRS_H_
