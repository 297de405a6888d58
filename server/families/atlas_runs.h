// An atlas's forecasts and ensembles, as the service runs them.

#ifndef ORRERY_SERVER_FAMILIES_ATLAS_RUNS_H_
#define ORRERY_SERVER_FAMILIES_ATLAS_RUNS_H_

#include "core/atlas/model.h"
#include "server/families/loaded_model.h"

namespace orrery {

// `start` is (1, N).
absl::StatusOr<std::unique_ptr<Forecaster>> StartAtlasForecast(
    const atlas::Model& model, ConstMatrixRef start, const RunOptions& options);

absl::StatusOr<std::unique_ptr<Ensemble>> StartAtlasEnsemble(
    const atlas::Model& model, const std::optional<Snapshots>& data,
    const EnsembleOptions& options);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_ATLAS_RUNS_H_
