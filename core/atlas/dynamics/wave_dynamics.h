// Equations in a Fourier chart. If they are the same after a shift, their
// linear terms couple only equal wavenumbers, and their quadratic ones only
// triads k = p + q.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_WAVE_DYNAMICS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_WAVE_DYNAMICS_H_

#include <complex>
#include <functional>
#include <numbers>
#include <string_view>
#include <vector>

#include "core/atlas/charts/geometry.h"
#include "core/atlas/charts/waves.h"
#include "core/atlas/dynamics/learner.h"
#include "core/linalg/integrator.h"

namespace orrery::atlas {

// A free coefficient for each triad. It suits lattices and non-local equations.
inline constexpr std::string_view kTriadsTag = "triads";
const DynamicsLearner& TriadLearner();
absl::StatusOr<SharedDynamics> LoadTriadDynamics(const NamedArrays& arrays,
                                                 const Geometry& geometry);

// Coefficients that are polynomials in the wavenumbers: a partial differential
// equation with a few unknowns, which needs very little data.
inline constexpr std::string_view kSmoothTag = "smooth";
const DynamicsLearner& SmoothLearner();
absl::StatusOr<SharedDynamics> LoadSmoothDynamics(const NamedArrays& arrays,
                                                  const Geometry& geometry);

// Without the care for infinities that makes operator* slow.
inline std::complex<double> Multiply(std::complex<double> x,
                                     std::complex<double> y) {
  return {x.real() * y.real() - x.imag() * y.imag(),
          x.real() * y.imag() + x.imag() * y.real()};
}

// What both see of the coordinates: an amplitude for each wave. A field of RMS
// about 1 is the sum of amplitude times exp(i k·x), over waves and opposites.
class WaveAmplitudes {
 public:
  using Complex = std::complex<double>;

  // `scale` is the RMS norm of the coordinates.
  WaveAmplitudes(Waves waves, double scale);
  static absl::StatusOr<WaveAmplitudes> Load(const NamedArrays& arrays,
                                             const Geometry& geometry);
  void Save(NamedArrays& arrays) const;

  const Waves& waves() const { return waves_; }
  Index size() const { return std::ssize(waves_.list); }
  Index rank() const { return firsts_.back(); }
  Range CoordinatesOf(Index wave) const {
    return {firsts_[wave], firsts_[wave + 1]};
  }
  // The waves of each wavenumber.
  const std::vector<std::vector<Index>>& groups() const { return groups_; }

  // Between a wave's amplitude and its place in the coordinates `a` (r).
  Complex Read(const double* a, Index wave) const {
    const auto [first, end] = CoordinatesOf(wave);
    return end - first == 1 ? Complex(a[first] * inverse_)
                            : Complex(a[first], a[first + 1]) *
                                  (inverse_ * (1 / std::numbers::sqrt2));
  }
  void Write(Complex amplitude, Index wave, double* a) const {
    const auto [first, end] = CoordinatesOf(wave);
    amplitude *= UnitOf(wave);
    a[first] = amplitude.real();
    if (end - first == 2) a[first + 1] = amplitude.imag();
  }
  // The coordinate that an amplitude of 1 is.
  double UnitOf(Index wave) const {
    return CoordinatesOf(wave).size() == 1 ? scale_
                                           : scale_ * std::numbers::sqrt2;
  }

  // For the linear terms by which wave number `from` of a group drives number
  // `to`.
  Integrator Integrate(
      const std::function<Complex(Index group, Index from, Index to)>& rate,
      Index substeps) const;

 private:
  Waves waves_;
  double scale_;
  double inverse_;
  std::vector<Index> firsts_ = {0};
  std::vector<std::vector<Index>> groups_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_WAVE_DYNAMICS_H_
