#ifndef ORRERY_CORE_ESTIMATE_MEASURE_H_
#define ORRERY_CORE_ESTIMATE_MEASURE_H_

#include "core/model/model.h"

namespace orrery::estimate {

// The climate of a model, from a bounded sample of the `data` that it was
// fitted to. Its `calibration`, if any, tells how much worse new data will be.
// Empty if the model has no dynamics, or the data is too short.
absl::StatusOr<Climate> MeasureClimate(const Model& model,
                                       const Calibration& calibration,
                                       const Snapshots& data,
                                       const Progress& progress);

// About the memory that this takes, beside the model.
double ClimateBytes(const Snapshots& data);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_MEASURE_H_
