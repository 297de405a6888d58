// The runs by which Evaluate scores anything that forecasts.

#ifndef ORRERY_SERVER_SERVICE_TRIAL_RUNS_H_
#define ORRERY_SERVER_SERVICE_TRIAL_RUNS_H_

#include <functional>
#include <memory>
#include <vector>

#include "orrery/v1/evaluate.pb.h"
#include "server/families/loaded_model.h"

namespace orrery {

// The same for every model, in rows of the truth.
struct TrialPlan {
  std::vector<Index> starts;
  // Rising multiples of `stride`, which is a multiple of every model's lag.
  std::vector<Index> leads;
  Index stride = 1;
  // The start of the long run, and the rows that follow it.
  Range long_run;
  // What errors are divided by.
  double spread = 1;
};

// A model or a baseline.
struct Entrant {
  using Starter = std::function<absl::StatusOr<std::unique_ptr<Forecaster>>(
      ConstMatrixRef history)>;

  const Snapshots& truth;
  Index history = 1;
  Index lag = 1;
  Starter forecast;
  Starter long_run;
  // The cluster of each of some states; unset if there are no clusters.
  std::function<absl::StatusOr<std::vector<Index>>(const Snapshots& states)>
      clusters = {};
};

absl::StatusOr<v1::ForecastScore> ScoreForecasts(const Entrant& entrant,
                                                 const TrialPlan& plan,
                                                 const Progress& progress);

// The long run has at least two rows.
absl::StatusOr<v1::LongRunScore> ScoreLongRun(const Entrant& entrant,
                                              const TrialPlan& plan,
                                              const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_TRIAL_RUNS_H_
