#ifndef ORRERY_CORE_CNM_MEMORY_H_
#define ORRERY_CORE_CNM_MEMORY_H_

#include "core/cnm/options.h"
#include "core/data/snapshots.h"

namespace orrery::cnm {

// About how many bytes a fit takes at its peak. It errs on the high side, and
// leaves out the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_MEMORY_H_
