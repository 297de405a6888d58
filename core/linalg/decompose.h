// Matrix decompositions on LAPACK.

#ifndef ORRERY_CORE_LINALG_DECOMPOSE_H_
#define ORRERY_CORE_LINALG_DECOMPOSE_H_

#include <complex>
#include <optional>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"

namespace orrery {

struct SymmetricEigen {
  Vector values;   // (n), falling.
  Matrix vectors;  // (n, n), one a row.
};

// Reads only the lower triangle of `matrix` (n, n).
absl::StatusOr<SymmetricEigen> DecomposeSymmetric(Matrix matrix);

// Solves A x = b for a positive definite A (n, n), given by its lower
// triangle, and b (n, m). Returns nothing if A is not positive definite to
// working precision.
std::optional<Matrix> SolvePositiveDefinite(Matrix a, ConstMatrixRef b);

struct Svd {
  Vector values;   // (min(m, n)), falling.
  Matrix vectors;  // The right ones, one a row.
};

// Of a finite `a` (m, n), whose rows are combinations of the vectors.
absl::StatusOr<Svd> DecomposeRealSingular(Matrix a);

struct ComplexSvd {
  Vector values;                           // (min(m, n)), falling.
  MatrixOf<std::complex<double>> vectors;  // The right ones, one a row.
};

// Each row of `a` (m, n) is a combination of the vectors.
absl::StatusOr<ComplexSvd> DecomposeSingular(MatrixOf<std::complex<double>> a);

// Makes `rows` (m, n), m <= n, orthonormal as Gram-Schmidt would: every
// leading set of rows keeps its span, and every row its sense. Dependent rows
// are replaced by other orthonormal ones.
void OrthonormalizeRows(Matrix& rows);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_DECOMPOSE_H_
