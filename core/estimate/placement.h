// Where to put sensors, and what to expect of them.

#ifndef ORRERY_CORE_ESTIMATE_PLACEMENT_H_
#define ORRERY_CORE_ESTIMATE_PLACEMENT_H_

#include <optional>
#include <vector>

#include "core/estimate/space.h"

namespace orrery::estimate {

inline constexpr Index kMostSensorsPlaced = 1000;
// Of a sensor's scale, unless its noise is given.
inline constexpr double kUsualNoiseShare = 0.05;

struct PlacementOptions {
  Index count = 1;
  // The values that may be read, among the N. Empty for all.
  std::vector<Index> among = {};
  // The standard deviation of the noise, in the user's units.
  std::optional<double> noise = {};
  // The steps from one reading to the next.
  Index every = 1;
  uint64_t seed = 0;
  // The consecutive values that one sensor reads: 2 if the state is complex.
  Index parts = 1;
};

// Fails unless the noise and `every` are in range.
absl::Status CheckReadings(const PlacementOptions& options);

// (values): the noise of sensors that read those, in the user's units.
Vector NoiseAt(const Space& space, const std::vector<Index>& values,
               std::optional<double> noise);

struct Placed {
  std::vector<Index> values;  // The most useful first.
  // (count): the normalized error of the best linear estimate from one reading
  // of the first 1, 2, ... of them.
  Vector static_errors;
};

// Each sensor in turn removes the most of the climate's variance that is left.
absl::StatusOr<Placed> PlaceSensors(const Space& space,
                                    const PlacementOptions& options,
                                    const Progress& progress);

// (count): the same errors for the filter, once it has settled, on a run of the
// model with its own error in it.
absl::StatusOr<Vector> ExpectedErrors(const Space& space,
                                      const Placed& placement,
                                      const PlacementOptions& options,
                                      const Progress& progress);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_PLACEMENT_H_
