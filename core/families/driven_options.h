// The options of an atlas or of a Koopman model, for data that has inputs or
// parameters.

#ifndef ORRERY_CORE_FAMILIES_DRIVEN_OPTIONS_H_
#define ORRERY_CORE_FAMILIES_DRIVEN_OPTIONS_H_

#include "core/atlas/options.h"
#include "core/driven/options.h"
#include "core/koopman/options.h"

namespace orrery {

// Each fails, naming it, on an option that such a model cannot obey.
absl::StatusOr<driven::Options> ToDriven(const atlas::Options& options);
absl::StatusOr<driven::Options> ToDriven(const koopman::Options& options);

}  // namespace orrery

#endif  // ORRERY_CORE_FAMILIES_DRIVEN_OPTIONS_H_
