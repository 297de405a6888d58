#ifndef ORRERY_CORE_POD_SPAN_H_
#define ORRERY_CORE_POD_SPAN_H_

#include <optional>
#include <utility>
#include <vector>

#include "core/base/progress.h"
#include "core/data/snapshots.h"

namespace orrery {

// Few, huge snapshots as coordinates in their own span (Sirovich's method of
// snapshots). M snapshots span at most M directions, so M coordinates keep
// every distance between them. A model is fitted to the coordinates and then
// lifted: two passes over the data, whatever the fit tries.
class SnapshotSpan {
 public:
  // Whether the shape makes that the cheaper way.
  static bool Suits(const Snapshots& data);
  // About how many doubles it holds while it is found.
  static double Values(const Snapshots& data);

  // Takes one pass, and one more if there are `weights` (N). Returns nothing if
  // the shape does not suit, or the squares of the values are not finite or all
  // zero: a fit to the data itself will name the cause.
  static absl::StatusOr<std::optional<SnapshotSpan>> Find(
      const Snapshots& data, const Vector& weights, const Progress& progress);

  // (M, M), with the data's trajectories and dt.
  const Snapshots& coordinates() const { return *coordinates_; }
  // The weights (M) that stand for the given ones, or empty if none were.
  const Vector& weights() const { return weights_; }

  // Replaces each matrix (rows, M) by the states or the directions (rows, N)
  // that it stands for, in one pass. Directions that were orthonormal are only
  // nearly so, if the snapshots have very little along them.
  absl::Status Lift(const std::vector<Matrix*>& states,
                    const std::vector<Matrix*>& directions,
                    const Progress& progress) const;

 private:
  explicit SnapshotSpan(Snapshots data) : data_(std::move(data)) {}

  absl::Status TurnToWeights(const Vector& weights, Index resolved,
                             const Progress& progress, Matrix& coordinates);

  Snapshots data_;
  Vector origin_;  // (N)
  // (M, M): each axis as a combination of the snapshots less the origin.
  Matrix axes_;
  std::optional<Snapshots> coordinates_;
  Vector weights_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_POD_SPAN_H_
