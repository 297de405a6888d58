#ifndef ORRERY_CORE_MODEL_METRIC_H_
#define ORRERY_CORE_MODEL_METRIC_H_

#include <cmath>
#include <numbers>
#include <vector>

#include "core/base/matrix.h"
#include "core/data/layout.h"

namespace orrery {

// One of a state's values that is periodic.
struct Angle {
  Index value = 0;
  Turn turn;

  double period() const { return turn.high - turn.low; }
  // The radians in one of its units.
  double radians() const { return 2 * std::numbers::pi / period(); }
  // The same angle within its range.
  double Wrap(double x) const {
    return x - period() * std::floor((x - turn.low) / period());
  }
};

// How far apart two states are. Scaled columns count alike, the points of a
// globe by their area, and angles the short way round.
struct Metric {
  Vector weights = {};  // (N), or empty if they are all 1.
  std::vector<Angle> angles = {};
  // The RMS distance of the training data from its mean.
  double spread = 1;

  // a - b, both (rows, N), in the user's units.
  Matrix Differences(Matrix a, ConstMatrixRef b) const {
    a -= b;
    for (const Angle& angle : angles) {
      for (double& x : a.col(angle.value))
        x = std::remainder(x, angle.period());
    }
    return a;
  }

  // The size of one difference (N), over the spread.
  template <typename Row>
  double Error(const Row& difference) const {
    return (weights.size() == 0 ? difference.norm()
                                : difference.cwiseProduct(weights).norm()) /
           spread;
  }
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_METRIC_H_
