#ifndef ORRERY_CORE_DATA_RECORDING_H_
#define ORRERY_CORE_DATA_RECORDING_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/data/snapshots.h"

namespace orrery {

// States, with whatever else was recorded at the same times. Its rows are
// selected as one, so that they stay aligned. Cheap to copy.
struct Recording {
  // The names of the side channels that the families read.
  static constexpr const char* kFeatures = "features";      // To cluster by.
  static constexpr const char* kLabels = "labels";          // A cnm's clusters.
  static constexpr const char* kObservable = "observable";  // Also forecast.

  Snapshots states;
  // Each has a row for each snapshot.
  std::map<std::string, Snapshots> side = {};

  std::optional<Snapshots> Find(const std::string& channel) const;

  // The rows of `ranges`, each of which lies within a trajectory and becomes
  // one. There is at least one. Fails if a channel has another number of rows.
  absl::StatusOr<Recording> Select(const std::vector<Range>& ranges) const;
};

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_RECORDING_H_
