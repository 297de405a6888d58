// What a filter learns about its model's errors. It starts from those of the
// climate, and climbs the likelihood of the readings, one row at a time.

#ifndef ORRERY_CORE_ESTIMATE_TUNING_H_
#define ORRERY_CORE_ESTIMATE_TUNING_H_

#include "core/estimate/space.h"

namespace orrery::estimate {

class Tuning {
 public:
  static constexpr Index kSavedValues = 6;

  explicit Tuning(const Space& space);
  // `saved` is finite, and may come from a user.
  void Restore(const Vector& saved);
  Vector Save() const;

  // What a step adds to a covariance: these multiples of the climate's errors
  // and of its spread.
  double of_errors() const;
  double of_spread() const;
  // The factor on the variance of the climate's rest.
  double of_rest() const { return rest_factor_; }
  // Whether the readings call for far more error than was measured.
  bool strained() const;
  // Whether they call for so much that the model is of no use.
  bool overwhelmed() const;

  // The likelihood's slope in the logarithm of a step's error, and its
  // variance.
  void Learn(double slope, double variance);
  // The rest has those `shares` (p) of the variances of the `surprises`.
  void LearnRest(const Vector& surprises, const Vector& shares);

  // For the same readings once more.
  void Rewind();
  // After track was lost.
  void Loosen();
  // After a wrong sensor was found, which the error had grown to make room for.
  void Tighten();

 private:
  // Of the inflation: the least, what a nonlinear model starts with, and where
  // a step's error is as large as the climate's spread.
  double Least() const;
  double First() const;
  double Largest() const;

  const Space* space_;
  double inflation_ = 0;  // The logarithm of the factor on a step's error.
  double slope_ = 0;      // Running sums.
  double variance_ = 0;
  double rows_ = 0;  // For which the inflation has been adapting.
  double rest_factor_ = 1;
  double rest_evidence_ = 10;
};

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_TUNING_H_
