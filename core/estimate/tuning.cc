#include "core/estimate/tuning.h"

#include <algorithm>
#include <cmath>

namespace orrery::estimate {
namespace {

// As shares of the climate's variance: a step's error when a nonlinear model
// starts, which helps it to find the state, and the least that can be scaled
// up.
constexpr double kFirstError = 1e-4;
constexpr double kLeastError = 1e-12;
constexpr double kUselessError = 0.03;
constexpr double kLeastInflation = -8;
constexpr double kStrainedInflation = 2.5;
// A linear model's error is as it was measured, until about this many rows
// differ from that by this many standard deviations.
constexpr double kSlopeMemory = 200;
constexpr double kDoubt = 4.5;
// How fast the inflation follows the readings, at first and at last.
constexpr double kFirstRate = 0.4;
constexpr double kLastRate = 0.05;
// Too little error loses track, and too much costs little, so it leans upwards.
constexpr double kCaution = 0.015;
constexpr double kLargestRestFactor = 9;

}  // namespace

Tuning::Tuning(const Space& space) : space_(&space) { Rewind(); }

Vector Tuning::Save() const {
  return Vector{
      {inflation_, slope_, variance_, rows_, rest_factor_, rest_evidence_}};
}

void Tuning::Restore(const Vector& saved) {
  inflation_ = std::clamp(saved[0], Least(), Largest());
  slope_ = saved[1];
  variance_ = std::abs(saved[2]);
  rows_ = std::abs(saved[3]);
  rest_factor_ = std::clamp(saved[4], 1.0, kLargestRestFactor);
  rest_evidence_ = std::abs(saved[5]);
}

// Errors that last are a real fault of the model, though they look small from
// one row to the next. Others may be the noise of its training data.
double Tuning::Least() const {
  return space_->climate().error_memory > 1 ? 0 : kLeastInflation;
}

double Tuning::Largest() const {
  return std::max(1.0, -std::log(std::max(kLeastError, space_->error_share())));
}

double Tuning::First() const {
  return std::max(0.0, Largest() + std::log(kFirstError));
}

// Error beyond what was measured may have any shape, so half of it takes the
// climate's.
double Tuning::of_errors() const {
  return std::min(std::exp(inflation_), (std::exp(inflation_) + 1) / 2);
}

double Tuning::of_spread() const {
  return (std::exp(inflation_) - of_errors()) *
         std::max(kLeastError, space_->error_share());
}

bool Tuning::strained() const { return inflation_ > kStrainedInflation; }

bool Tuning::overwhelmed() const {
  return strained() && of_spread() > kUselessError;
}

void Tuning::Learn(double slope, double variance) {
  if (!std::isfinite(slope + variance)) return;
  if (rows_ == 0) {
    constexpr double kKept = 1 - 1 / kSlopeMemory;
    slope_ = kKept * slope_ + slope;
    variance_ = kKept * kKept * variance_ + variance;
    if (slope_ * slope_ <= kDoubt * kDoubt * (variance_ + 1)) return;
    variance_ = variance;
  }
  ++rows_;
  variance_ += 0.1 * (variance - variance_);
  const double rate =
      std::max(kLastRate, kFirstRate / std::sqrt(1 + rows_ / 30));
  inflation_ +=
      rate *
      (kCaution + std::clamp(slope / std::sqrt(variance_ + 1e-300), -4.0, 4.0));
  inflation_ = std::clamp(inflation_, Least(), Largest());
}

void Tuning::LearnRest(const Vector& surprises, const Vector& shares) {
  rest_evidence_ = 0.98 * rest_evidence_ + 0.2 + shares.squaredNorm();
  const double slope =
      shares.dot((surprises.array().square().min(25) - 1).matrix());
  rest_factor_ =
      std::clamp(rest_factor_ * (1 + std::min(1.0, slope / rest_evidence_)),
                 1.0, kLargestRestFactor);
}

void Tuning::Rewind() {
  if (space_->linear()) return;
  inflation_ = std::max(inflation_, First());
  rows_ = 1;
}

void Tuning::Loosen() {
  inflation_ = std::min(Largest(), std::max(inflation_ + 1, First()));
  rows_ = 1;
}

void Tuning::Tighten() {
  inflation_ = std::min(inflation_, First());
  rows_ = 1;
}

}  // namespace orrery::estimate
