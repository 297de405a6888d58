// Trying several K and L, each fitted to one part of the data and scored on the
// rest.

#ifndef ORRERY_CORE_CNM_SWEEP_H_
#define ORRERY_CORE_CNM_SWEEP_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/cnm/model.h"
#include "core/data/pass.h"
#include "core/evaluate/split.h"
#include "core/pod/compression.h"

namespace orrery::cnm {

// The directions that states are compressed to for k-means and for trials.
inline constexpr Index kDirections = 64;

struct SweepOptions {
  // If empty, as many of 2, 3, 5, 10, 20, 50, 100 and 200 as the data can fill.
  std::vector<Index> clusters = {};
  // If empty, each K gets the order that held-out likelihood chooses.
  std::vector<Index> orders = {};
  // The data to score on, with the same columns. If unset, part of the training
  // data is held out.
  std::optional<Snapshots> test = std::nullopt;
  uint64_t seed = 0;
};

// How one setting did on held-out data. The first two errors are of one long
// run of the model.
struct Trial {
  Index clusters = 0;
  Index order = 0;
  // The RMS difference between the autocorrelations.
  double autocorrelation_error = 0;
  // The total variation between the shares of time spent in each cluster.
  double distribution_error = 0;
  // The RMS distance to the nearest centroid, over that of the training data
  // from its mean.
  double representation_error = 0;
  // Of a held-out jump. NaN if there are too few.
  double log_likelihood = 0;
  // The share of the run's jumps that could only follow the training data.
  double replayed_share = 0;
  // Whether likelihood prefers this order to the others tried at this K.
  bool preferred_order = false;

  double TotalError() const {
    return autocorrelation_error + distribution_error + representation_error;
  }
};

// The checks that read no snapshot.
absl::Status Validate(const SweepOptions& options);

// Returns the trials by rising K and L.
absl::StatusOr<std::vector<Trial>> Sweep(const Snapshots& data,
                                         const SweepOptions& options,
                                         const Progress& progress = {});

// The same on a given split. Returns none if K is left out and the data is too
// short for any.
absl::StatusOr<std::vector<Trial>> RunTrials(const Compression& compression,
                                             const HoldOut& plan,
                                             const SweepOptions& options,
                                             const Progress& progress);

extern const Errand kTrialsErrand;

// The centroids and labels of a trial of that K, for whole states.
absl::StatusOr<Model> FitTrial(const Compression& compression,
                               const HoldOut& plan, Index clusters,
                               uint64_t seed, const Progress& progress);

// Of the trials at their preferred order, that with the fewest clusters whose
// total error is within 10% of the best. There is at least one trial.
const Trial& SuggestTrial(const std::vector<Trial>& trials);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_SWEEP_H_
