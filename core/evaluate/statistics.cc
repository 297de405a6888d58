#include "core/evaluate/statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/linalg/fft.h"
#include "core/linalg/parallel.h"
#include "core/linalg/tiles.h"

namespace orrery {
namespace {

// The discrete Fourier transform of the even sequence whose first half is
// `half`.
Vector TransformEven(const Vector& half) {
  Vector signal(2 * half.size() - 2);
  signal << half, half.segment(1, half.size() - 2).reverse();
  Eigen::ArrayXcd spectrum;
  Fft({signal.size()}).Forward(signal.transpose().array(), spectrum);
  return spectrum.real().transpose();
}

// The columns that one thread transforms in turn.
constexpr Index kColumnsInABlock = 8;

// Periodogram, of the series less `origin` and then less `mean`.
Vector CenteredPeriodogram(ConstMatrixRef series, const Vector& origin,
                           const Vector& mean, Index size) {
  const Fft fft({size});
  const Blocks blocks(series.cols(), kColumnsInABlock);
  const auto in_block = [&](Index b) -> absl::StatusOr<Vector> {
    const Range own = blocks[b];
    Eigen::MatrixXd columns(series.rows(), own.size());
    for (Index i = 0; i < series.rows(); ++i)
      columns.row(i) = series.row(i).segment(own.begin, own.size()) -
                       origin.segment(own.begin, own.size()) -
                       mean.segment(own.begin, own.size());
    Eigen::ArrayXd signal = Eigen::ArrayXd::Zero(size);
    Eigen::ArrayXcd spectrum;
    Vector power = Vector::Zero(size / 2 + 1);
    for (const auto column : columns.colwise()) {
      if (column.isZero(0)) continue;
      signal.head(series.rows()) = column;
      fft.Forward(signal, spectrum);
      power += spectrum.abs2().matrix().transpose();
    }
    return power;
  };
  return *ParallelSum<Vector>({0, blocks.count()}, in_block);
}

}  // namespace

Vector Periodogram(ConstMatrixRef series, Index size) {
  const Vector zero = Vector::Zero(series.cols());
  return CenteredPeriodogram(series, zero, zero, size);
}

LongRunStatistics::LongRunStatistics(ConstMatrixRef series, Index lags) {
  const Index rows = series.rows();
  // About the first row, so that a constant series is exactly zero.
  const Vector origin = series.row(0);
  Vector offset = Vector::Zero(series.cols());
  for (const auto row : series.rowwise()) offset += row - origin;
  offset /= static_cast<double>(rows);
  mean = origin + offset;
  // Padded, so that no lag wraps around.
  const auto size = static_cast<Index>(std::bit_ceil<size_t>(rows + lags));
  autocorrelation =
      TransformEven(CenteredPeriodogram(series, origin, offset, size))
          .head(lags);
  for (Index lag = 0; lag < lags; ++lag)
    autocorrelation[lag] /= static_cast<double>(rows - lag);
  variance = autocorrelation[0] / static_cast<double>(size);
  autocorrelation /= double{autocorrelation[0]};
}

Vector Autocorrelation(ConstMatrixRef series, Index lags) {
  return LongRunStatistics(series, lags).autocorrelation;
}

Vector PowerSpectrum(const Vector& autocorrelation) {
  const Index lags = autocorrelation.size();
  Vector windowed(lags + 1);
  windowed << autocorrelation, 0;
  windowed.array() *=
      1 + Vector::LinSpaced(lags + 1, 0, std::numbers::pi).array().cos();
  const Vector power = TransformEven(windowed).cwiseAbs();
  return power / power.sum();
}

double RmsDifference(const Vector& a, const Vector& b) {
  return std::sqrt((a - b).cwiseAbs2().mean());
}

double TotalVariation(const Vector& a, const Vector& b) {
  return (a - b).cwiseAbs().sum() / 2;
}

Vector SharesOf(std::span<const Index> labels, Index clusters) {
  Vector counts = Vector::Zero(clusters);
  for (const Index label : labels) ++counts[label];
  return counts / static_cast<double>(labels.size());
}

LongRunErrors CompareLongRuns(const LongRunStatistics& run,
                              const LongRunStatistics& truth) {
  // A truth that stands still gives no scale.
  const double scale = truth.variance > 0 ? truth.variance : NAN;
  return {(run.mean - truth.mean).norm() / std::sqrt(scale),
          run.variance / scale - 1,
          TotalVariation(PowerSpectrum(run.autocorrelation),
                         PowerSpectrum(truth.autocorrelation)),
          RmsDifference(run.autocorrelation, truth.autocorrelation)};
}

}  // namespace orrery
