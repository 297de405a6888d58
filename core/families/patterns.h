#ifndef ORRERY_CORE_FAMILIES_PATTERNS_H_
#define ORRERY_CORE_FAMILIES_PATTERNS_H_

#include <string>

#include "core/model/model.h"

namespace orrery {

// Writes a model's modes or centroids to a .nc or .csv file, in the user's
// units. `layout` is that of its training data.
absl::Status WritePatterns(const Model& model, const StateLayout& layout,
                           const std::string& path);

}  // namespace orrery

#endif  // ORRERY_CORE_FAMILIES_PATTERNS_H_
