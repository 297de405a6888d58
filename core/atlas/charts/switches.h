// The assignment function and change of basis (Colanera and Magri, 2025).

#ifndef ORRERY_CORE_ATLAS_CHARTS_SWITCHES_H_
#define ORRERY_CORE_ATLAS_CHARTS_SWITCHES_H_

#include <vector>

#include "absl/status/status.h"
#include "core/atlas/charts/geometry.h"
#include "core/linalg/quadratic_map.h"

namespace orrery::flat {
struct Value;
}

namespace orrery::atlas {

// Fails if the tables for K charts of rank r would pass about 2 GB.
absl::Status CheckSwitchesFit(Index clusters, Index rank);

// The tables that let a run find its chart, and change to it, without leaving
// reduced coordinates. They take (K r)² values.
class Switches {
 public:
  Switches() = default;
  // `mean` (N) is the point from which Location::distance is measured.
  Switches(const Geometry& geometry, const Vector& mean);

  struct Location {
    Index chart;      // The one with the nearest centroid.
    double distance;  // From the mean; NaN if the coordinates hold one.
  };

  // Where the states with coordinates `a` (members, r_k) in chart k lie.
  void Locate(Index k, ConstMatrixRef a, QuadraticMap::Lines& space,
              std::vector<Location>& locations) const;

  // Projects the state with coordinates `a` (r_from) onto another chart:
  // (r_to).
  Vector Map(Index from, Index to, const double* a) const;

  // Both, in an exported program: sets the `chart` of a state in chart k, and
  // takes its coordinates (delays, r), which are padded, there.
  void Lower(Index k, flat::Value chart, flat::Value coordinates,
             Index r) const;

 private:
  struct Chart {
    // From a (r_k) to (K + 1): the squared distance to each centroid and then
    // to the mean, less |a Φ|², which all share.
    QuadraticMap excesses;
    Matrix metric;  // (r_k, r_k): Φ Φᵀ; empty if that is the identity.
    std::vector<Vector> shifts;     // K of (r_j): (c - c_j) W Φ_jᵀ.
    std::vector<Matrix> rotations;  // K of (r_k, r_j): Φ W Φ_jᵀ.
  };

  std::vector<Chart> charts_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_CHARTS_SWITCHES_H_
