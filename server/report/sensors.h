// The views of sensors, and of an estimate from them.

#ifndef ORRERY_SERVER_REPORT_SENSORS_H_
#define ORRERY_SERVER_REPORT_SENSORS_H_

#include <vector>

#include "core/estimate/placement.h"
#include "server/report/canvas.h"

namespace orrery::report {

struct SensorTrial {
  std::vector<Index> values;           // What the sensors read, among the N.
  estimate::PlacementOptions options;  // For the noise, `every` and the seed.
  Range rows;  // Of the canvas's data, within a trajectory.
  // Frames are skipped so that a field has about this many values in all.
  Index most_values = 0;
};

// Reads the canvas's data with noise, and adds how the estimate follows it. The
// canvas is in the user's units.
absl::Status DrawEstimate(const estimate::Space& space, const Canvas& canvas,
                          const SensorTrial& trial, Section& section);

}  // namespace orrery::report

#endif  // ORRERY_SERVER_REPORT_SENSORS_H_
