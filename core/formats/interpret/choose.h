// Decides which arrays of a file are the state, and which axis is time.

#ifndef ORRERY_CORE_FORMATS_INTERPRET_CHOOSE_H_
#define ORRERY_CORE_FORMATS_INTERPRET_CHOOSE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/open.h"
#include "core/formats/read/variable.h"

namespace orrery {

// The variables that join into the state of one trajectory.
using Run = std::vector<const Variable*>;

// The runs that `wanted` names or, if it is empty, those of the only sensible
// variable. "x" names all the cells x{1}, x{2}, ..., and "runs.u" all of
// runs(1).u, runs(2).u, ...: one run for each.
absl::StatusOr<std::vector<Run>> ChooseRuns(
    const Contents& contents, const std::vector<std::string>& wanted);

// Those of --var, or else the usual ones if the file has them all.
const std::vector<std::string>& VariablesToRead(const Contents& contents,
                                                const OpenOptions& options);
inline absl::StatusOr<std::vector<Run>> ChooseRuns(const Contents& contents,
                                                   const OpenOptions& options) {
  return ChooseRuns(contents, VariablesToRead(contents, options));
}

// The time of a variable that is one snapshot: a scalar, or null.
const Variable* FindSnapshotTime(const Contents& contents,
                                 const Variable& variable);

struct TimeAxis {
  int axis = 0;
  // The times along it, or else the step between them. Either may be null.
  const Variable* times = nullptr;
  const Variable* step = nullptr;
};

absl::StatusOr<TimeAxis> ChooseTimeAxis(const Contents& contents,
                                        const Variable& variable,
                                        std::optional<int> requested);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_INTERPRET_CHOOSE_H_
