// How work on snapshots is cut up and counted. The bounds depend only on the
// data's shape.

#ifndef ORRERY_CORE_LINALG_TILES_H_
#define ORRERY_CORE_LINALG_TILES_H_

#include <algorithm>
#include <atomic>
#include <string_view>

#include "core/base/progress.h"
#include "core/linalg/parallel.h"

namespace orrery {

// Counts the work of one stage, from any thread, and reports it.
class Stage {
 public:
  Stage(const Progress& progress, std::string_view name, Index total)
      : progress_(progress), name_(name), total_(static_cast<double>(total)) {}

  absl::Status Advance(Index work) {
    return progress_.Report(name_, static_cast<double>(done_ += work) / total_);
  }

 private:
  const Progress& progress_;
  std::string_view name_;
  double total_;
  std::atomic<Index> done_ = 0;
};

// The rows, in the few stripes whose partial sums the reducer adds.
inline Blocks Stripes(Index rows) {
  return {rows, std::max<Index>(1024, (rows + 31) / 32)};
}

// Rows of `cols` values, in tiles of about a megabyte.
inline Blocks Tiles(Range rows, Index cols) {
  return {rows, std::min<Index>(4096, (1 << 17) / cols)};
}

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_TILES_H_
