#include "core/estimate/sensor.h"

#include <algorithm>
#include <utility>

#include "core/base/median.h"
#include "core/base/status.h"

namespace orrery::estimate {
namespace {

// No single reading counts for more.
constexpr double kLargestSurprise = 5;
// The running means at which a sensor disagrees.
constexpr double kDiscordantMisfit = 8;
constexpr double kDiscordantBias = 1.5;
// About how many readings tell a variance.
constexpr double kNoiseMemory = 100;
// The same for an offset, and the square of the deviations that put one beyond
// doubt.
constexpr double kOffsetMemory = 100;
constexpr double kSureOffset = 40;
// The discord below which a suspect is trusted again.
constexpr double kForgivenDiscord = 0.3;
constexpr Index kSensorColumns = 10;

}  // namespace

void Sensor::Note(double surprise, double share) {
  const double counted =
      std::clamp(Blame(surprise, share), -kLargestSurprise, kLargestSurprise);
  bias += 0.05 * (counted - bias);
  misfit += 0.25 * (counted * counted - misfit);
  if (evidence > 0) {
    // Noise changes from one reading to the next. A drift or a wrong state
    // hardly does, and must not pass for noise.
    const double change = std::min(std::pow(surprise - last, 2) / 2, 12.0);
    evidence = std::max(1.0, evidence * (1 - share * share / kNoiseMemory) +
                                 share * share * std::min(1.0, 0.1 + change));
    variance *= 1 + std::clamp(share * (change - 1) / evidence, -0.5, 1.0);
    variance = std::clamp(variance, std::pow(kLeastNoise * scale, 2),
                          100 * scale * scale);
  }
  last = std::clamp(surprise, -1e6, 1e6);
}

double Sensor::Discord() const {
  return std::max(misfit / kDiscordantMisfit,
                  std::pow(bias / kDiscordantBias, 2));
}

void Sensor::NotePull(double slope, double slope_variance) {
  pull += slope - pull / kOffsetMemory;
  pull_variance += slope_variance - pull_variance / kOffsetMemory;
}

bool JudgeSensors(const std::vector<Index>& read, const Vector& surprises,
                  const Vector& shares, std::vector<Sensor>& sensors) {
  std::vector<double> misfits(read.size());
  double worst = 0;
  for (Index j = 0; j < std::ssize(read); ++j) {
    Sensor& sensor = sensors[read[j]];
    sensor.Note(surprises[j], shares[j]);
    misfits[j] = sensor.misfit;
    if (!sensor.suspect) worst = std::max(worst, sensor.Discord());
  }
  // One wrong sensor makes others look wrong, so only the worst are suspected.
  // If the rest do not fit either, it is the estimate that is wrong.
  const double bound =
      std::max({1.0, 0.8 * worst, MiddleOf(std::move(misfits)).lower / 1.5});
  size_t discordant = 0;
  for (const Index j : read) {
    Sensor& sensor = sensors[j];
    sensor.suspect =
        sensor.Discord() > (sensor.suspect ? kForgivenDiscord : bound);
    discordant += sensor.suspect || sensor.Discord() > 1 ? 1 : 0;
  }
  return 2 * discordant <= read.size();
}

bool SuspectAnOffset(std::vector<Sensor>& sensors) {
  const auto sureness = [](const Sensor& one) {
    return one.suspect ? 0 : one.pull * one.pull / (one.pull_variance + 1e-100);
  };
  const auto worst = std::ranges::max_element(sensors, {}, sureness);
  const double offset =
      worst->offset_unit() * worst->pull / worst->pull_variance;
  if (!(sureness(*worst) > kSureOffset &&
        offset * offset > 2 * worst->variance))
    return false;
  // If that would leave too few, the wrong one was blamed before.
  if (2 * (std::ranges::count(sensors, true, &Sensor::suspect) + 1) >
      std::ssize(sensors)) {
    for (Sensor& sensor : sensors) sensor.Forgive();
  }
  // That keeps it out while the estimate settles without it.
  worst->bias = std::copysign(kLargestSurprise, offset);
  worst->suspect = true;
  return true;
}

Matrix ToTable(const std::vector<Sensor>& sensors) {
  Matrix table(sensors.size(), kSensorColumns);
  for (Index i = 0; const Sensor& one : sensors) {
    table.row(i++) << static_cast<double>(one.value), one.variance, one.scale,
        one.evidence, one.last, one.bias, one.misfit, one.pull,
        one.pull_variance, one.suspect ? 1 : 0;
  }
  return table;
}

absl::StatusOr<std::vector<Sensor>> SensorsFrom(const Matrix& table,
                                                Index values) {
  if (table.cols() != kSensorColumns || table.leftCols(4).minCoeff() < 0 ||
      table.middleCols(1, 2).minCoeff() < 1e-250 ||
      table.col(0).maxCoeff() >= static_cast<double>(values))
    return InvalidArgument("what it knows of its sensors is out of range");
  std::vector<Sensor> sensors;
  sensors.reserve(table.rows());
  for (const auto one : table.rowwise()) {
    sensors.push_back({static_cast<Index>(one[0]), one[1], one[2], one[3],
                       one[4], one[5], one[6], one[7], one[8], one[9] != 0});
  }
  return sensors;
}

}  // namespace orrery::estimate
