// The learners of feature dynamics, by QR regression.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_LEARNERS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_LEARNERS_H_

#include "core/atlas/dynamics/learner.h"

namespace orrery::atlas {

// Regresses the step, on the coordinates or on the leading principal components
// of a window of them.
const DynamicsLearner& FeatureLearner();

// Regresses the rate of change: operator inference (Peherstorfer and Willcox,
// 2016). A quadratic equation has no quadratic step, so this needs far fewer
// terms, but only closely spaced snapshots tell the rate.
const DynamicsLearner& ContinuousLearner();

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_LEARNERS_H_
