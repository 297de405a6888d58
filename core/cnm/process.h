#ifndef ORRERY_CORE_CNM_PROCESS_H_
#define ORRERY_CORE_CNM_PROCESS_H_

#include <optional>
#include <string>
#include <vector>

#include "core/cnm/model.h"
#include "core/cnm/network.h"

namespace orrery::cnm {

enum class Interpolation { kSpline, kLinear };

// A model made ready to run, at one value of its parameter if it has one.
// Immutable. The model must outlive it.
class Process {
 public:
  // A parametric model needs a finite value for each of its parameters.
  static absl::StatusOr<Process> Create(const Model& model,
                                        const Vector& parameters = {});

  const Model& model() const { return *model_; }
  const Network& network() const { return network_; }
  const Matrix& centroids() const { return centroids_; }
  // The spline, unless it would swing far past the centroids.
  Interpolation default_interpolation() const { return interpolation_; }

  // The cluster in which the training data starts.
  Index first_cluster() const { return first_cluster_; }
  // The clusters that consecutive `states` (rows, N) visit, oldest first.
  std::vector<Index> VisitsOf(ConstMatrixRef states) const;

  // (K): the share of its time that the training data spends in each cluster,
  // at this value of the parameter.
  Vector Shares() const;
  // Q (K, K) of the Markov model.
  Matrix Markov() const;

  // The centroids (K, min(K, N)) in an orthonormal frame of their span. Paths
  // are interpolated there, so their cost does not grow with N.
  const Matrix& coordinates() const {
    return axes_.size() > 0 ? coordinates_ : centroids_;
  }
  // The states (rows, N) at such coordinates, or only the listed `values`.
  Matrix Decode(const Matrix& coordinates,
                std::span<const Index> values = {}) const;
  // The coordinates of a difference (N) between states, as far as it has any.
  Vector Along(const Vector& difference) const;
  // From a state (N) to the one at coordinates of zero.
  double DistanceFromOrigin(const Vector& state) const {
    return axes_.size() > 0 ? (state - origin_).norm() : state.norm();
  }
  // The standard deviation (N) of each value over those states.
  Vector Spread(ConstMatrixRef coordinates) const;

 private:
  Process(const Model& model, const Visits& visits, Matrix centroids,
          std::vector<Emphasis> emphases);

  const Model* model_;
  std::vector<Emphasis> emphases_;
  Network network_;
  Matrix centroids_;
  Interpolation interpolation_;
  Index first_cluster_ = 0;
  // The clusters that the network holds, which at one parameter may not be all.
  std::vector<Index> visited_;
  // The frame is empty if states are as short as coordinates.
  Vector origin_;       // (N)
  Matrix axes_;         // (K, N)
  Matrix coordinates_;  // (K, K)
};

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_PROCESS_H_
