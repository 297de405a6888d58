#ifndef ORRERY_CORE_ATLAS_MEMORY_H_
#define ORRERY_CORE_ATLAS_MEMORY_H_

#include "core/atlas/options.h"
#include "core/data/snapshots.h"

namespace orrery::atlas {

// The values that the Gram matrices of one trial of the search may hold.
inline constexpr double kMostGramValues = 2e8;

// About how many bytes it takes, at the peak, to fit an atlas and turn it into
// arrays. It errs on the high side, and leaves out the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_MEMORY_H_
