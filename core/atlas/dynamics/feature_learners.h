// The learners of feature dynamics, by QR regression.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_LEARNERS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_LEARNERS_H_

#include "core/atlas/dynamics/learner.h"
#include "core/features/stencil.h"

namespace orrery::atlas {

// Regresses the step, on the coordinates or on the leading principal components
// of a window of them.
const DynamicsLearner& FeatureLearner();

// Regresses the rate of change: operator inference (Peherstorfer and Willcox,
// 2016). A quadratic equation has no quadratic step, so this needs far fewer
// terms, but only closely spaced snapshots tell the rate.
const DynamicsLearner& ContinuousLearner();

// What all learners in continuous time share.

// Whether to try a filter, and whether to try without one.
std::vector<bool> ListDenoising(const Situation& situation);
// Adds the rows on each side of a pair that its rate is taken from.
void AddStencil(const Setting& setting, const Texture& texture, Needs& needs);
// Adds about that many rows to refine on.
void AddStretches(Index rows, const Texture& texture, Needs& needs);
Slopes SlopesOf(const ChartPairs& pairs, Index k, bool denoise);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_FEATURE_LEARNERS_H_
