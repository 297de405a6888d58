// Eigenproblems that are not symmetric, and whitening.

#ifndef ORRERY_CORE_LINALG_SPECTRAL_H_
#define ORRERY_CORE_LINALG_SPECTRAL_H_

#include <complex>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"

namespace orrery {

using Complex = std::complex<double>;
using ComplexMatrix = MatrixOf<Complex>;

struct GeneralEigen {
  // (n), by falling modulus. Conjugates are neighbours, the upper one first.
  std::vector<Complex> values;
  // (n, n): column j is a unit vector v with A v = values[j] v.
  ComplexMatrix vectors;
};

// For a finite real A (n, n).
absl::StatusOr<GeneralEigen> DecomposeGeneral(const Matrix& matrix);
// The same values without the vectors.
absl::StatusOr<std::vector<Complex>> Eigenvalues(const Matrix& matrix);

// The inverse of `matrix` (n, n) or, if it is singular, its pseudo-inverse.
absl::StatusOr<ComplexMatrix> PseudoInverse(ComplexMatrix matrix);

// a b, for a (m, k) and b (k, n).
ComplexMatrix TimesComplex(ConstMatrixRef a, const ComplexMatrix& b);

// The share of a covariance's largest eigenvalue below which the others are
// mostly round-off.
inline constexpr double kNegligibleVariance = 1e-13;

// The number of falling `variances` that are not negligible.
Index CountSupported(const Vector& variances);

// S (n, k) with Sᵀ C S = I, over the k directions in which the covariance C
// (n, n) is not negligible. S Sᵀ is the pseudo-inverse of C.
absl::StatusOr<Matrix> Whitener(Matrix covariance);

struct PivotedWhitener {
  // The k rows of the Gram matrix that span the others.
  std::vector<Index> pivots;
  // (k, k), upper triangular: Sᵀ G S = I for the Gram matrix G of the pivots.
  Matrix matrix;
};

// Cholesky factorization of `gram` (n, n) with pivoting, which stops when no
// diagonal entry above `tolerance` is left.
PivotedWhitener WhitenByPivoting(Matrix gram, double tolerance);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_SPECTRAL_H_
