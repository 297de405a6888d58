#include "core/atlas/switches.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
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
    charts_[k].squared_gaps = gaps.rowwise().squaredNorm();
    charts_[k].slopes = 2 * TimesTransposed(gaps, basis);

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

Switches::Location Switches::Locate(Index k, const double* a) const {
  const Chart& chart = charts_[k];
  const Eigen::Map<const Vector> coordinates(a, chart.slopes.cols());
  // The squared distance to target t, less |a Φ|², which all share.
  const auto excess = [&](Index t) {
    return chart.squared_gaps[t] + chart.slopes.row(t).dot(coordinates);
  };
  Index nearest = k;
  double least = 0;
  const Index clusters = std::ssize(charts_);
  for (Index j = 0; j < clusters; ++j) {
    if (const double value = excess(j); value < least) {
      nearest = j;
      least = value;
    }
  }
  const double shared =
      chart.metric.size() > 0
          ? coordinates.lazyProduct(chart.metric).dot(coordinates)
          : coordinates.squaredNorm();
  return {nearest, std::sqrt(std::abs(excess(clusters) + shared))};
}

Vector Switches::Map(Index from, Index to, const double* a) const {
  const Matrix& rotation = charts_[from].rotations[to];
  Vector mapped = charts_[from].shifts[to];
  for (Index i = 0; i < rotation.rows(); ++i) mapped += a[i] * rotation.row(i);
  return mapped;
}

}  // namespace orrery::atlas
