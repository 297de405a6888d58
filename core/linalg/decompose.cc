// LAPACK is column-major, so it sees each of our matrices transposed, and our
// lower triangle as its upper one.

#include "core/linalg/decompose.h"

#include <cblas.h>
#include <lapacke.h>

#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/linalg/blas.h"
#include "core/linalg/lapack_workspace.h"
#include "core/linalg/parallel.h"

namespace orrery {
namespace {

int Int(Index value) { return static_cast<int>(value); }

// Overwrites the lower triangle of `a` with its Cholesky factor. Blocked here,
// so that the updates, which are nearly all the work, run on the pool.
bool FactorInPlace(Matrix& a) {
  const int stride = Int(a.cols());
  const Blocks panels(a.rows(), 256);
  for (Index p = 0; p < panels.count(); ++p) {
    const Range panel = panels[p];
    double* diagonal = &a(panel.begin, panel.begin);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', Int(panel.size()), diagonal,
                            stride) != 0) {
      return false;
    }
    const Blocks below({panel.end, a.rows()}, 256);
    ParallelFor(below.count(), [&](Index i) {
      cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans,
                  CblasNonUnit, Int(below[i].size()), Int(panel.size()), 1,
                  diagonal, stride, &a(below[i].begin, panel.begin), stride);
    });
    ParallelFor(below.count(), [&](Index i) {
      const Range rows = below[i];
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, Int(rows.size()),
                  Int(rows.end - panel.end), Int(panel.size()), -1,
                  &a(rows.begin, panel.begin), stride,
                  &a(panel.end, panel.begin), stride, 1,
                  &a(rows.begin, panel.end), stride);
    });
  }
  return true;
}

// Replaces `b` (n, m) by L⁻¹ b or L⁻ᵀ b, for a lower triangular L (n, n).
void SolveTriangular(const Matrix& lower, CBLAS_TRANSPOSE transpose,
                     Matrix& b) {
  const Blocks cols(b.cols(), b.cols() > 1024 ? 1024 : 64);
  ParallelFor(cols.count(), [&](Index i) {
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, transpose, CblasNonUnit,
                Int(b.rows()), Int(cols[i].size()), 1, lower.data(),
                Int(lower.cols()), b.data() + cols[i].begin, Int(b.cols()));
  });
}

void OrthonormalizeByReflections(Matrix& rows) {
  const int m = Int(rows.rows());
  const int n = Int(rows.cols());
  Vector reflections(m);
  WithWorkspace([&](double* work, int size) {
    return LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, n, m, rows.data(), n,
                               reflections.data(), work, size);
  });
  const Vector diagonal = rows.diagonal();
  WithWorkspace([&](double* work, int size) {
    return LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, n, m, m, rows.data(), n,
                               reflections.data(), work, size);
  });
  for (int i = 0; i < m; ++i) {
    if (diagonal[i] < 0) rows.row(i) *= -1;
  }
}

absl::Status NotConverged(int m, int n) {
  return Error(absl::StatusCode::kInternal,
               "the singular values of a {} x {} matrix did not converge", m,
               n);
}

}  // namespace

absl::StatusOr<SymmetricEigen> DecomposeSymmetric(Matrix matrix) {
  PrepareBlas();
  const int n = Int(matrix.rows());
  Vector values(n);
  std::vector<int> integers(3 + 5 * n);
  const auto decompose = [&](double* work, int size) {
    return LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', n, matrix.data(), n,
                               values.data(), work, size, integers.data(),
                               3 + 5 * n);
  };
  const auto lower_has_nan = [&] {
    for (int i = 0; i < n; ++i) {
      if (matrix.row(i).head(i + 1).hasNaN()) return true;
    }
    return false;
  };
  if (n > 0 && (lower_has_nan() || WithWorkspace(decompose) != 0)) {
    return Error(absl::StatusCode::kInternal,
                 "the eigenvalues of a {} x {} matrix did not converge", n, n);
  }
  return SymmetricEigen{values.reverse(), matrix.colwise().reverse()};
}

std::optional<Matrix> SolvePositiveDefinite(Matrix a, ConstMatrixRef b) {
  PrepareBlas();
  if (!FactorInPlace(a)) return std::nullopt;
  Matrix x = b;
  SolveTriangular(a, CblasNoTrans, x);
  SolveTriangular(a, CblasTrans, x);
  if (!x.allFinite()) return std::nullopt;
  return x;
}

absl::StatusOr<Svd> DecomposeRealSingular(Matrix a) {
  PrepareBlas();
  const int m = Int(a.rows());
  const int n = Int(a.cols());
  const Index count = std::min(m, n);
  Svd svd = {Vector(count), {count, a.cols()}};
  const auto decompose = [&](double* work, int size) {
    return LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'S', 'N', n, m, a.data(), n,
                               svd.values.data(), svd.vectors.data(), n,
                               nullptr, 1, work, size);
  };
  if (WithWorkspace(decompose) == 0) return svd;
  return NotConverged(m, n);
}

absl::StatusOr<ComplexSvd> DecomposeSingular(MatrixOf<std::complex<double>> a) {
  PrepareBlas();
  const int m = Int(a.rows());
  const int n = Int(a.cols());
  const Index count = std::min(m, n);
  ComplexSvd svd = {Vector(count), {count, a.cols()}};
  Vector reals(5 * count);
  const auto entries = [](std::complex<double>* values) {
    return reinterpret_cast<lapack_complex_double*>(values);
  };
  const auto decompose = [&](std::complex<double>* work, int size) {
    return LAPACKE_zgesvd_work(LAPACK_COL_MAJOR, 'S', 'N', n, m,
                               entries(a.data()), n, svd.values.data(),
                               entries(svd.vectors.data()), n, nullptr, 1,
                               entries(work), size, reals.data());
  };
  if (WithWorkspace<std::complex<double>>(decompose) == 0) return svd;
  return NotConverged(m, n);
}

void OrthonormalizeRows(Matrix& rows) {
  if (rows.rows() == 0) return;
  Matrix gram = Matrix::Zero(rows.rows(), rows.rows());
  AddRowGram(rows, gram);
  // Cholesky QR is several times faster than reflections, and as accurate when
  // the rows are close to orthogonal already.
  const Vector lengths = gram.diagonal().cwiseSqrt();
  const Matrix cosines = (gram.array().rowwise() / lengths.array()).colwise() /
                         lengths.transpose().array();
  const double skew = cosines.squaredNorm() - static_cast<double>(rows.rows());
  if (skew < 0.1 && FactorInPlace(gram)) {
    SolveTriangular(gram, CblasNoTrans, rows);
  } else {
    OrthonormalizeByReflections(rows);
  }
}

}  // namespace orrery
