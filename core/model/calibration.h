// How wrong a model's forecasts are: at each lead, for each value and, where
// the data shows that it matters, for each start. core/evaluate/calibrate.h
// measures it. Intervals and ensembles are made from it.

#ifndef ORRERY_CORE_MODEL_CALIBRATION_H_
#define ORRERY_CORE_MODEL_CALIBRATION_H_

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "core/data/array.h"
#include "core/model/error_curve.h"

namespace orrery {

// The sizes, in deviations of a normal error, at which quantiles are kept.
inline constexpr std::array kNormalSizes = {0.5, 1.0, 1.645, 2.2};

inline constexpr double kUsualLevel = 0.9;  // Of an interval.

// L leads, in steps. Errors are normalized, as scores are.
struct Calibration {
  std::vector<Index> leads;  // Rising from 1. Empty if nothing was measured.
  Vector errors;             // (L): the RMS over the starts.
  // (P, N): each value's deviation, in its own unit, for an error of 1. The
  // leads share the P rows out evenly.
  Matrix deviations;
  // (L, 4): the size, in such deviations, that is passed as rarely as a normal
  // error passes each of kNormalSizes.
  Matrix quantiles;

  // If the error depends on the start: d of the values that the family sees,
  // those (S, d) at some starts, and their errors (S, L), or -1 for none.
  std::vector<Index> probes;
  Matrix places;
  Matrix place_errors;

  // For ensembles. (q, N): factors of the errors' correlation between values.
  Matrix factors;
  Vector persistence;  // (L): their correlation from one step to the next.
  // The perturbation of a start whose growth matches the error, if the family
  // takes one, and (L) the share of the error that its members then lack.
  double perturbation = 0;
  Vector lacking;

  bool empty() const { return leads.empty(); }
  // The mean errors (L) of the starts nearest to `place` (d), among those that
  // `skipped` does not hold.
  Vector ErrorsNear(const Vector& place, Range skipped = {}) const;

  void Save(NamedArrays& arrays) const;
  // The arrays are checked. Empty if they hold none.
  static absl::StatusOr<Calibration> Load(const NamedArrays& arrays, Index size,
                                          Index inner_size);
};

// What to expect of the forecast from one start.
class Outlook {
 public:
  // `place` is that of the start, if the calibration has any. `usual` is stated
  // otherwise. The calibration must outlive this.
  Outlook(const Calibration& calibration, const Vector& place,
          ErrorCurve usual);

  // The mean error, as far as it was measured.
  const ErrorCurve& curve() const { return curve_; }
  const Calibration& calibration() const { return *calibration_; }

  // The rest needs a calibration. Past its last lead, the error goes on growing
  // as it did, until it is that of an unrelated state.

  // What the leads on either side of one give to it.
  struct Blend {
    Index before = 0;
    Index after = 0;
    double share = 0;  // Of the one after.
    double error = 0;

    double Of(const Vector& by_lead) const {
      return std::lerp(by_lead[before], by_lead[after], share);
    }
  };
  Blend BlendAt(double lead) const;
  // (N), or the listed `values`: the deviation of each one's error.
  Vector Deviations(const Blend& blend,
                    std::span<const Index> values = {}) const;
  // The error, in those deviations, that is as likely as a normal one of
  // `size`.
  double Quantile(const Blend& blend, double size) const {
    return Quantiles(blend, Vector::Constant(1, size))[0];
  }
  Vector Quantiles(const Blend& blend, const Vector& sizes) const;
  // Their product: how far an interval of that `size` reaches to either side.
  Vector HalfWidths(Index lead, double size,
                    std::span<const Index> values = {}) const {
    const Blend blend = BlendAt(static_cast<double>(lead));
    return Quantile(blend, size) * Deviations(blend, values);
  }

 private:
  const Calibration* calibration_;
  Vector errors_;  // (L)
  ErrorCurve curve_;
};

// The error for an `option` that needs a calibration, where there is none.
absl::Status NoCalibration(std::string_view option);

// The size that a standard normal value stays within with the chance `level`.
double NormalSizeFor(double level);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_CALIBRATION_H_
