// What each value of a state is divided by, so that no unit decides a fit.

#ifndef ORRERY_CORE_MODEL_SCALING_H_
#define ORRERY_CORE_MODEL_SCALING_H_

#include <string_view>
#include "core/base/progress.h"
#include "core/data/snapshots.h"

namespace orrery {

enum class Scaling {
  kNone,
  // Each named column or variable, or else each point, over its deviation.
  kStandard,
  // The same for named ones, unless they are evidently of one kind. The points
  // of a latitude-longitude field are also weighted by their area, and those
  // of a mesh by their volume.
  kAuto,
};

// Whether the scaling divides by deviations.
bool Standardizes(Scaling scaling, const StateLayout& layout);
// "area", "volume" or nothing.
std::string_view WeightsFor(Scaling scaling, const StateLayout& layout);

// The divisors (N), or none if they would all be 1.
absl::StatusOr<Vector> ChooseScale(const Snapshots& data, Scaling scaling,
                                   const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_SCALING_H_
