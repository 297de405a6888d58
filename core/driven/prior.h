// What is believed of a map's weights before the data speaks. It matters where
// the errors are large or few, and vanishes with them.

#ifndef ORRERY_CORE_DRIVEN_PRIOR_H_
#define ORRERY_CORE_DRIVEN_PRIOR_H_

#include "core/driven/step_map.h"

namespace orrery::driven {

// Units are mild, and leave the linear part near where it began. That part also
// decays at least about half as fast as it did: the units are bounded, so it
// decides whether a run is, and the fitted starts could hide its growth.
class Prior {
 public:
  Prior() = default;
  explicit Prior(const StepMap& first);

  // Less twice the logarithm of its density.
  double Cost(const StepMap& map) const;
  // Adds `share` times its terms to the lower triangle of a Gauss-Newton `gram`
  // (P + 1, P + 1) of the weights and the errors.
  void AddTo(const StepMap& map, double share, Matrix& gram) const;

 private:
  double Excess(const StepMap& map) const;

  Vector center_;      // (P)
  Vector precisions_;  // (P)
  double most_growth_ = HUGE_VAL;
};

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_PRIOR_H_
