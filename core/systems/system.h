// A benchmark system: a simulator whose right answers are known.

#ifndef ORRERY_CORE_SYSTEMS_SYSTEM_H_
#define ORRERY_CORE_SYSTEMS_SYSTEM_H_

#include <functional>
#include <memory>
#include <string>

#include "core/base/matrix.h"
#include "core/base/progress.h"
#include "core/base/status.h"
#include "core/data/layout.h"
#include "core/systems/equation.h"

namespace orrery {

// The state of one run.
class Solver {
 public:
  virtual ~Solver() = default;

  // Advances by one time step.
  virtual void Step() = 0;
  // Writes the N values of the state.
  virtual void Read(double* state) = 0;
};

// Gets the consecutive blocks (rows, N) of a run. An error ends the run.
using RowSink = std::function<absl::Status(ConstMatrixRef rows)>;

// MakeSystem in registry.h gives these by name.
struct System {
  // The state's shape, and dt: the time between rows.
  StateLayout layout;
  // The solver's steps between rows, and those before the first row.
  Index substeps = 1;
  Index transient_steps = 0;
  // Picks the noise of a system that has any.
  uint64_t seed = 0;
  // Makes a solver at the initial state, with a time step of dt / substeps.
  std::function<std::unique_ptr<Solver>(uint64_t seed)> start;
  // What to change if the run blows up.
  std::string remedy;
  // Null unless the system can be projected.
  std::shared_ptr<const Equation> equation;
};

// Hands `sink` the first `rows` states after the transient, about a megabyte
// at a time. Every call gives the same numbers.
absl::Status Simulate(const System& system, Index rows, const RowSink& sink,
                      const Progress& progress = {});

// The same states in memory, as (rows, N).
absl::StatusOr<Matrix> Simulate(const System& system, Index rows);

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_SYSTEM_H_
