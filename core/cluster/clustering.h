// k-means on snapshots of any size: compress, cluster the short rows, then make
// the result exact on the full data.

#ifndef ORRERY_CORE_CLUSTER_CLUSTERING_H_
#define ORRERY_CORE_CLUSTER_CLUSTERING_H_

#include <vector>

#include "core/cluster/kmeans.h"
#include "core/pod/compression.h"

namespace orrery {

struct Clustering {
  std::vector<Index> labels;  // (M)
  std::vector<Index> sizes;   // (K), none of them 0.
  Matrix centroids;           // (K, N): the exact means of their members.
  double distortion = 0;      // J, over all snapshots and all N values.

  // The mean of all snapshots (N).
  Vector Mean() const;
  // The sum of their squared distances from it.
  double Energy() const;
};

// Fails, saying which, if the data has one snapshot, is constant, or has fewer
// distinct snapshots than `clusters`. Usually reads only the first few.
absl::Status CheckClusterable(const Snapshots& data, Index clusters);

// Clusters compression.data(). Unless the method is mini-batch, at most 0.1% of
// the snapshots have a nearer centroid than their own. Usually takes one pass.
absl::StatusOr<Clustering> Cluster(const Compression& compression,
                                   const KMeansOptions& options,
                                   const Progress& progress);

// The clusters that `labels` (M) define. Each of 0, ...,
// clusters - 1 must occur. Takes one pass.
absl::StatusOr<Clustering> ClusterByLabels(const Snapshots& data,
                                           std::vector<Index> labels,
                                           Index clusters,
                                           const Progress& progress);

// The rows of each cluster, rising.
std::vector<std::vector<Index>> MembersOf(const std::vector<Index>& labels,
                                          Index clusters);

}  // namespace orrery

#endif  // ORRERY_CORE_CLUSTER_CLUSTERING_H_
