#ifndef ORRERY_CORE_EVALUATE_CALIBRATE_H_
#define ORRERY_CORE_EVALUATE_CALIBRATE_H_

#include "core/model/model.h"

namespace orrery {

// Measures the errors of `finalist`, which is `model` fitted without the rows
// that PlanHoldOut holds out. Forecasts from the training rows add to those
// few, once they are enlarged to their size. Empty if the data is too short.
absl::StatusOr<Calibration> Calibrate(Model finalist, const Model& model,
                                      const Snapshots& data, uint64_t seed,
                                      const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_CALIBRATE_H_
