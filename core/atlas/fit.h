// Fits an atlas, or quantized local reduced-order model (Colanera and Magri,
// 2025): k-means parts the snapshots, and each part gets a chart with its own
// POD basis and dynamics.

#ifndef ORRERY_CORE_ATLAS_FIT_H_
#define ORRERY_CORE_ATLAS_FIT_H_

#include "absl/status/statusor.h"
#include "core/atlas/model.h"
#include "core/atlas/options.h"
#include "core/atlas/summary.h"
#include "core/base/progress.h"
#include "core/data/snapshots.h"

namespace orrery::atlas {

struct Fitted {
  static constexpr const char* family() { return "atlas"; }

  Model model;
  Summary summary;
  // If a search chose the settings: the same model, fitted without the rows
  // that PlanHoldOut holds out, so that it can be scored on them.
  std::optional<Model> finalist = {};
};

// Fits an atlas. The same data and options give the same model at any number of
// threads. A NaN in the data is an error that names its row and column; there
// is no need to look for one first.
absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress = {});

// Whether that fit is made in the span of the snapshots: see SnapshotSpan.
bool FitsInSpan(const Options& options, const Snapshots& data);

// The values that the Gram matrices of one trial of the search may hold.
inline constexpr double kMostGramValues = 2e8;

// About how many bytes it takes, at the peak, to fit an atlas and turn it into
// arrays. It errs on the high side, and leaves out the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_FIT_H_
