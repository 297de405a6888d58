#ifndef ORRERY_CORE_CNM_MODEL_H_
#define ORRERY_CORE_CNM_MODEL_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/cnm/visits.h"
#include "core/data/array.h"
#include "core/model/rom.h"

namespace orrery::cnm {

// The Markov model is a dense K x K matrix, whose eigenvalues take K³ steps.
inline constexpr Index kMostClusters = 2000;
inline constexpr Index kHighestOrder = 1000;

// A cluster-based network model. Its probabilities and times are counted from
// the labels when a Process is made of it.
struct Model {
  Matrix centroids;  // (K, N)
  // (K), rising: the number by which users know each cluster. Everything else
  // in core/cnm counts clusters from 0.
  std::vector<Index> names;
  // (M): the cluster of each training snapshot.
  std::vector<Index> labels;
  std::vector<Range> trajectories;
  Index order = 1;  // L
  Index lag = 1;    // Of the Markov model, in rows.
  double dt = 1;
  // The RMS distance of the training data from its mean.
  double spread = 1;
  // A start further than this from every centroid is unfamiliar; 0 if unknown.
  double reach = 0;
  // The share of a start's offset from its centroid that is left after each
  // row.
  double persistence = 0;

  // Empty unless the model is parametric. (P, q): the parameters of each
  // trajectory, and (P K, N) where the clusters lie at those.
  Drivers drivers;
  Matrix parameters;
  Matrix parameter_centroids;

  bool parametric() const { return !drivers.empty(); }
  Index clusters() const { return centroids.rows(); }
  Index state_size() const { return centroids.cols(); }
  Visits visits() const { return MergeVisits(labels, trajectories); }
  auto CentroidsOf(Index trajectory) const {
    return parameter_centroids.middleRows(trajectory * clusters(), clusters());
  }
  // Of the training data: (N).
  Vector Mean() const;
  std::vector<Index> NamesOf(std::vector<Index> clusters) const;
};

// For each of `states` (rows, N), the nearest of `centroids` (K, N).
std::vector<Index> NearestCentroids(ConstMatrixRef states,
                                    ConstMatrixRef centroids);

struct Projection {
  std::vector<Index> clusters;  // (rows)
  Matrix centroids;             // (rows, N)
};
// A parametric model offers the centroids of all its parameters.
Projection Project(const Model& model, ConstMatrixRef states);

// Its Findings hold a WalkReport.
std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model);
// Its Rom::Blendable: the expected motion along its edges.
std::shared_ptr<const Rom> MakeFlow(const Model& model, Signature signature);

// The whole model as arrays; docs/cnm.md lists them.
NamedArrays ToArrays(const Model& model);
// The reverse. The arrays may come from anywhere: they are checked.
absl::StatusOr<Model> FromArrays(const NamedArrays& arrays);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_MODEL_H_
