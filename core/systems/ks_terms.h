// The two-dimensional Kuramoto-Sivashinsky equation on the periodic square
// [0, 2π)², with α = ν₂/ν₁:
//
//   u_t = -(u_xx + α u_yy) - ν₁ (∂x² + α ∂y²)² u - (u_x² + α u_y²) / 2
//
// It is discretized pseudo-spectrally without dealiasing, and the mean of u,
// which drifts and feeds nothing back, is held at zero.

#ifndef ORRERY_CORE_SYSTEMS_KS_TERMS_H_
#define ORRERY_CORE_SYSTEMS_KS_TERMS_H_

#include "core/base/matrix.h"
#include "core/linalg/fft.h"

namespace orrery {

struct KsParameters {
  double nu1 = 0;
  double nu2 = 0;
  // A field is (grid, grid), with y the fast axis.
  Index grid = 0;
};

// The Fourier coefficients of a real field with ky >= 0: (grid, grid / 2 + 1).
using Spectrum = Eigen::ArrayXcd;

// The equation's terms, by FFT. No call allocates, so outputs must have their
// size already. An object serves one thread at a time.
class KsTerms {
 public:
  explicit KsTerms(const KsParameters& parameters);

  // The eigenvalue of the linear terms for each entry of a Spectrum.
  const Eigen::ArrayXd& symbol() const { return symbol_; }

  void ToSpectrum(const double* field, Spectrum& u);
  void ToField(const Spectrum& u, double* field);

  // The fields u_x and √α u_y.
  void Gradient(const Spectrum& u, double* along_x, double* along_y);
  // -(u_x² + α u_y²) / 2.
  void Nonlinear(const Spectrum& u, Spectrum& result);

  // Removes the mean, and makes the entries that are stored twice conjugate.
  // Their difference is no part of any field, so nothing would limit its
  // growth in the unstable modes.
  void Constrain(Spectrum& u) const;

 private:
  // The field whose spectrum is i k u.
  void Derivative(const Eigen::ArrayXd& k, const Spectrum& u,
                  Eigen::ArrayXd& field);

  Index grid_;
  Eigen::ArrayXd symbol_;
  // kx and √α ky, with zero for the Nyquist modes.
  Eigen::ArrayXd kx_, ky_;
  Eigen::ArrayXd along_x_, along_y_;
  Spectrum spectrum_;
  Fft fft_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_KS_TERMS_H_
