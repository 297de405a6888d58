#include "core/atlas/charts/switches.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/features/lower.h"
#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {

absl::Status CheckSwitchesFit(Index clusters, Index rank) {
  // Each pair of charts also costs about as much as four more modes would.
  constexpr Index kMostCoordinates = 16'000;
  if (rank + 4 <= kMostCoordinates / clusters) return absl::OkStatus();
  return InvalidArgument(
      "{} charts of rank {} are too many for dynamics: clusters times (rank + "
      "4) may be at most {}",
      clusters, rank, kMostCoordinates);
}

Switches::Switches(const Geometry& geometry, const Vector& mean)
    : charts_(geometry.clusters()) {
  const Index clusters = geometry.clusters();
  for (Chart& chart : charts_) {
    chart.shifts.resize(clusters);
    chart.rotations.resize(clusters);
  }
  ParallelFor(clusters, [&](Index k) {
    const Matrix& basis = geometry.bases[k];
    Matrix gaps(clusters + 1, geometry.state_size());
    gaps << geometry.centroids, mean;
    gaps = -(gaps.rowwise() - geometry.centroids.row(k));
    Matrix terms(1 + basis.rows(), clusters + 1);
    terms << gaps.rowwise().squaredNorm().transpose(),
        2 * TimesTransposed(basis, gaps);
    charts_[k].excesses = QuadraticMap(terms);

    Matrix weighted;
    if (geometry.weights.size() > 0) {
      charts_[k].metric = TimesTransposed(basis, basis);
      weighted = basis.array().rowwise() * geometry.weights.array();
    }
    const Matrix arrivals = geometry.Coordinates(k, geometry.centroids);
    for (Index j = 0; j < clusters; ++j) {
      charts_[j].shifts[k] = arrivals.row(j);
      if (j >= k) continue;
      charts_[k].rotations[j] = TimesTransposed(
          weighted.size() > 0 ? weighted : basis, geometry.bases[j]);
      charts_[j].rotations[k] = charts_[k].rotations[j].transpose();
    }
  });
}

void Switches::Locate(Index k, ConstMatrixRef a, QuadraticMap::Lines& space,
                      std::vector<Location>& locations) const {
  const Chart& chart = charts_[k];
  const Index clusters = std::ssize(charts_);
  const MatrixView excesses = chart.excesses.Apply(a, space);
  locations.resize(a.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    Index nearest = k;
    for (Index j = 0; j < clusters; ++j) {
      if (excesses(i, j) < excesses(i, nearest)) nearest = j;
    }
    const auto row = a.row(i);
    const double shared = chart.metric.size() > 0
                              ? row.lazyProduct(chart.metric).dot(row)
                              : row.squaredNorm();
    locations[i] = {nearest,
                    std::sqrt(std::abs(excesses(i, clusters) + shared))};
  }
}

Vector Switches::Map(Index from, Index to, const double* a) const {
  const Matrix& rotation = charts_[from].rotations[to];
  Vector mapped = charts_[from].shifts[to];
  for (Index i = 0; i < rotation.rows(); ++i) mapped += a[i] * rotation.row(i);
  return mapped;
}

void Switches::Lower(Index k, flat::Value chart, flat::Value coordinates,
                     Index r) const {
  flat::Builder& builder = *chart.builder;
  const auto& [excesses, metric, shifts, rotations] = charts_[k];
  const Index clusters = std::ssize(charts_);
  const Index own = excesses.coefficients().rows() - 1;
  chart.Set(Least(LowerQuadratic(coordinates.Head(own),
                                 excesses.coefficients().leftCols(clusters))));
  Matrix maps = Matrix::Zero(clusters * (1 + own), r);
  for (Index j = 0; j < clusters; ++j) {
    if (j == k) continue;
    maps.row(j * (1 + own)).head(shifts[j].size()) = shifts[j];
    maps.block(j * (1 + own) + 1, 0, own, shifts[j].size()) = rotations[j];
  }
  builder.If(chart - static_cast<double>(k), [&] {
    const flat::Value map = Row(builder.Constant(maps), chart, (1 + own) * r);
    for (Index first = 0; first < coordinates.size; first += r) {
      coordinates.Part(first, r).Set(
          Times(flat::Join({builder.Constant(1), coordinates.Part(first, own)}),
                map, 1 + own));
    }
  });
}

}  // namespace orrery::atlas
