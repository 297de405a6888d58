#include "core/systems/ks_terms.h"

#include <algorithm>
#include <cmath>
#include <complex>

namespace orrery {

KsTerms::KsTerms(const KsParameters& parameters)
    : grid_(parameters.grid),
      symbol_(grid_ * (grid_ / 2 + 1)),
      kx_(symbol_.size()),
      ky_(symbol_.size()),
      along_x_(grid_ * grid_),
      along_y_(grid_ * grid_),
      spectrum_(symbol_.size()),
      fft_({grid_, grid_}) {
  const double root_alpha = std::sqrt(parameters.nu2 / parameters.nu1);
  Index mode = 0;
  for (Index i = 0; i < grid_; ++i) {
    for (Index j = 0; j <= grid_ / 2; ++j, ++mode) {
      const auto kx = static_cast<double>(2 * i <= grid_ ? i : i - grid_);
      const double ky = root_alpha * static_cast<double>(j);
      const double s = kx * kx + ky * ky;
      symbol_[mode] = s - parameters.nu1 * s * s;
      kx_[mode] = 2 * i == grid_ ? 0 : kx;
      ky_[mode] = 2 * j == grid_ ? 0 : ky;
    }
  }
}

void KsTerms::ToSpectrum(const double* field, Spectrum& u) {
  along_x_ = Eigen::ArrayXd::Map(field, grid_ * grid_);
  fft_.Forward(along_x_, u);
  u *= 1 / static_cast<double>(grid_ * grid_);
}

void KsTerms::ToField(const Spectrum& u, double* field) {
  spectrum_ = u;
  fft_.Inverse(spectrum_, along_x_);
  std::ranges::copy(along_x_, field);
}

void KsTerms::Derivative(const Eigen::ArrayXd& k, const Spectrum& u,
                         Eigen::ArrayXd& field) {
  for (Index m = 0; m < k.size(); ++m) {
    spectrum_[m] = {-k[m] * u[m].imag(), k[m] * u[m].real()};
  }
  fft_.Inverse(spectrum_, field);
}

void KsTerms::Gradient(const Spectrum& u, double* along_x, double* along_y) {
  Derivative(kx_, u, along_x_);
  Derivative(ky_, u, along_y_);
  std::ranges::copy(along_x_, along_x);
  std::ranges::copy(along_y_, along_y);
}

void KsTerms::Nonlinear(const Spectrum& u, Spectrum& result) {
  Derivative(kx_, u, along_x_);
  Derivative(ky_, u, along_y_);
  along_x_ = along_x_.square() + along_y_.square();
  fft_.Forward(along_x_, result);
  result *= -0.5 / static_cast<double>(grid_ * grid_);
}

void KsTerms::Constrain(Spectrum& u) const {
  const Index width = grid_ / 2 + 1;
  const auto make_conjugate = [&](Index j) {
    for (Index i = 0; i <= grid_ / 2; ++i) {
      std::complex<double>& entry = u[i * width + j];
      std::complex<double>& mirror = u[(grid_ - i) % grid_ * width + j];
      entry = (entry + std::conj(mirror)) / 2.0;
      mirror = std::conj(entry);
    }
  };
  make_conjugate(0);
  if (grid_ % 2 == 0) make_conjugate(grid_ / 2);
  u[0] = 0;
}

}  // namespace orrery
