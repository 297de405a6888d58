// The Kuramoto-Sivashinsky right-hand side by plain Fourier sums.

#ifndef ORRERY_TESTS_CORE_SYSTEMS_KS_REFERENCE_H_
#define ORRERY_TESTS_CORE_SYSTEMS_KS_REFERENCE_H_

#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "core/systems/ks_terms.h"

namespace orrery {

// The matrix (n, n) that takes a derivative of n periodic samples.
inline Matrix DerivativeMatrix(Index n, int order) {
  const auto size = static_cast<double>(n);
  Matrix d = Matrix::Zero(n, n);
  for (Index k = -((n - 1) / 2); k <= n / 2; ++k) {
    const std::complex<double> ik(0, static_cast<double>(k));
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) {
        const double x =
            2 * std::numbers::pi * static_cast<double>(i - j) / size;
        d(i, j) += (std::pow(ik, order) * std::exp(ik * x)).real() / size;
      }
    }
  }
  return d;
}

// du/dt with its mean removed.
inline Vector ReferenceRate(const KsParameters& p, const Vector& state) {
  const double alpha = p.nu2 / p.nu1;
  const Matrix d1 = DerivativeMatrix(p.grid, 1);
  const Matrix d2 = DerivativeMatrix(p.grid, 2);
  const auto laplacian = [&](const Matrix& f) -> Matrix {
    return d2.lazyProduct(f) + alpha * f.lazyProduct(d2.transpose());
  };
  const Matrix u = Matrix::Map(state.data(), p.grid, p.grid);
  const Matrix ux = d1.lazyProduct(u);
  const Matrix uy = u.lazyProduct(d1.transpose());
  const Matrix rate = -laplacian(u) - p.nu1 * laplacian(laplacian(u)) -
                      (ux.cwiseAbs2() + alpha * uy.cwiseAbs2()) / 2;
  return Vector::Map(rate.data(), rate.size()).array() - rate.mean();
}

// Normal noise, which has all wavenumbers.
inline Vector RoughField(Index size, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Vector field(size);
  for (double& value : field) value = normal(random);
  return field;
}

}  // namespace orrery

#endif  // ORRERY_TESTS_CORE_SYSTEMS_KS_REFERENCE_H_
