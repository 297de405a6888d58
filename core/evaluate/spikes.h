#ifndef ORRERY_CORE_EVALUATE_SPIKES_H_
#define ORRERY_CORE_EVALUATE_SPIKES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/data/snapshots.h"

namespace orrery {

// A solver's first steps can be wildly off, and would then be all that a model
// learns. These are the rising rows, among the first 8 of a trajectory, up to
// the last that lies 100 times as far from the mean as any later row of a
// sample. A transient that decays is no spike.
absl::StatusOr<std::vector<Index>> FindStartupSpikes(const Snapshots& data);

// "row 0 of a.dat is a start-up spike, ...", for at least one row.
std::string DescribeSpikes(const Snapshots& data,
                           const std::vector<Index>& rows);

struct WildValues {
  std::vector<Index> rows;  // Rising.
  // "row 7 of a.csv, column 'p' is 1e+06, ...", if there are any.
  std::string description;
};

// A glitch or an unknown code for a missing value would take a fit over. These
// are the few rows, past the first 8 of a trajectory, that lie 10 times as far
// from the median as all the others, and weigh a tenth as much as those
// together. Each named column is taken in units of its own usual size.
absl::StatusOr<WildValues> FindWildValues(const Snapshots& data,
                                          const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_SPIKES_H_
