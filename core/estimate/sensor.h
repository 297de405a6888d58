// What a filter learns about its sensors: their noise, and which to distrust.

#ifndef ORRERY_CORE_ESTIMATE_SENSOR_H_
#define ORRERY_CORE_ESTIMATE_SENSOR_H_

#include <cmath>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"

namespace orrery::estimate {

// The least deviation of a reading, as a share of its scale.
inline constexpr double kLeastNoise = 1e-5;

// A surprise is a reading's distance from what the model and all other readings
// expect of it, in standard deviations.
struct Sensor {
  Index value = 0;      // What it reads, among the values that the family sees.
  double variance = 0;  // Of its noise.
  double scale = 1;     // See Space::Scales.
  // How many readings the variance is worth; 0 if it was given.
  double evidence = 0;
  double last = 0;  // The latest surprise.
  // Running means of its blame, and of the square of that.
  double bias = 0;
  double misfit = 1;
  // Running sums of the likelihood's slope in an offset of its readings, and of
  // that slope's variance. Their ratio is the offset, in units of
  // offset_unit().
  double pull = 0;
  double pull_variance = 0;
  // Whether it is left out until it agrees again.
  bool suspect = false;

  // Small enough for a model to answer it linearly.
  double offset_unit() const { return 0.01 * scale; }
  // The noise has that `share` of the surprise's variance.
  void Note(double surprise, double share);
  void NotePull(double slope, double slope_variance);
  // Above 1 if it has disagreed for a while.
  double Discord() const;
  void Forgive() { *this = {value, variance, scale, evidence}; }
};

// A surprise as far as it speaks against the sensor. The rest of its variance
// is the model's, whose errors have longer tails than noise.
inline double Blame(double surprise, double share) {
  return surprise / std::sqrt(share + 6 * (1 - share));
}

// Notes the surprises of the sensors that were `read`, and settles which are
// suspect. Returns whether at least half of them still agree with the estimate.
bool JudgeSensors(const std::vector<Index>& read, const Vector& surprises,
                  const Vector& shares, std::vector<Sensor>& sensors);

// A sensor that is off from the start, or drifts, surprises no one: it takes
// the estimate with it. Makes the one suspect whose offset best explains the
// readings, if that is beyond doubt and matters, and returns whether it did.
bool SuspectAnOffset(std::vector<Sensor>& sensors);

// A row for each, and back. The table may come from a user.
Matrix ToTable(const std::vector<Sensor>& sensors);
absl::StatusOr<std::vector<Sensor>> SensorsFrom(const Matrix& table,
                                                Index values);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_SENSOR_H_
