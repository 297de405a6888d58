// Fits a tanh layer. Each random start ends in a minimum of its own, so several
// are tried: in a race where steps are dear, and all to the end, to be
// averaged, where they are cheap.

#ifndef ORRERY_CORE_DRIVEN_UNITS_H_
#define ORRERY_CORE_DRIVEN_UNITS_H_

#include <vector>

#include "core/driven/ladder.h"
#include "core/driven/refine.h"

namespace orrery::driven {

// The `seeds` get layers in turn, as many as the budget allows. All get a few
// steps, and the better half goes on for longer.
Refinement Race(const std::vector<Refinement>& seeds, Index units,
                Arena& arena);

// About the work of Committee.
double CommitteeWork(const std::vector<Refinement>& seeds, Index units);

// Those fits that come near the least error and that agree under new inputs.
// The seeds have latent coordinates, and the same shots.
std::vector<Refinement> Committee(const std::vector<Refinement>& seeds,
                                  Index units, Arena& arena);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_UNITS_H_
