#ifndef ORRERY_CORE_CNM_SUMMARY_H_
#define ORRERY_CORE_CNM_SUMMARY_H_

#include <string>
#include <vector>

#include "core/cnm/markov.h"
#include "core/cnm/sweep.h"
#include "core/cnm/walk.h"

namespace orrery::cnm {

// An entry of Q and T.
struct NamedTransition {
  std::vector<Index> history;  // Oldest first.
  Index next = 0;
  Index count = 0;
  double probability = 0;
  double time = 0;
};

// Clusters go by the model's names, and times are in the data's units. A
// parametric model's trajectories are counted together.
struct Summary {
  // For each cluster: its members, and the mean time of a visit.
  std::vector<Index> cluster_sizes;
  std::vector<double> mean_stays;
  // J: the sum of squared distances to the centroids, over all N values.
  double distortion = 0;
  // The RMS distance to the centroids over that to the mean.
  double representation_error = 0;

  Index visits = 0;
  // The entries of Q at the model's order, and the share of its histories that
  // have one successor.
  Index transition_count = 0;
  double single_successor_share = 0;
  // The longest verbatim stretch in a run as long as the training data.
  Index longest_replay = 0;
  double longest_replay_time = 0;
  Interpolation interpolation = Interpolation::kSpline;

  // The network by rising history: at the model's order if that is short enough
  // to read, and otherwise the most frequent jumps of order 1.
  std::vector<NamedTransition> transitions;

  Matrix markov_matrix;  // (K, K)
  MarkovAnalysis markov;

  // The settings that were tried, if K was chosen.
  std::vector<Trial> trials;
  // Sentences on what was chosen from the data, and why.
  std::vector<std::string> choices;
  std::vector<std::string> warnings;
};

// Adds to `summary` all that follows from the model alone.
absl::Status Summarize(const Model& model, Summary& summary);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_SUMMARY_H_
