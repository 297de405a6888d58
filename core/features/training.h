// Trains the network with Adam (Kingma and Ba, 2015) and keeps its best epoch.

#ifndef ORRERY_CORE_FEATURES_TRAINING_H_
#define ORRERY_CORE_FEATURES_TRAINING_H_

#include <vector>

#include "core/base/progress.h"
#include "core/evaluate/split.h"
#include "core/features/network.h"

namespace orrery {

struct NetworkOptions {
  std::vector<Index> hidden = {64, 128, 64};
  Loss loss = Loss::kVamp;
  double learning_rate = 2e-4;
  Index batch = 128;
  Index epochs = 50;

  bool operator==(const NetworkOptions&) const = default;
};

struct EpochLoss {
  double training = 0;
  // NaN if the data is too short to hold any out.
  double validation = 0;
};

struct TrainedNetwork {
  Network<double> network;
  std::vector<EpochLoss> epochs;
  Index best_epoch = 0;  // From 1.
};

// Trains on the pairs of rows (t, t + lag) of `inputs`, for t in
// `pairs.training`. Keeps the network after the epoch with the least loss on
// `pairs.stretches`, or in training if there are none.
absl::StatusOr<TrainedNetwork> TrainNetwork(
    const FloatMatrix& inputs, const HoldOut& pairs, Index lag, Index outputs,
    const NetworkOptions& settings, uint64_t seed, const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_TRAINING_H_
