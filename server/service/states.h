// Between the user's states and a model's N values, for every family.

#ifndef ORRERY_SERVER_SERVICE_STATES_H_
#define ORRERY_SERVER_SERVICE_STATES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"
#include "orrery/v1/tensor.pb.h"

namespace orrery {

// The data with the values and the layout of `wanted`, but its own dt. Named
// columns are matched by name; another size, shape or mask is an error.
// `owner` is whose layout that is, for messages.
absl::StatusOr<Snapshots> Conform(const Snapshots& data,
                                  const StateLayout& wanted,
                                  const std::string& owner);

// Fails if both time steps are known and differ.
absl::Status CheckSameStep(const Snapshots& data, const StateLayout& wanted,
                           const std::string& owner);

// The trajectories of all parts, which must be states of one kind and step.
absl::StatusOr<Snapshots> Join(const std::vector<Snapshots>& parts);

// A request's inline states as the values of `wanted`.
absl::StatusOr<Snapshots> ReadStates(const v1::Tensor& states,
                                     const StateLayout& wanted,
                                     const std::string& owner);

// A model's values (rows, N) as states: (rows, shape...), NaN where masked.
v1::Tensor WriteStates(ConstMatrixRef values, const StateLayout& layout);

// How many states to work on at a time.
Index BlockRows(const StateLayout& layout);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_STATES_H_
