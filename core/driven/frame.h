// Between the states, inputs and parameters of a recording and the numbers of
// order 1 that a StepMap works in.

#ifndef ORRERY_CORE_DRIVEN_FRAME_H_
#define ORRERY_CORE_DRIVEN_FRAME_H_

#include <optional>
#include <span>

#include "core/base/progress.h"
#include "core/data/extent.h"
#include "core/data/snapshots.h"
#include "core/features/dictionary.h"
#include "core/linalg/affine.h"

namespace orrery::driven {

// A state of more values is a field.
inline constexpr Index kMostOwnValues = 12;

// Further coordinates, which are features of the state.
struct Lift {
  Affine window;  // From a state (N) to what the dictionary takes.
  Dictionary dictionary;
  // From the chart's coordinates and the features, side by side.
  Affine reduce = {};
};

struct Frame {
  Extent extent;
  // (r, N), with orthogonal rows: a state is the mean plus its coordinates
  // times these.
  Matrix basis;
  std::optional<Lift> lift = {};
  Drivers drivers = {};

  // How many coordinates there are.
  Index size() const;
  // The same frame with only the first of them.
  Frame Truncated(Index count) const;

  // (rows, size()), for `states` (rows, N).
  Matrix Encode(ConstMatrixRef states) const;
  // (rows, N), or only the listed `values`.
  Matrix Decode(ConstMatrixRef coordinates,
                std::span<const Index> values = {}) const;

  // From -1 to 1 over the trained range.
  Affine InputScaling() const;
  // (2 q): the parameters and, since a Reynolds number or a time constant acts
  // through it, the reciprocal of each positive one. They too run from -1 to 1.
  Vector ScaleParameters(const Vector& parameters) const;
};

// A chart of at most `rank` modes, down to round-off. A narrow state keeps its
// own values, each over its deviation, unless `rank` is lower.
absl::StatusOr<Frame> FitFrame(const Snapshots& data, Index rank,
                               std::optional<Lift> lift, uint64_t seed,
                               const Progress& progress);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_FRAME_H_
