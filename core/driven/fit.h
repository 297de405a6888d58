// Identifies a system from a recording of its inputs and outputs, or from
// trajectories at several values of its parameters.

#ifndef ORRERY_CORE_DRIVEN_FIT_H_
#define ORRERY_CORE_DRIVEN_FIT_H_

#include <optional>
#include <string>
#include <vector>

#include "core/driven/model.h"
#include "core/driven/options.h"

namespace orrery::driven {

struct Summary {
  Index steps = 0;  // Those of the training data.
  // "linear", "bilinear", "polynomial", "continuous" or "tanh".
  std::string form;
  Index degree = 1;
  Index input_delays = 0;
  std::vector<Index> dead_times;  // (m), in rows.
  // How many maps whose simulation error was minimized it is the mean of. 0 if
  // it is a regression.
  Index refined = 0;
  // Sentences on what was chosen from the data, and why.
  std::vector<std::string> choices;
  std::vector<std::string> warnings;
};

struct Fitted {
  Model model;
  Summary summary;
  // The same model, fitted without the rows that PlanHoldOut holds out.
  std::optional<Model> finalist = {};

  const char* family() const { return Options{model.linear}.family(); }
};

// For data that has inputs or parameters: see core/data/forcing.h. The same
// data and options give the same model at any number of threads.
absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress = {});

// About how many bytes it takes at its peak, without the data itself.
double FitBytes(const Options& options, const Snapshots& data);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_FIT_H_
