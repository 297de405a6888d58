// Forecasts and ensembles of a Koopman model, which must outlive them.

#ifndef ORRERY_SERVER_FAMILIES_KOOPMAN_RUNS_H_
#define ORRERY_SERVER_FAMILIES_KOOPMAN_RUNS_H_

#include <memory>
#include <optional>

#include "core/koopman/model.h"
#include "server/families/loaded_model.h"

namespace orrery {

absl::StatusOr<std::unique_ptr<Forecaster>> StartKoopmanForecast(
    const koopman::Model& model, ConstMatrixRef history,
    const RunOptions& options);

absl::StatusOr<std::unique_ptr<Ensemble>> StartKoopmanEnsemble(
    const koopman::Model& model, const std::optional<Snapshots>& data,
    const EnsembleOptions& options);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_KOOPMAN_RUNS_H_
