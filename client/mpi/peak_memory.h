#ifndef ORRERY_CLIENT_MPI_PEAK_MEMORY_H_
#define ORRERY_CLIENT_MPI_PEAK_MEMORY_H_

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include "core/base/matrix.h"

namespace orrery::mpi {

// The most memory that this process has held beside mapped files. The kernel's
// own peak counts those too, so this one is sampled.
class PeakMemory {
 public:
  Index bytes() const { return std::max(peak_.load(), Now()); }

 private:
  static Index Now() {
    Index size = 0;
    Index resident = 0;
    Index mapped = 0;
    std::ifstream("/proc/self/statm") >> size >> resident >> mapped;
    return (resident - mapped) * sysconf(_SC_PAGESIZE);
  }

  std::atomic<Index> peak_ = 0;
  std::jthread sampler_{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      peak_ = bytes();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }};
};

}  // namespace orrery::mpi

#endif  // ORRERY_CLIENT_MPI_PEAK_MEMORY_H_
