// Scores within a fit: on the stretches of the data that PlanHoldOut holds out,
// of models that were fitted to the rest.

#ifndef ORRERY_CORE_EVALUATE_HELD_OUT_H_
#define ORRERY_CORE_EVALUATE_HELD_OUT_H_

#include <optional>
#include <vector>

#include "core/evaluate/evaluate.h"
#include "core/evaluate/split.h"

namespace orrery {

// A stochastic model's forecast is the mean of this many paths.
inline constexpr Index kHeldOutPaths = 32;

// The longest forecast, in rows, that the stretches allow a model with that
// window.
Index LongestHeldOutLead(const Snapshots& data, const HoldOut& split,
                         Index window);

// The forecast scores of Evaluate, from fewer starts. Nothing if the stretches
// are too short.
absl::StatusOr<std::optional<Evaluation>> EvaluateHeldOut(
    const Model& model, const Snapshots& data, uint64_t seed,
    const Progress& progress);

// The first model's mean error at each of its steps, until a run diverges.
ErrorCurve MeanErrors(const Evaluation& evaluation);

struct Rating {
  // The mean over the leads, from the first, of the logarithm of the mean
  // squared error. Lower is better.
  double score = 0;
  double first_error = 0;  // The RMS at the first lead.
};

struct Ratings {
  std::vector<Rating>
      of;  // Each model, or none if the stretches are too short.
  // A gain in score that chance could give on so few rows.
  double chance = 0;
};

// From the same starts, by the first model's metric. The models have one lag.
absl::StatusOr<Ratings> RateHeldOut(const std::vector<Model>& models,
                                    const Snapshots& data, uint64_t seed,
                                    const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_HELD_OUT_H_
