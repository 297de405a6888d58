#ifndef ORRERY_CORE_DATA_EXTENT_H_
#define ORRERY_CORE_DATA_EXTENT_H_

#include "core/base/matrix.h"
#include "core/base/status.h"

namespace orrery {

// Where some snapshots lie.
struct Extent {
  Vector mean;        // (N)
  double spread = 0;  // The RMS distance from it.

  // Whether products of the snapshots' differences can be formed.
  bool workable() const { return spread > 1e-70 && spread < 1e70; }
  // Fails, saying why, if they cannot.
  absl::Status Check() const {
    if (workable()) return absl::OkStatus();
    if (spread == 0) {
      return InvalidArgument(
          "the data is constant: all snapshots are equal, so there are no "
          "dynamics to fit");
    }
    return InvalidArgument(
        "the snapshots vary by about {:.1g}, outside the range from 1e-70 to "
        "1e70 in which their products can be formed: give them in other units",
        spread);
  }
};

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_EXTENT_H_
