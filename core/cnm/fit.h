// The cluster-based network model (Fernex, Noack and Semaan, 2021): dynamics as
// random jumps between centroids, whose chances and times depend on the last L
// clusters visited.

#ifndef ORRERY_CORE_CNM_FIT_H_
#define ORRERY_CORE_CNM_FIT_H_

#include "core/base/progress.h"
#include "core/cnm/model.h"
#include "core/cnm/options.h"
#include "core/cnm/summary.h"
#include "core/data/snapshots.h"

namespace orrery::cnm {

struct Fitted {
  static constexpr const char* family() { return "cnm"; }

  Model model;
  Summary summary;
  // The same model, fitted without the rows
  // that PlanHoldOut holds out, so that it can be scored on them.
  std::optional<Model> finalist = {};
};

// Fits a cluster-based network model. The same data and options give the same
// model at any number of threads. A NaN in the data is an error that names its
// row and column.
absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress = {});

// About how many bytes a fit takes at its peak. It errs on the high side, and
// leaves out the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_FIT_H_
