// Chooses a map's form and size by free runs on held-out data. Regressions come
// first, and the simulation error is then minimized from the best of them.

#ifndef ORRERY_CORE_DRIVEN_SEARCH_H_
#define ORRERY_CORE_DRIVEN_SEARCH_H_

#include <optional>
#include <string>

#include "core/driven/options.h"
#include "core/driven/regression.h"
#include "core/evaluate/split.h"

namespace orrery::driven {

struct Choice {
  StepMap map;
  // The same without the held-out rows, if there are any.
  std::optional<StepMap> finalist;
  // The terms that it started from.
  Structure structure;
  // How many maps it is the mean of, or 0 if it is a regression.
  Index refined = 0;
  // Whether each part of the recording was held out in turn to choose it.
  bool cross_validated = false;
};

// `centroids` (K, R) may be empty. Without a `split`, maps are scored on the
// rows that they were fitted to.
absl::StatusOr<Choice> Search(const Series& series,
                              const std::optional<HoldOut>& split,
                              const Matrix& centroids, const Options& options,
                              const Progress& progress);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_SEARCH_H_
