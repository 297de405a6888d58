// Local POD: a union of affine subspaces that holds a curved attractor better
// than one of the same rank (Colanera and Magri, 2025).

#ifndef ORRERY_CORE_ATLAS_CHARTS_GEOMETRY_H_
#define ORRERY_CORE_ATLAS_CHARTS_GEOMETRY_H_

#include <memory>
#include <vector>

#include "core/base/matrix.h"

namespace orrery::atlas {

struct Waves;

// States in reduced form, one a row.
struct ReducedStates {
  std::vector<Index> charts;  // (rows)
  Matrix coordinates;         // (rows, r); zero past the chart's own rank.

  Index rows() const { return coordinates.rows(); }
};

// The quadratic term of a curved chart's decoder, in low rank:
// Monomials(a) * coefficients * modes.
struct Curvature {
  Matrix coefficients;  // (monomials of degree 2 in the chart's rank, m)
  Matrix modes;         // (m, N)
};

// The charts of an atlas. Chart k holds the states c_k + a Φ_k, and a state
// belongs to the chart with the nearest centroid.
struct Geometry {
  // (K, N)
  Matrix centroids;
  // K of (r_k, N), with rows that are orthonormal under the weights.
  std::vector<Matrix> bases;
  // The quadrature weights (N), or empty if they are all 1.
  Vector weights = {};
  // K of them, or none if the charts are flat.
  std::vector<Curvature> curvatures = {};
  // While a Fourier chart is being fitted, what its coordinates are.
  std::shared_ptr<const Waves> waves = {};

  Index clusters() const { return centroids.rows(); }
  Index state_size() const { return centroids.cols(); }
  // r: the largest r_k, and at least 1.
  Index rank() const;

  // The chart and coordinates of finite `states` (rows, N).
  ReducedStates Encode(ConstMatrixRef states) const;
  // The coordinates (rows, r_k) of `states` in chart k, wherever they lie.
  Matrix Coordinates(Index k, ConstMatrixRef states) const;

  // The states (rows, N). Charts must be in range, and there must be r
  // coordinates.
  Matrix Decode(const ReducedStates& reduced) const;

  // The same charts, flat, with at most `rank` modes each.
  Geometry Truncated(Index rank) const;
  // Charts that decode only the listed ones of the N values. They cannot
  // encode.
  Geometry AtValues(const std::vector<Index>& values) const;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_CHARTS_GEOMETRY_H_
