// The one score. Anything that forecasts is run from the same starts, and its
// error is the distance of its whole state from the truth, by a Metric.

#ifndef ORRERY_CORE_EVALUATE_SCORES_H_
#define ORRERY_CORE_EVALUATE_SCORES_H_

#include <optional>
#include <string>
#include <vector>

#include "core/evaluate/long_run.h"
#include "core/evaluate/trials.h"

namespace orrery {

// The RMS error of a named column or variable, in its own unit.
struct ColumnError {
  std::string name;
  std::string unit;
  double error = 0;
};

struct ForecastScore {
  // At each lead, over the starts. A run that has diverged is infinitely wrong.
  std::vector<double> mean_errors;
  std::vector<double> median_errors;
  // Over all steps of the runs that did not diverge. A relative error is over
  // the norm of the truth.
  double mean_error = 0;
  double mean_relative_error = 0;
  // The median time until the error passes 10%, at most the last lead's.
  double horizon = 0;
  double relative_horizon = 0;
  double diverged = 0;  // The share of the runs.
  // The share of the values within the 90% intervals; NaN if it has none.
  double coverage = 0;
  // The continuous ranked probability score, over a value's RMS deviation.
  double crps = 0;
  std::vector<ColumnError> columns;
};

absl::StatusOr<ForecastScore> ScoreForecasts(
    const Model& model, const Snapshots& truth, const Trials& trials,
    const Metric& metric, const RunOptions& options, const Progress& progress);

struct Baseline {
  std::string name;
  Model model;
};

inline constexpr const char* kAutoregressionName = "an autoregression";

// The forecasts that a model has to beat on `data`: "nothing changes", "always
// the mean", and then any others that the data's step and the model's record
// allow.
std::vector<Baseline> Baselines(const Model& model, const Snapshots& data);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_SCORES_H_
