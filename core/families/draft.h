// The two halves of FitModel, between which FitAuto compares its candidates.

#ifndef ORRERY_CORE_FAMILIES_DRAFT_H_
#define ORRERY_CORE_FAMILIES_DRAFT_H_

#include <optional>
#include <string>
#include <vector>

#include "core/families/families.h"

namespace orrery {

// A recording without the rows that would spoil a fit, and its transform.
struct Screened {
  Snapshots given;
  Recording kept;
  std::vector<Index> left_out = {};  // Of the given rows, rising.
  std::vector<std::string> warnings = {};
  Transform transform = {};  // Without seasons.
  std::string scale = {};    // As in Fitted.
};

// `chooses` tells whether the fit is left to choose for itself.
absl::StatusOr<Screened> Screen(Recording recording, bool chooses,
                                const TransformOptions& options,
                                const Progress& progress);

// A fit whose errors have not been measured.
template <typename Options>
struct Draft {
  Fitted<Options> fitted;
  Snapshots scored;  // The rows that it was fitted to.
  // The same without the held-out ones, if there are any.
  std::optional<Model> finalist = {};
};

template <typename Options>
absl::StatusOr<Draft<Options>> FitDraft(const Screened& data, Options options,
                                        Seasonality seasonality,
                                        const Progress& progress);

template <typename Options>
absl::StatusOr<Fitted<Options>> MeasureErrors(Draft<Options> draft,
                                              uint64_t seed,
                                              const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_FAMILIES_DRAFT_H_
