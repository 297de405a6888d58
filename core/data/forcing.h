// Gives trajectories their inputs and parameters, which then stay with them
// through every selection.

#ifndef ORRERY_CORE_DATA_FORCING_H_
#define ORRERY_CORE_DATA_FORCING_H_

#include <string>
#include <vector>

#include "core/data/snapshots.h"

namespace orrery {

// `inputs` has a row for each snapshot, and need not be finite. Any `columns`
// tell where they stood among the states.
absl::StatusOr<Snapshots> WithInputs(const Snapshots& states,
                                     const Snapshots& inputs,
                                     const std::vector<Index>& columns = {});

// `values` is (trajectories, names).
absl::StatusOr<Snapshots> WithParameters(const Snapshots& states,
                                         const std::vector<std::string>& names,
                                         const Matrix& values);

// The inputs of data that has some, as snapshots with its rows.
Snapshots InputsOf(const Snapshots& data);

// (trajectories, parameters)
Matrix ParametersOf(const Snapshots& data);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_FORCING_H_
