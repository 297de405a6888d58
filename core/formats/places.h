// The points of a state by their coordinates.

#ifndef ORRERY_CORE_FORMATS_PLACES_H_
#define ORRERY_CORE_FORMATS_PLACES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/layout.h"

namespace orrery {

// The same layout with a mesh: its own, or else one whose points are its
// grid's. A grid's last axis is x, unless its axes are called x, y and z. Fails
// for a state that is neither.
absl::StatusOr<StateLayout> AsMesh(StateLayout layout);

// The flat indices of the points nearest to places such as "U_x@0.5:0.1", as
// LocateRequest describes them. Fails for a place outside the mesh's bounds.
absl::StatusOr<std::vector<Index>> FindPlaces(
    const StateLayout& layout, const std::vector<std::string>& places);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_PLACES_H_
