#ifndef ORRERY_CORE_KOOPMAN_RIVALS_H_
#define ORRERY_CORE_KOOPMAN_RIVALS_H_

#include "core/koopman/embedding.h"
#include "core/koopman/fit.h"

namespace orrery::koopman {

// A fit to single steps of all values together has two rivals on measured data:
// the same operator refined against whole trajectories, and an autoregression
// of each value alone. This takes up whichever forecasts the held-out rows
// best.
absl::Status TryRivals(const Snapshots& data, const EmbeddedData& embedded,
                       uint64_t seed, const Progress& progress, Fitted& fitted);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_RIVALS_H_
