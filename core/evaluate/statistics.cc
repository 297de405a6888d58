#include "core/evaluate/statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "core/linalg/fft.h"

namespace orrery {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// The discrete Fourier transform of `signal`, whose length is fixed.
class RealTransform {
 public:
  explicit RealTransform(Index size) : signal(size), fft_({size}) {}

  Eigen::RowVectorXcd Run() const {
    Eigen::ArrayXcd spectrum;
    fft_.Forward(signal.transpose().array(), spectrum);
    return spectrum.transpose();
  }

  // The transform of the even sequence whose first half is `half` (size/2 + 1).
  Vector RunOnEven(const Vector& half) {
    signal << half, half.segment(1, half.size() - 2).reverse();
    return Run().real();
  }

  Vector signal;

 private:
  Fft fft_;
};

// About the first row, so that a constant series is exactly zero.
Matrix Fluctuations(ConstMatrixRef series) {
  const Matrix offsets = series.rowwise() - series.row(0);
  return offsets.rowwise() - offsets.colwise().mean().eval();
}

}  // namespace

Vector Periodogram(ConstMatrixRef series, Index size) {
  RealTransform transform(size);
  Vector power = Vector::Zero(size / 2 + 1);
  for (Index j = 0; j < series.cols(); ++j) {
    transform.signal.setZero();
    transform.signal.head(series.rows()) = series.col(j);
    power += transform.Run().cwiseAbs2();
  }
  return power;
}

Vector Autocorrelation(ConstMatrixRef series, Index lags) {
  const Index rows = series.rows();
  // Padded, so that no lag wraps around.
  const auto size = static_cast<Index>(std::bit_ceil<size_t>(rows + lags));
  Vector result = RealTransform(size)
                      .RunOnEven(Periodogram(Fluctuations(series), size))
                      .head(lags);
  for (Index lag = 0; lag < lags; ++lag)
    result[lag] /= static_cast<double>(rows - lag);
  return result / double{result[0]};
}

Vector PowerSpectrum(const Vector& autocorrelation) {
  const Index lags = autocorrelation.size();
  Vector windowed(lags + 1);
  windowed << autocorrelation, 0;
  windowed.array() *=
      1 + Vector::LinSpaced(lags + 1, 0, std::numbers::pi).array().cos();
  const Vector power = RealTransform(2 * lags).RunOnEven(windowed).cwiseAbs();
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

LongRunErrors CompareLongRuns(ConstMatrixRef run, ConstMatrixRef truth,
                              Index lags) {
  const auto variance = [](ConstMatrixRef series) {
    return Fluctuations(series).squaredNorm() /
           static_cast<double>(series.rows());
  };
  const Vector ours = Autocorrelation(run, lags);
  const Vector theirs = Autocorrelation(truth, lags);
  // A truth that stands still gives no scale.
  const double scale = variance(truth) > 0 ? variance(truth) : NAN;
  return {
      (run.colwise().mean() - truth.colwise().mean()).norm() / std::sqrt(scale),
      variance(run) / scale - 1,
      TotalVariation(PowerSpectrum(ours), PowerSpectrum(theirs)),
      RmsDifference(ours, theirs)};
}

}  // namespace orrery
