// Follows noisy coordinates with dynamics of one chart: an extended Kalman
// filter or, where the rank is too high for that, nudging by one gain. It gives
// a forecast its start, and a refinement its errors.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_FILTER_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_FILTER_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/atlas/dynamics/dynamics.h"

namespace orrery::atlas {

inline constexpr Index kMostKalmanRank = 12;

struct Filter {
  // The covariance (r, r) of the noise, or for nudging its variance (1, 1).
  Matrix noise;
  // That of the dynamics' own error in a step is this times as large.
  double process = 1;
  Index history = 1;  // The most snapshots that a start reads.
};

SharedDynamics WithFilter(SharedDynamics dynamics, Filter filter);
// The same with the filter among a model's arrays, if they hold one.
absl::StatusOr<SharedDynamics> LoadFilter(SharedDynamics dynamics,
                                          const NamedArrays& arrays,
                                          Index clusters, Index rank);

// The estimates of some members. Its first two arguments must outlive it.
class Tracker {
 public:
  // (r, r), or (1, 1) for that multiple of the identity.
  using Square =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor,
                    kMostKalmanRank, kMostKalmanRank>;

  // What a step did to one member. Its states are columns here.
  struct Member {
    Square covariance;  // Of the estimate.
    Square jacobian;    // Of the step.
    Square whitening;   // Makes the error of the prediction standard.
    Square kept;        // The part of that error which the estimate keeps.
  };

  // Starts at the `readings` (members, r).
  Tracker(const Dynamics& dynamics, const Filter& filter, Matrix readings);

  // Takes one step, and corrects it by the next `readings`. With `restart`, a
  // member whose prediction they rule out starts again from them.
  void Follow(const Matrix& readings, bool restart);

  // All (members, r). The surprises are the readings less the predictions,
  // whitened.
  const Matrix& estimates() const { return estimates_; }
  const Matrix& predictions() const { return predictions_; }
  const Matrix& surprises() const { return surprises_; }
  const Member& member(Index i) const { return members_[i]; }
  // Over all steps and members: the log determinants of the errors'
  // covariances.
  double log_volume() const { return log_volume_; }

 private:
  void Predict();

  const Dynamics& dynamics_;
  const Filter& filter_;
  Matrix estimates_;
  Matrix predictions_;
  Matrix surprises_;
  std::vector<Member> members_;
  double log_volume_ = 0;
  Dynamics::Workspace workspace_;
};

// (count, r): the estimate at each of the last `count` of the consecutive
// `readings` (rows, r), from at most `history` rows that end there.
Matrix EstimateStarts(const Dynamics& dynamics, const Matrix& readings,
                      Index count, Index history);

// The same for the last of `rows` readings (r), in an exported program.
flat::Value LowerStart(const Dynamics& dynamics, flat::Value rows,
                       absl::FunctionRef<flat::Value(flat::Value ago)> reading);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_FILTER_H_
