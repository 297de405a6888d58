// A whole model, in the user's units, as a program for the C runtime.

#ifndef ORRERY_CORE_EXPORT_PROGRAM_H_
#define ORRERY_CORE_EXPORT_PROGRAM_H_

#include <span>
#include <vector>

#include "core/flat/builder.h"
#include "core/model/model.h"

namespace orrery {

struct ProgramOptions {
  // Which of the N values are outputs; all if none are listed.
  std::vector<Index> values = {};
  // Where a reset goes. The default is the end of the training data or, for a
  // model that has not kept that, rest at its mean.
  Bookmark start = {};
  // Whether it can start from a history. Without that, a few outputs of a large
  // field make a small program.
  bool encodes = true;
};

// Fails for a model that cannot be exported, and says why.
absl::StatusOr<flat::Program> LowerModel(const Model& model,
                                         const ProgramOptions& options = {});

}  // namespace orrery

#endif  // ORRERY_CORE_EXPORT_PROGRAM_H_
