// Wide matrix products on OpenBLAS. Each BLAS call runs on one thread; large
// products are cut by their shape and shared out over the pool.

#ifndef ORRERY_CORE_LINALG_BLAS_H_
#define ORRERY_CORE_LINALG_BLAS_H_

#include "core/base/matrix.h"

namespace orrery {

// a b, for a (m, k) and b (k, n).
Matrix Times(ConstMatrixRef a, ConstMatrixRef b);
// a bᵀ, for a (m, k) and b (n, k).
Matrix TimesTransposed(ConstMatrixRef a, ConstMatrixRef b);
// aᵀ b, for a (k, m) and b (k, n).
Matrix TransposedTimes(ConstMatrixRef a, ConstMatrixRef b);
// Replaces a (m, n) by a u, for an upper triangular u (n, n), on this thread.
void MultiplyByUpper(MatrixRef a, const Matrix& upper);

// The three products, added to `out` (m, n).
void AddTimes(ConstMatrixRef a, ConstMatrixRef b, MatrixRef out);
void AddTimesTransposed(ConstMatrixRef a, ConstMatrixRef b, MatrixRef out);
void AddTransposedTimes(ConstMatrixRef a, ConstMatrixRef b, MatrixRef out);

// Adds aᵀ a to the lower triangle of `gram` (n, n), for a (k, n).
void AddColumnGram(ConstMatrixRef a, MatrixRef gram);
// Adds a aᵀ to the lower triangle of `gram` (m, m), for a (m, k).
void AddRowGram(ConstMatrixRef a, MatrixRef gram);

// Sets OpenBLAS up, once. Everything that calls it directly calls this first.
void PrepareBlas();

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_BLAS_H_
