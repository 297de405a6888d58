// Factors of covariances: F stands for Fᵀ F.

#ifndef ORRERY_CORE_LINALG_FACTORS_H_
#define ORRERY_CORE_LINALG_FACTORS_H_

#include "core/base/matrix.h"

namespace orrery {

// aᵀ a (n, n), for a (k, n).
Matrix CovarianceOf(ConstMatrixRef a);

// The upper triangular factor of a finite `covariance` (n, n), whose diagonal
// is raised by round-off if it is singular.
Matrix UpperFactor(Matrix covariance);

// At most `most` combinations of the rows of `a` (k, n) that keep the leading
// part of aᵀ a, roughly in falling order. They are a continuous function of
// `a`, unlike singular vectors, so every machine finds the same ones.
Matrix LeadingRows(ConstMatrixRef a, Index most);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_FACTORS_H_
