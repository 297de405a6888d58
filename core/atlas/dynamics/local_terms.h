// The terms of a partial differential equation on a periodic grid: products of
// derivatives of the variables, evaluated by FFT.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_LOCAL_TERMS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_LOCAL_TERMS_H_

#include <complex>
#include <vector>

#include "core/atlas/dynamics/wave_dynamics.h"
#include "core/linalg/fft.h"

namespace orrery::atlas {

inline constexpr Index kMostDerivativeOrder = 4;
inline constexpr Index kMostFactors = 3;

// Along axes of length 2π.
struct Derivative {
  Index variable = 0;
  PerAxis orders = {};

  auto operator<=>(const Derivative&) const = default;
};

using LocalTerm = std::vector<Derivative>;

// A constant, derivatives up to the fourth, products of two up to the second,
// and products of three variables.
std::vector<LocalTerm> ListLocalTerms(const Waves& waves);

// Immutable, and safe to use from many threads.
class LocalTerms {
 public:
  LocalTerms(WaveAmplitudes amplitudes, std::vector<LocalTerm> terms);

  const WaveAmplitudes& amplitudes() const { return amplitudes_; }
  const std::vector<LocalTerm>& terms() const { return terms_; }

  // What a derivative multiplies a wave's amplitude by.
  std::complex<double> Symbol(const Derivative& derivative, Index wave) const;

  // (members, r): the coordinates of the terms that are not linear, summed with
  // the `coefficients` (terms, variables), at `a` (members, r).
  Matrix Nonlinear(const Matrix& a, const Matrix& coefficients) const;
  // The same for one member of an exported program.
  flat::Value Lower(flat::Value a, const Matrix& coefficients) const;

  // (terms, r): those of each term alone, as a rate of each wave, at `a` (r).
  Matrix Each(const double* a) const;

 private:
  struct Scratch;

  void FillFields(const double* a, Scratch& scratch) const;
  void AddProduct(Index term, double coefficient, Scratch& scratch) const;

  WaveAmplitudes amplitudes_;
  std::vector<LocalTerm> terms_;
  PerAxis grid_;  // No finer than the waves need.
  Fft fft_;
  // Where each wave lies in the spectrum, and its opposite if that does too.
  std::vector<Index> places_;
  std::vector<Index> mirrors_;
  // (fields, waves): the symbols of the derivatives in products, each once.
  MatrixOf<std::complex<double>> symbols_;
  std::vector<std::vector<Index>> fields_;  // Of each product.
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_LOCAL_TERMS_H_
