// Random errors for the members of an ensemble: those that its model is known
// to make, and that the members' own differences do not supply.

#ifndef ORRERY_CORE_MODEL_ERROR_PATHS_H_
#define ORRERY_CORE_MODEL_ERROR_PATHS_H_

#include <cstdint>
#include <vector>

#include "core/base/split_mix.h"
#include "core/model/calibration.h"
#include "core/model/metric.h"

namespace orrery {

// A member's errors depend only on the seed and its number. They have the
// calibration's sizes and its correlation between values, and are a first-order
// autoregression in time.
class ErrorPaths {
 public:
  // A step of the run is `step` of the calibration's.
  ErrorPaths(Outlook outlook, std::vector<Angle> angles, double step,
             uint64_t seed);

  // As those of a Run. The draws are (group * rows, q + 2), member by member.
  void StartGroup(Range group);
  Matrix Advance(Index rows, Index every);
  // Adds the errors of some rows of such draws to as many states.
  void AddTo(MatrixRef states, ConstMatrixRef draws) const;

 private:
  Outlook outlook_;
  std::vector<Angle> angles_;
  double step_;
  uint64_t seed_;
  // (N): the deviation that the factors leave to each value alone.
  Vector own_;
  std::vector<SplitMix> engines_;  // One for each member.
  Matrix amounts_;                 // (group, q): of each factor.
  Index steps_ = 0;
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_ERROR_PATHS_H_
