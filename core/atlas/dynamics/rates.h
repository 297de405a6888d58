// What the learners in continuous time share: the rows that they read, and the
// rates of change that they regress.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_RATES_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_RATES_H_

#include <vector>

#include "core/atlas/dynamics/learner.h"
#include "core/features/stencil.h"

namespace orrery::atlas {

// Whether to try a filter, and whether to try without one.
std::vector<bool> ListDenoising(const Situation& situation);

// Adds the rows on each side of a pair that its rate is taken from.
void AddStencil(const Setting& setting, const Texture& texture, Needs& needs);

// Adds about that many rows to refine on.
void AddStretches(Index rows, const Texture& texture, Needs& needs);

// The states of chart k and their rates, smoothed if `denoise`.
Slopes SlopesOf(const ChartPairs& pairs, Index k, bool denoise);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_RATES_H_
