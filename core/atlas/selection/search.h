// Model selection: a greedy search over the charts and the candidates of every
// learner, by held-out closed-loop error.

#ifndef ORRERY_CORE_ATLAS_SELECTION_SEARCH_H_
#define ORRERY_CORE_ATLAS_SELECTION_SEARCH_H_

#include <functional>
#include <optional>
#include <vector>

#include "core/atlas/charts/chart_fitter.h"
#include "core/atlas/selection/judge.h"

namespace orrery::atlas {

// All take options as Settled gives them.

// Searches the settings that `options` leave unset, on the fitter's POD charts.
absl::StatusOr<SearchResult> SearchSettings(const ChartFitter& fitter,
                                            const ValidationSet& validation,
                                            const Options& options,
                                            const Progress& progress);

// Makes a setting's charts from all the training rows, without dynamics.
using ChartMaker = std::function<absl::StatusOr<Fitted>(const Setting&)>;

// Refits the winner of a search on all the rows of `data` in `training`. The
// finalists' charts must be those of whole states.
absl::StatusOr<Fitted> RefitWinner(
    SearchResult result, const ValidationSet& validation, const Snapshots& data,
    const std::vector<Range>& training, const ChartMaker& make_charts,
    const Options& options, const Progress& progress);

// Fits an atlas of POD charts with learned dynamics to the rows in `training`.
absl::StatusOr<Fitted> FitLearned(ChartFitter& fitter, const Options& options,
                                  const std::vector<Range>& training,
                                  const Progress& progress);

// The same for a Fourier chart. Nothing if no axes prove periodic.
absl::StatusOr<std::optional<Fitted>> FitWaves(const Snapshots& data,
                                               const Options& options,
                                               const Progress& progress);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SELECTION_SEARCH_H_
