// Chooses what the options leave open, by cross-validated forecasts.

#ifndef ORRERY_CORE_KOOPMAN_SEARCH_H_
#define ORRERY_CORE_KOOPMAN_SEARCH_H_

#include "core/koopman/estimator.h"
#include "core/koopman/lifting.h"
#include "core/koopman/summary.h"

namespace orrery::koopman {

struct Choice {
  Delays delays;
  EstimatorSettings settings;
};

// Adds what was chosen, and why, to `summary`.
absl::StatusOr<Choice> ChooseSettings(const Lifting& lifting,
                                      const Options& options,
                                      const Progress& progress,
                                      Summary& summary);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_SEARCH_H_
