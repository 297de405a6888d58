#ifndef ORRERY_CORE_ATLAS_OUTLIERS_H_
#define ORRERY_CORE_ATLAS_OUTLIERS_H_

#include <vector>

#include "core/pod/compression.h"

namespace orrery::atlas {

// The rows, rising, that k-means would make charts of their own while the other
// charts have dozens of snapshots. None if there is no end of such rows, as in
// data that grows exponentially.
absl::StatusOr<std::vector<Index>> FindOutliers(const Compression& compression,
                                                const Progress& progress);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_OUTLIERS_H_
