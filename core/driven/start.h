// The state of a StepMap at the end of some recorded rows.

#ifndef ORRERY_CORE_DRIVEN_START_H_
#define ORRERY_CORE_DRIVEN_START_H_

#include "core/driven/step_map.h"

namespace orrery::driven {

// The most rows that a filter reads.
inline constexpr Index kFilteredRows = 128;

// Consecutive rows in a map's units, of which there is at least one.
struct History {
  Eigen::Ref<const Matrix> coordinates;  // (rows, at least `observed`)
  Eigen::Ref<const Matrix> inputs;       // (rows, m)
  Eigen::Ref<const Vector> parameters;
};

// How many rows a start reads.
Index HistoryRows(const StepMap& map);

// Sets `state` (width) to the readings up to `row`, and to the first ones
// before the history. Latent coordinates are left alone.
void FillState(const StepMap& map, const History& history, Index row,
               double* state);

// (width): the state at `row`. A filter finds the latent coordinates, and takes
// the noise out of the others.
Vector FindStart(const StepMap& map, const History& history, Index row);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_START_H_
