// The table of the kinds of dynamics.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_KINDS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_KINDS_H_

#include <vector>

#include "core/atlas/charts/geometry.h"
#include "core/atlas/dynamics/learner.h"

namespace orrery::atlas {

struct DynamicsEntry {
  std::string_view tag;
  // Reads what Dynamics::Save wrote. The arrays may come from anywhere.
  absl::StatusOr<SharedDynamics> (*load)(const NamedArrays&, const Geometry&);
  // Null for a kind that comes from an equation, which the search cannot try.
  const DynamicsLearner* learner;
};

// A program may add its own kinds, while it fits and loads no model.
std::vector<DynamicsEntry>& DynamicsKinds();

// The candidates of every learner.
std::vector<Candidate> ProposeAll(const Situation& situation);

// The kind whose tag the array 'dynamics' holds, or that a model of format 1
// had, which stored no tag. Null if the model has no dynamics.
absl::StatusOr<const DynamicsEntry*> FindKind(const NamedArrays& arrays);

// Dynamics on these charts as arrays, with their tag, and the reverse. That
// leaves out any guard.
NamedArrays SaveDynamics(const Dynamics& dynamics, const Geometry& geometry);
absl::StatusOr<SharedDynamics> LoadDynamics(const NamedArrays& arrays,
                                            const Geometry& geometry);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_KINDS_H_
