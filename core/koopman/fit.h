// Estimates the Koopman operator, which takes a function of the state to its
// expectation a step later: DMD (Schmid, 2010) and its extension to
// dictionaries and kernels (Williams, Kevrekidis and Rowley, 2015).

#ifndef ORRERY_CORE_KOOPMAN_FIT_H_
#define ORRERY_CORE_KOOPMAN_FIT_H_

#include "core/base/progress.h"
#include "core/data/snapshots.h"
#include "core/koopman/model.h"
#include "core/koopman/options.h"
#include "core/koopman/summary.h"

namespace orrery::koopman {

struct Fitted {
  static constexpr const char* family() { return "koopman"; }

  Model model;
  Summary summary;
  // The same model, fitted without the rows that PlanHoldOut holds out, so that
  // it can be scored on them. It only forecasts, so it may have no decoder.
  std::optional<Model> finalist = {};
};

// Fits a Koopman operator. The same data and options give the same model at any
// number of threads. A NaN in the data is an error that names its row and
// column; there is no need to look for one first.
absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress = {});

// About how many bytes a fit with valid options takes at its peak. It errs on
// the high side, and leaves out the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_FIT_H_
