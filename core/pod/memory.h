#ifndef ORRERY_CORE_POD_MEMORY_H_
#define ORRERY_CORE_POD_MEMORY_H_

#include <algorithm>

#include "core/data/snapshots.h"

namespace orrery {

// About how many doubles' worth a compression holds that starts from that many
// directions: its float32 table once widened, its directions while they are
// found, and the Gram matrix of its sample.
inline double CompressionValues(const Snapshots& data, Index first_directions) {
  const auto rows = static_cast<double>(data.rows());
  const auto cols = static_cast<double>(data.cols());
  const auto directions = static_cast<double>(first_directions);
  if (cols <= directions) return rows * cols / 2 + 3 * cols * cols;
  const double width = std::min({2 * directions, cols, rows});
  const double sample = std::min(4 * directions, rows);
  return rows * width / 2 + 2 * width * cols + 3 * sample * sample;
}

}  // namespace orrery

#endif  // ORRERY_CORE_POD_MEMORY_H_
