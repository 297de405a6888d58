#ifndef ORRERY_CORE_CNM_OPTIONS_H_
#define ORRERY_CORE_CNM_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/data/snapshots.h"

namespace orrery::cnm {

struct Options {
  // K. More clusters follow the data more closely, but leave fewer jumps to
  // count for each. Unset, it is chosen by held-out errors.
  std::optional<Index> clusters;
  // L, the visits that decide the next one. A high order keeps the phase of an
  // oscillation, but ends by replaying the data. Unset, it is chosen by
  // held-out likelihood.
  std::optional<Index> order;
  // The step of the Markov model, in rows. Unset, it is 1 or, if K is chosen,
  // one at which the slowest time scale has converged.
  std::optional<Index> lag;
  // In place of k-means: one whole number for each snapshot.
  std::optional<Snapshots> labels;
  uint64_t seed = 0;
};

// The checks that read no snapshot.
absl::Status Validate(const Options& options, const Snapshots& data);

// Its parts, which also hold for a sweep and for an imported model.
absl::Status CheckClusters(Index clusters);
absl::Status CheckOrder(Index order);
absl::Status CheckLag(Index lag, const std::vector<Range>& trajectories);
// `parameters` is (trajectories, parameters).
absl::Status CheckDistinct(const Matrix& parameters);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_OPTIONS_H_
