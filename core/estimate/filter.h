// An ensemble Kalman filter in square-root form, which learns its model's error
// and its sensors' noise as it goes. docs/identification.md has the method.

#ifndef ORRERY_CORE_ESTIMATE_FILTER_H_
#define ORRERY_CORE_ESTIMATE_FILTER_H_

#include <optional>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/estimate/gain.h"
#include "core/estimate/sensor.h"
#include "core/estimate/space.h"
#include "core/estimate/tuning.h"

namespace orrery::estimate {

struct FilterOptions {
  // With more than the space has dimensions, covariances are exact.
  std::optional<Index> members = {};
  uint64_t seed = 0;
  // (q) in the user's units, with NaN for those to estimate. Empty for all.
  Vector parameters = {};
  // Whether each row is to have its `link`.
  bool smooth = false;
};

// What became of one row of p readings.
struct Outcome {
  Belief belief;
  // (p): one over the variance with which each counted; 0 if it did not.
  Vector precisions = {};
  // The readings that were left out, and were indeed far off.
  std::vector<Index> refuted = {};
  // Whether the readings contradict the estimate, or it has just started again.
  bool lost = false;
  // What the variance of the climate's rest is to be multiplied by.
  double rest_factor = 1;

  // For a smoother. The prediction's standard values were corrected by these:
  Vector shift = {};
  Narrowing narrowing = {};
  // (k, k): the covariance of the row before's standard values with the
  // prediction's. If it is empty, it is `carried` times the identity.
  Matrix link = {};
  double carried = 0;
};

// A value, in the units that the family saw. The space must outlive it.
class Filter {
 public:
  // It knows nothing but the climate.
  static absl::StatusOr<Filter> Start(const Space& space,
                                      const FilterOptions& options);
  // Goes on where Save found one. The arrays are checked. The members and the
  // seed are its own.
  static absl::StatusOr<Filter> Resume(const Space& space,
                                       const NamedArrays& saved,
                                       const FilterOptions& options);
  NamedArrays Save() const;

  // From now on a row has a reading of each of the `values`. `noise` has the
  // deviation of each, or is empty if those are to be found.
  void Watch(std::span<const Index> values, const Vector& noise);
  // Forgets the state, but not what it has learned about errors.
  void Rewind();

  // Takes a step, unless this is the first row, and corrects it by those of the
  // `readings` (p) that are not NaN.
  absl::StatusOr<Outcome> Advance(const Vector& readings, const Vector& inputs);

  const std::vector<Sensor>& sensors() const { return sensors_; }
  Index members() const { return members_.rows(); }
  Index rows() const { return rows_; }

 private:
  Filter(const Space& space, const FilterOptions& options);

  // Whether the members outnumber the dimensions.
  bool exact() const { return members() > space_->size(); }
  absl::Status Predict(const Vector& inputs, bool keep_shape, Random& random,
                       Outcome& outcome);
  void Pin(Belief& belief) const;
  // Returns false if the readings have ruled the estimate out.
  absl::StatusOr<bool> Correct(const Vector& readings,
                               const std::vector<Index>& read,
                               Outcome& outcome);
  // Learns from how the likelihood depends on the inflation and on the sensors'
  // offsets. `moves` (s, p) are the sensitivities at the sensors that were
  // `read`.
  void Learn(ConstMatrixRef moves, const Matrix& responses,
             const Comparison& found, const Vector& precisions,
             const std::vector<Index>& read, const Matrix& factor);
  // Forgets the state, and takes the readings as if they were the first.
  absl::Status Restart(const Vector& readings, const std::vector<Index>& read,
                       Random& random, Outcome& outcome);

  const Space* space_;
  uint64_t seed_;
  Vector pinned_;  // (q): shares of the parameters' ranges, or NaN.
  bool smooth_;

  Index rows_ = 0;
  Matrix members_;  // (E, d)
  std::vector<Sensor> sensors_;
  Tuning tuning_;
  // (s, d): about how the mean depends on the inflation and, if the sensors are
  // few, on each one's offset.
  Matrix sensitivities_;

  // (E, k), orthonormal, if it is exact: how the members lie along the factor.
  Matrix shape_;
  StepReport report_;
};

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_FILTER_H_
