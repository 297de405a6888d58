// Keeps learned chaos finite, by scaling a state back into the ellipsoid that
// held the training data. That would falsify real growth.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_GUARD_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_GUARD_H_

#include <vector>

#include "core/atlas/dynamics/chart_pairs.h"
#include "core/atlas/dynamics/dynamics.h"

namespace orrery::atlas {

// Sound forecasts pass a little beyond the training data, the more so the
// shorter it is. The guard stops only those that get this many times as far.
inline constexpr double kGuardRoom = 1.5;

// K of (r_k): factors g that hold a step's result a' to |a' ∘ g| <= 1.
using Guard = std::vector<Vector>;

// A guard that lets the outputs of all pairs pass, with room to spare.
Guard FitGuard(const ChartPairs& pairs);

SharedDynamics WithGuard(SharedDynamics dynamics, Guard guard);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_GUARD_H_
