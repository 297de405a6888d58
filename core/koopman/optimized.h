// Optimized DMD (Askham and Kutz, 2018). A fit to single steps mistakes noise
// for decay; one to whole trajectories does not.

#ifndef ORRERY_CORE_KOOPMAN_OPTIMIZED_H_
#define ORRERY_CORE_KOOPMAN_OPTIMIZED_H_

#include <optional>

#include "core/koopman/embedding.h"
#include "core/koopman/fit.h"

namespace orrery::koopman {

// From the spectrum of a `first` fit to the same data. Nothing if exponentials
// leave more than the share `most_unexplained` of its variance, or are not
// found in it.
absl::StatusOr<std::optional<Fitted>> Optimize(const Fitted& first,
                                               const EmbeddedData& data,
                                               std::optional<Index> rank,
                                               double most_unexplained,
                                               const Progress& progress);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_OPTIMIZED_H_
