// One long run of a model, beside the truth, compared by their statistics.

#ifndef ORRERY_CORE_EVALUATE_LONG_RUN_H_
#define ORRERY_CORE_EVALUATE_LONG_RUN_H_

#include <memory>
#include <optional>

#include "core/evaluate/statistics.h"
#include "core/evaluate/trials.h"

namespace orrery {

class Compression;

struct LongRunScore {
  // If the run diverged, the rest is unset.
  std::optional<double> diverged_at_time;
  std::optional<LongRunErrors> errors;
  // The total variation between the shares of time in each cluster, if any.
  std::optional<double> cluster_distribution_error;
};

class LongRunJudge {
 public:
  // Runs start from the first of `rows` and are compared with the rest, of
  // which there is at least a stride.
  static absl::StatusOr<LongRunJudge> Create(const Snapshots& truth, Range rows,
                                             const Trials& trials,
                                             const Metric& metric,
                                             const Progress& progress);

  // A stochastic model gives one path, since their mean settles.
  absl::StatusOr<LongRunScore> Score(const Model& model, RunOptions options,
                                     const Progress& progress) const;

 private:
  LongRunJudge(Snapshots truth, Index start, Index stride, Vector weights,
               Snapshots real, std::shared_ptr<const Compression> compression,
               LongRunStatistics theirs);

  Snapshots truth_;
  Index start_;
  Index stride_;
  Vector weights_;  // Of the metric.
  Snapshots real_;  // The rows that a run is compared with.
  std::shared_ptr<const Compression> compression_;
  LongRunStatistics theirs_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_LONG_RUN_H_
