// Between the user's states and a model's N values, for every family.

#ifndef ORRERY_SERVER_SERVICE_STATES_H_
#define ORRERY_SERVER_SERVICE_STATES_H_

#include <string>

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"
#include "core/formats/conform.h"
#include "orrery/v1/tensor.pb.h"
#include "server/service/models.h"

namespace orrery {

// A request's inline states as the values of `wanted`.
absl::StatusOr<Snapshots> ReadStates(const v1::Tensor& states,
                                     const StateLayout& wanted,
                                     const std::string& owner);

// A model's values (rows, N) as states: (rows, shape...), NaN where masked.
v1::Tensor WriteStates(ConstMatrixRef values, const StateLayout& layout);

// Whether their names show that both come from one file or data set.
bool SameSource(const Trajectory& given, const v1::Trajectory& trained);

// Fails if the rows of `data` are known to be further apart, or closer, than
// those of the model's training data: by their dt or, where either has none,
// because they are the same file's at another step of --rows.
absl::Status CheckSameStep(const Snapshots& data, const ServedModel& served);

// How many states to work on at a time.
Index BlockRows(const StateLayout& layout);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_STATES_H_
