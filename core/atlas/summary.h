#ifndef ORRERY_CORE_ATLAS_SUMMARY_H_
#define ORRERY_CORE_ATLAS_SUMMARY_H_

#include <optional>
#include <string>
#include <vector>

#include "core/atlas/dynamics/learner.h"

namespace orrery::atlas {

// How a setting did in closed-loop runs on held-out stretches.
struct Trial {
  Setting setting;
  // The geometric mean of the normalized error over starts and lead times.
  double error = 0;
  // The median time until that error passed 10%; the runs' length at most.
  double horizon = 0;
  // The share of the runs that diverged.
  double diverged = 0;
};

// How the setting of a learned model was chosen.
struct Selection {
  Trial chosen;
  // The error of "always the mean" on the same runs.
  double mean_error = 0;
  Index held_out_snapshots = 0;
  Index runs = 0;
  double run_time = 0;
  // The best penalties of each setting, in the order tried.
  std::vector<Trial> trials;
  // By how much the search's score of it beats that of "always the mean".
  double lead = 0;
};

struct Summary {
  Index clusters = 0;
  Index rank = 0;

  // For each chart:
  std::vector<Index> cluster_sizes;   // its members,
  std::vector<Index> training_sizes;  // the snapshots that trained its basis,
  std::vector<Index> ranks;           // its modes,
  std::vector<double> energy_kept;    // and their share of those snapshots'
                                      // energy about the centroid.

  // J: the sum of squared distances to the centroids, over all N values.
  double distortion = 0;
  // The mean squared residual, in the weighted norm, of the training snapshots
  // in their own flat charts, and in one global basis of the same rank.
  double local_error = 0;
  double global_error = 0;

  Index switches = 0;
  double mean_dwell_time = 0;
  // (K, K): P(next chart | chart) at a switch.
  Matrix transitions;

  // Unset unless dynamics were learned and data could be held out.
  std::optional<Selection> selection;

  // Sentences on what was chosen from the data, and why.
  std::vector<std::string> choices;
  std::vector<std::string> warnings;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SUMMARY_H_
