// Continuous paths through the centroids of a walk, and their mean.

#ifndef ORRERY_CORE_CNM_PATH_H_
#define ORRERY_CORE_CNM_PATH_H_

#include <span>
#include <vector>

#include "core/cnm/walk.h"

namespace orrery::cnm {

struct PathOptions {
  // Unset, it is the process's default.
  std::optional<Interpolation> interpolation = std::nullopt;
  // The rows between samples; positive.
  double step = 1;
  // A seed and a member give the same visits at any step or interpolation.
  uint64_t seed = 0;
  Index member = 0;
};

// One run, sampled at even steps. Its memory does not grow with its length.
class Path {
 public:
  // `history` is as for a Walk. The process must outlive the path.
  Path(const Process& process, std::span<const Index> history,
       const PathOptions& options);

  // Takes rows * every steps, and returns the process's coordinates (rows, W)
  // after each `every`.
  Matrix Advance(Index rows, Index every = 1);

  // About the memory that a path takes, in a process of W coordinates.
  static Index Bytes(Index width);

  // On the visits up to the last sample.
  const RunReport& report() const { return report_; }

 private:
  void DrawAhead();
  void FitSpline();

  const Matrix* knots_;  // (K, W)
  bool spline_;
  double step_;
  Walk walk_;
  Index steps_ = 0;
  // The visits drawn so far, less those long past. visits_[at_] is the latest
  // that the samples have reached.
  std::vector<Visit> visits_;
  Index at_ = 0;
  Matrix bends_;  // The spline's second derivative at each of them.
  RunReport report_;
};

// Several members from one history, followed together.
class PathGroup {
 public:
  // The members of a forecast. Their mean has a sampling error of a sixteenth
  // of their spread.
  static constexpr Index kForecastMembers = 256;

  // `options.member` is the number of the first.
  PathGroup(const Process& process, std::span<const Index> history,
            PathOptions options, Index members);

  // As for a Path, with member m in the columns m W to (m + 1) W.
  Matrix Advance(Index rows, Index every = 1);

  struct Moments {
    Matrix mean;  // (rows, N)
    Matrix
        spread;  // (rows, N): the standard deviation; empty unless asked for.
  };
  // The same steps, as states over the members.
  Moments AdvanceMoments(Index rows, Index every, bool with_spread);

  RunReport Report() const;

 private:
  const Process* process_;
  std::vector<Path> paths_;
};

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_PATH_H_
