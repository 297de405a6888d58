// Scores models of any family on held-out data, beside the baselines.
// docs/evaluate.md explains the measures.

#ifndef ORRERY_CORE_EVALUATE_EVALUATE_H_
#define ORRERY_CORE_EVALUATE_EVALUATE_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/evaluate/scores.h"
#include "core/model/project.h"

namespace orrery {

// A model, and the truth with its values in that model's order.
struct Candidate {
  std::string name;
  Model model;
  Snapshots truth;
};

struct EvaluateOptions {
  // The rows that each forecast spans. The default is half of the longest
  // trajectory, and at most 1,000.
  std::optional<Index> steps = {};
  Index starts = 32;  // The most forecasts.
  uint64_t seed = 0;
};

struct Score {
  std::string name;
  std::optional<ProjectionErrors> projection = {};
  // Unset for a model without dynamics.
  std::optional<ForecastScore> forecast = {};
  std::optional<LongRunScore> long_run = {};
  std::map<std::string, double> measures = {};  // The family's own.
};

struct Evaluation {
  Index snapshots = 0;
  Trials trials;
  double dt = 1;
  Index long_run_rows = 0;
  std::vector<Score> models;
  std::vector<Score> baselines;
  std::vector<std::string> warnings;
  // A sentence on the best model and the best baseline. Empty if none ran.
  std::string verdict;
};

// The candidates' truths are the same snapshots. All are scored by one metric:
// that with the smallest spread, among those with weights if any has them.
absl::StatusOr<Evaluation> Evaluate(const std::vector<Candidate>& candidates,
                                    const EvaluateOptions& options = {},
                                    const Progress& progress = {});

// A sentence on the best of the models and the best baseline.
std::string VerdictOn(const Evaluation& evaluation);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_EVALUATE_H_
