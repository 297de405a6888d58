#ifndef ORRERY_CORE_EVALUATE_ERROR_SAMPLE_H_
#define ORRERY_CORE_EVALUATE_ERROR_SAMPLE_H_

#include <vector>

#include "core/model/model.h"

namespace orrery {

// The errors of forecasts from S starts all over a recording, at L leads. Its
// size is bounded but for a few states. What a run did not reach is NaN.
struct ErrorSample {
  std::vector<Index> starts;  // Rising.
  std::vector<Index> leads;   // In rows. Some start reaches each.
  Matrix sizes;               // (S, L), by the model's metric.
  // Some of the N values, and for each lead the errors there (S, probes).
  std::vector<Index> probes;
  std::vector<Matrix> at_probes;
  // (P, N): each value's summed squares. The leads share the P rows out evenly.
  Matrix squares;
  Matrix examples;  // (n, N): whole errors of size 1, or 0.

  // The sizes at a lead, of the starts that reach it; or the same entries of
  // another `table` (S, L).
  Eigen::ArrayXd Known(Index lead) const { return Known(lead, sizes); }
  Eigen::ArrayXd Known(Index lead, const Matrix& table) const;
};

// Of a model that was fitted without the rows that PlanHoldOut holds out.
// Errors from its training rows are enlarged to the held-out ones' size, or
// left out if they are far smaller. There are no leads if the data is too
// short.
absl::StatusOr<ErrorSample> SampleErrors(const Model& model,
                                         const Snapshots& data, uint64_t seed,
                                         const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_ERROR_SAMPLE_H_
