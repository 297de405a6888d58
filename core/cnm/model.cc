#include "core/cnm/model.h"

#include "core/evaluate/statistics.h"
#include "core/linalg/blas.h"
#include "core/linalg/kernels.h"
#include "core/linalg/parallel.h"

namespace orrery::cnm {

std::vector<Index> Model::NamesOf(std::vector<Index> clusters) const {
  for (Index& cluster : clusters) cluster = names[cluster];
  return clusters;
}

Vector Model::Mean() const {
  return Times(SharesOf(labels, clusters()), centroids);
}

std::vector<Index> NearestCentroids(ConstMatrixRef states,
                                    ConstMatrixRef centroids) {
  std::vector<Index> nearest(states.rows());
  const Blocks blocks(states.rows(), (1 << 18) / centroids.size());
  ParallelFor(blocks.count(), [&](Index b) {
    Vector distances(centroids.rows());
    for (Index i = blocks[b].begin; i < blocks[b].end; ++i) {
      SquaredDistances(states.row(i).data(), centroids, distances.data());
      distances.minCoeff(&nearest[i]);
    }
  });
  return nearest;
}

Projection Project(const Model& model, ConstMatrixRef states) {
  const Matrix& centroids =
      model.parametric() ? model.parameter_centroids : model.centroids;
  Projection projection = {NearestCentroids(states, centroids), {}};
  projection.centroids = centroids(projection.clusters, Eigen::all);
  for (Index& cluster : projection.clusters) cluster %= model.clusters();
  return projection;
}

}  // namespace orrery::cnm
