#ifndef ORRERY_CORE_KOOPMAN_CONVERGENCE_H_
#define ORRERY_CORE_KOOPMAN_CONVERGENCE_H_

#include <optional>

#include "core/evaluate/implied_time_scale.h"
#include "core/koopman/fit.h"

namespace orrery::koopman {

// If the slowest mode only decays, and its eigenfunction stays correlated for
// much longer than its eigenvalue says: the lag at which that has converged.
absl::StatusOr<std::optional<ImpliedTimeScale>> FindLongerTimeScale(
    const Fitted& fitted, const Snapshots& data);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_CONVERGENCE_H_
