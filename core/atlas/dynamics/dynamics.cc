#include "core/atlas/dynamics/dynamics.h"

#include "core/base/status.h"
#include "core/flat/builder.h"

namespace orrery::atlas {

void Dynamics::Lower(Index /*k*/, flat::Value a) const {
  a.builder->Refuse(
      Error(absl::StatusCode::kFailedPrecondition,
            "dynamics of the kind '{}' have no derivatives, and do not export",
            tag()));
}

void WrappedDynamics::Lower(Index k, flat::Value a) const {
  inner_->Lower(k, a);
}

}  // namespace orrery::atlas
