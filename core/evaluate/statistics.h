// Long-run statistics of a series of states, and how two series differ in them.

#ifndef ORRERY_CORE_EVALUATE_STATISTICS_H_
#define ORRERY_CORE_EVALUATE_STATISTICS_H_

#include <span>
#include <vector>

#include "core/base/matrix.h"
#include "core/base/median.h"

namespace orrery {

// R(τ) / R(0) for τ = 0, ..., lags - 1, where R(τ) is the mean over t of
// (q(t) - q̄)·(q(t + τ) - q̄). `series` is (rows, n), with rows >= lags. NaN if
// it is constant.
Vector Autocorrelation(ConstMatrixRef series, Index lags);

// The squared transforms of the columns of `series`, padded with zeros to
// `size` rows and summed, at the frequencies j / size.
Vector Periodogram(ConstMatrixRef series, Index size);

// The share of the variance at each frequency j / (2 lags) cycles a step, from
// an autocorrelation (lags) under a Hann window.
Vector PowerSpectrum(const Vector& autocorrelation);

double RmsDifference(const Vector& a, const Vector& b);

// Between two lists of shares that each sum to 1: from 0 (the same) to 1.
double TotalVariation(const Vector& a, const Vector& b);

// The share of `labels` that each of 0, ..., clusters - 1 has.
Vector SharesOf(std::span<const Index> labels, Index clusters);

struct LongRunErrors {
  // The distance between the means, over the truth's RMS distance from its own.
  double mean = 0;
  // The run's total variance over the truth's, less 1.
  double variance = 0;
  // The total variation between the power spectra.
  double spectrum = 0;
  // The RMS difference between the autocorrelations.
  double autocorrelation = 0;
};

// What is compared of a series (rows, n), which has at least `lags` rows.
struct LongRunStatistics {
  LongRunStatistics(ConstMatrixRef series, Index lags);

  Vector mean;  // (n)
  double variance = 0;
  Vector autocorrelation;  // (lags)
};

LongRunErrors CompareLongRuns(const LongRunStatistics& run,
                              const LongRunStatistics& truth);

}  // namespace orrery

#endif  // ORRERY_CORE_EVALUATE_STATISTICS_H_
