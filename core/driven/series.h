// The training data in a frame's units, and how well a map simulates it.

#ifndef ORRERY_CORE_DRIVEN_SERIES_H_
#define ORRERY_CORE_DRIVEN_SERIES_H_

#include <vector>

#include "core/driven/frame.h"
#include "core/driven/start.h"

namespace orrery::driven {

struct Series {
  Matrix coordinates;  // (M, R)
  // How many of those stand for the state, and (M) the square of what they
  // leave out of it.
  Index scored = 0;
  Vector outside;
  Matrix inputs;      // (M, m)
  Matrix parameters;  // (trajectories, 2 q)
  std::vector<Range> extents;

  // Fails, naming the row, if an input is not finite.
  static absl::StatusOr<Series> Of(const Snapshots& data, const Frame& frame,
                                   const Progress& progress);

  Index TrajectoryOf(Index row) const;
  Range ExtentOf(Index row) const { return extents[TrajectoryOf(row)]; }
  // The whole trajectory that has the row.
  History Around(Index row) const;
  // As FillState and FindStart, for a row of the series.
  void Fill(const StepMap& map, Index row, double* state) const;
  Vector StartAt(const StepMap& map, Index row) const;
};

struct Verdict {
  // The logarithm of the mean squared error, as a mean over the lead times.
  double score = HUGE_VAL;
  // That error at the longest, over the variance.
  double late_error = HUGE_VAL;
};

// Scores free runs over some stretches, from the same starts for every map.
class Judge {
 public:
  Judge(const Series& series, const std::vector<Range>& stretches);

  Verdict Score(const StepMap& map) const;
  // (rows, observed): its run when the recorded inputs come backwards and
  // stronger. Held-out rows seldom show what new inputs can do to a map.
  Matrix Stress(const StepMap& map) const;
  // Whether that run stays bounded.
  bool Withstands(const StepMap& map) const;
  // The steps that one score takes.
  Index steps() const;

 private:
  const Series& series_;
  std::vector<Range> runs_;  // Each from its start.
  double variance_;
};

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_SERIES_H_
