// A model of any family as a filter sees it: one vector space, with a step and
// a decoder. States are in the units that the family saw.

#ifndef ORRERY_CORE_ESTIMATE_SPACE_H_
#define ORRERY_CORE_ESTIMATE_SPACE_H_

#include <memory>
#include <span>

#include "core/model/model.h"

namespace orrery::estimate {

// What is believed of a state z (d), as Climate lays it out: it is the mean
// plus k standard normal values times the factor.
struct Belief {
  Vector mean;
  Matrix factor;  // (k, d)
};

// Immutable, and safe to use from many threads. It may take a while to make.
class Space {
 public:
  // Fails if the model has no dynamics or no climate.
  static absl::StatusOr<Space> Create(const Model& model);

  const Model& model() const { return model_; }
  const Climate& climate() const { return model_.record().climate; }
  const std::vector<Driver>& inputs() const {
    return model_.signature().drivers.inputs;
  }
  const std::vector<Driver>& parameters() const {
    return model_.signature().drivers.parameters;
  }
  Index size() const { return climate().mean.size(); }  // d
  // Whether a step is affine, so that Kalman's filter is exact.
  bool linear() const { return linear_; }
  // The variance of a step's error over the climate's.
  double error_share() const { return error_share_; }
  // (d, d): the covariances of the climate's factors. Empty if d is large.
  const Matrix& spread_covariance() const { return spread_covariance_; }
  const Matrix& error_covariance() const { return error_covariance_; }

  // Takes the `states` (rows, d) a step further. Those that a nonlinear model
  // throws far from the training data and from the rest are held back.
  absl::Status Step(Matrix& states, const Vector& inputs,
                    StepReport& report) const;
  // (rows, N), or only the listed `values`.
  Matrix Decode(ConstMatrixRef states,
                std::span<const Index> values = {}) const;
  // The same for the `mean` in row 0, and then what each of the `changes` adds.
  Matrix DecodeAbout(const Vector& mean, ConstMatrixRef changes,
                     std::span<const Index> values = {}) const;
  // (N): the standard deviations, without the climate's rest.
  Vector Deviations(const Belief& belief) const;
  // (values): the deviation against which a sensor's noise is large or small.
  Vector Scales(std::span<const Index> values) const;
  // (rows, q), in the user's units.
  Matrix ParametersOf(ConstMatrixRef states) const;

 private:
  explicit Space(const Model& model);

  absl::Status StepFreely(Matrix& states, const Vector& inputs,
                          StepReport& report) const;
  // (rows): the distances from the climate's mean, in its deviations.
  Eigen::ArrayXd Distances(ConstMatrixRef states) const;

  Model model_;
  Model blendable_;
  Index width_;  // Of its latent values.
  bool linear_ = false;
  double error_share_ = 0;
  Vector weights_;  // (width): they make the climate's RMS distance 1.
  Matrix spread_covariance_;
  Matrix error_covariance_;
};

// The most members of a filter.
inline constexpr Index kMostMembers = 1024;

// `values` (rows, q) from 0 at the lowest that was trained on to 1 at the
// highest.
Matrix SharesOfRanges(const std::vector<Driver>& parameters, Matrix values);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_SPACE_H_
