// How well a model represents states, apart from any dynamics.

#ifndef ORRERY_CORE_MODEL_PROJECT_H_
#define ORRERY_CORE_MODEL_PROJECT_H_

#include <functional>
#include <string>
#include <vector>

#include "core/model/model.h"

namespace orrery {

// Over the states that have a whole window.
struct ProjectionErrors {
  double mean_squared = 0;
  // The mean of each distance over its state's norm, where that is not zero.
  double mean_relative = 0;
  // The RMS of the distances by a metric.
  double normalized = 0;
  Index unfamiliar = 0;
  std::vector<std::string> warnings = {};
};

// Projects all of `data`, and hands over blocks of `block_rows` in order. Their
// arrays include "residual", each state's distance from its reconstruction;
// that itself is kept only if asked for. The metric is by default the model's.
absl::StatusOr<ProjectionErrors> Project(
    const Model& model, const Snapshots& data, Index block_rows,
    bool with_reconstruction,
    const std::function<absl::Status(Projection)>& take,
    const Metric* metric = nullptr);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_PROJECT_H_
