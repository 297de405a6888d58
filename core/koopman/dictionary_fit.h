#ifndef ORRERY_CORE_KOOPMAN_DICTIONARY_FIT_H_
#define ORRERY_CORE_KOOPMAN_DICTIONARY_FIT_H_

#include "core/koopman/lifting.h"
#include "core/koopman/summary.h"
#include "core/metrics/hold_out.h"

namespace orrery::koopman {

// The pairs of a lifting, split for validation. If they are too few, all are
// for training.
HoldOut HoldOutPairs(const Lifting& lifting);

// Gives the data the features that the options name: places the centres, draws
// the landmarks or trains the network.
absl::StatusOr<Lifting> FitDictionary(const EmbeddedData& data,
                                      const Options& options,
                                      const Progress& progress,
                                      Summary& summary);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_DICTIONARY_FIT_H_
