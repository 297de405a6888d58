// Forecasts and ensembles of a cluster-based network model.

#ifndef ORRERY_SERVER_FAMILIES_CNM_RUNS_H_
#define ORRERY_SERVER_FAMILIES_CNM_RUNS_H_

#include <memory>
#include <optional>

#include "core/cnm/process.h"
#include "server/families/loaded_model.h"

namespace orrery {

using SharedProcess = std::shared_ptr<const cnm::Process>;

// The mean of `members` paths from the states `history`.
absl::StatusOr<std::unique_ptr<Forecaster>> StartCnmForecast(
    SharedProcess process, ConstMatrixRef history, Index members,
    const RunOptions& options);

// Without a history, it starts where the training data does.
absl::StatusOr<std::unique_ptr<Ensemble>> StartCnmEnsemble(
    SharedProcess process, const std::optional<Matrix>& history,
    const EnsembleOptions& options);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_CNM_RUNS_H_
