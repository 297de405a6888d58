#include "core/atlas/charts/geometry.h"

#include <algorithm>

#include "core/base/pages.h"
#include "core/cluster/clustering.h"
#include "core/features/monomials.h"
#include "core/linalg/blas.h"
#include "core/linalg/kernels.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {

Index Geometry::rank() const {
  Index rank = 1;
  for (const Matrix& basis : bases) rank = std::max(rank, basis.rows());
  return rank;
}

ReducedStates Geometry::Encode(ConstMatrixRef states) const {
  ReducedStates reduced = {std::vector<Index>(states.rows()),
                           Matrix::Zero(states.rows(), rank())};
  Vector distances(clusters());
  for (Index i = 0; clusters() > 1 && i < states.rows(); ++i) {
    SquaredDistances(states.row(i).data(), centroids, distances.data());
    distances.minCoeff(&reduced.charts[i]);
  }
  const auto members = MembersOf(reduced.charts, clusters());
  ParallelFor(clusters(), [&](Index k) {
    if (members[k].empty()) return;
    reduced.coordinates(members[k], Eigen::seqN(0, bases[k].rows())) =
        std::ssize(members[k]) == states.rows()
            ? Coordinates(k, states)
            : Coordinates(k, states(members[k], Eigen::all));
  });
  return reduced;
}

Matrix Geometry::Coordinates(Index k, ConstMatrixRef states) const {
  Matrix offsets = states.rowwise() - centroids.row(k);
  if (weights.size() > 0) offsets.array().rowwise() *= weights.array();
  return TimesTransposed(offsets, bases[k]);
}

Matrix Geometry::Decode(const ReducedStates& reduced) const {
  const auto members = MembersOf(reduced.charts, clusters());
  const auto in_chart = [&](Index k) {
    const Matrix a =
        reduced.coordinates(members[k], Eigen::seqN(0, bases[k].rows()));
    Matrix states = LargeMatrix<double>(a.rows(), state_size());
    states.rowwise() = centroids.row(k);
    AddTimes(a, bases[k], states);
    if (!curvatures.empty())
      AddTimes(Times(Monomials(a, 2), curvatures[k].coefficients),
               curvatures[k].modes, states);
    return states;
  };
  if (reduced.rows() > 0 &&
      std::ssize(members[reduced.charts[0]]) == reduced.rows())
    return in_chart(reduced.charts[0]);
  Matrix states(reduced.rows(), state_size());
  ParallelFor(clusters(), [&](Index k) {
    if (members[k].empty()) return;
    const Matrix own = in_chart(k);
    for (Index i = 0; i < own.rows(); ++i)
      states.row(members[k][i]) = own.row(i);
  });
  return states;
}

Geometry Geometry::Truncated(Index rank) const {
  Geometry truncated = {centroids, {}, weights};
  for (const Matrix& basis : bases) {
    truncated.bases.emplace_back(basis.topRows(std::min(rank, basis.rows())));
  }
  return truncated;
}

Geometry Geometry::AtValues(const std::vector<Index>& values) const {
  Geometry part = {centroids(Eigen::all, values), {}};
  for (const Matrix& basis : bases) {
    part.bases.emplace_back(basis(Eigen::all, values));
  }
  for (const Curvature& curvature : curvatures) {
    part.curvatures.push_back(
        {curvature.coefficients, curvature.modes(Eigen::all, values)});
  }
  return part;
}

}  // namespace orrery::atlas
