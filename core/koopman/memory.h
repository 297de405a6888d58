#ifndef ORRERY_CORE_KOOPMAN_MEMORY_H_
#define ORRERY_CORE_KOOPMAN_MEMORY_H_

#include "core/data/snapshots.h"
#include "core/koopman/options.h"

namespace orrery::koopman {

// About how many bytes a fit with valid options takes at its peak. It errs on
// the high side, and leaves out the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_MEMORY_H_
