// From snapshots to the short vectors that features act on.

#ifndef ORRERY_CORE_KOOPMAN_EMBEDDING_H_
#define ORRERY_CORE_KOOPMAN_EMBEDDING_H_

#include <memory>
#include <vector>

#include "core/base/progress.h"
#include "core/data/extent.h"
#include "core/data/snapshots.h"
#include "core/features/delays.h"
#include "core/koopman/options.h"

namespace orrery::koopman {

// Those that the options name, with 1 for what they leave open.
Delays GivenDelays(const Options& options);

// The number of POD coordinates to use, or nothing to keep the state's values.
std::optional<Index> PodRankFor(const Options& options, Index cols);

// Takes a state to its n coordinates, and consecutive ones to a window.
struct Embedding {
  // (n, N), orthonormal, and shared by all the models that a fit tries. Null if
  // the coordinates are the state's own values.
  std::shared_ptr<const Matrix> basis;
  // (n): a window holds (coordinate - origin) * scale.
  Vector origin;
  Vector scale;
  Delays delays;

  Index window_size() const { return origin.size() * delays.count; }

  // The coordinates (rows, n) of `states` (rows, N).
  Matrix Reduce(ConstMatrixRef states) const;
  // Those of `delays`, shifted and scaled.
  absl::StatusOr<Matrix> Windows(const Snapshots& coordinates,
                                 Range rows) const;
};

struct EmbeddedData {
  Embedding embedding;
  Snapshots coordinates;  // (M, n), with the data's trajectories.
  Extent extent;          // Of the states.
  // Whether the coordinates are pairs of real and imaginary parts.
  bool complex = false;
};

// Compresses wide states by POD, and scales the coordinates as the features
// want them. The delays are those that the options give.
absl::StatusOr<EmbeddedData> Embed(const Snapshots& data,
                                   const Options& options,
                                   const Progress& progress);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_EMBEDDING_H_
