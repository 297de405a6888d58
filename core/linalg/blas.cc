#include "core/linalg/blas.h"

#include <cblas.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "core/base/pages.h"
#include "core/linalg/parallel.h"
#include "hwy/targets.h"

// Exported by builds that pick their kernels at run time, as Debian's does.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
[[gnu::weak]] void gotoblas_dynamic_init();
[[gnu::weak]] void gotoblas_dynamic_quit();
// Exported by builds that have a pool of threads.
[[gnu::weak]] int blas_thread_shutdown_();
// NOLINTEND(readability-identifier-naming)
}

namespace orrery {
namespace {

// The side of the blocks of a result that threads share out.
constexpr Index kBlock = 512;

// OpenBLAS 0.3.21 takes processors newer than itself for a Prescott, whose
// kernels are four times slower, and does not know that a Zen can have AVX-512.
void CorrectCoreType() {
  const std::string_view name = openblas_get_corename();
  const bool avx512 = (hwy::SupportedTargets() & HWY_AVX3) != 0;
  if (gotoblas_dynamic_init == nullptr ||
      (hwy::SupportedTargets() & HWY_AVX2) == 0 ||
      (name != "Prescott" && !(name == "Zen" && avx512)))
    return;
  setenv("OPENBLAS_CORETYPE", avx512 ? "SkylakeX" : "Haswell", 0);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
}

// A factor of a product, seen so that its `Slice`s are the rows (for the left
// factor) or the columns (for the right one) of the result.
struct Factor {
  ConstMatrixRef matrix;
  bool slices_are_rows;

  Index slices() const {
    return slices_are_rows ? matrix.rows() : matrix.cols();
  }
  Index depth() const {
    return slices_are_rows ? matrix.cols() : matrix.rows();
  }
  int stride() const { return static_cast<int>(matrix.outerStride()); }
  const double* Slice(Index i) const {
    return matrix.data() + (slices_are_rows ? i * matrix.outerStride() : i);
  }
};

void AddBlock(const Factor& a, Range rows, const Factor& b, Range cols,
              MatrixRef out) {
  // GEMM would first copy all of `b`, which takes longer than one row's
  // product.
  if (rows.size() == 1) {
    const auto count = static_cast<int>(cols.size());
    const auto depth = static_cast<int>(a.depth());
    cblas_dgemv(
        CblasRowMajor, b.slices_are_rows ? CblasNoTrans : CblasTrans,
        b.slices_are_rows ? count : depth, b.slices_are_rows ? depth : count, 1,
        b.Slice(cols.begin), b.stride(), a.Slice(rows.begin),
        a.slices_are_rows ? 1 : a.stride(), 1, &out(rows.begin, cols.begin), 1);
    return;
  }
  cblas_dgemm(CblasRowMajor, a.slices_are_rows ? CblasNoTrans : CblasTrans,
              b.slices_are_rows ? CblasTrans : CblasNoTrans,
              static_cast<int>(rows.size()), static_cast<int>(cols.size()),
              static_cast<int>(a.depth()), 1, a.Slice(rows.begin), a.stride(),
              b.Slice(cols.begin), b.stride(), 1, &out(rows.begin, cols.begin),
              static_cast<int>(out.outerStride()));
}

void AddProduct(const Factor& a, const Factor& b, MatrixRef out) {
  PrepareBlas();
  if (a.depth() == 0) return;
  const Blocks rows(out.rows(), kBlock);
  const Blocks cols(out.cols(), kBlock);
  ParallelFor(rows.count() * cols.count(), [&](Index i) {
    AddBlock(a, rows[i / cols.count()], b, cols[i % cols.count()], out);
  });
}

Matrix Product(const Factor& a, const Factor& b) {
  Matrix out = LargeMatrix<double>(a.slices(), b.slices());
  out.setZero();
  AddProduct(a, b, out);
  return out;
}

void AddGram(const Factor& a, MatrixRef gram) {
  PrepareBlas();
  if (a.depth() == 0) return;
  const Blocks blocks(a.slices(), kBlock);
  ParallelFor(blocks.count() * blocks.count(), [&](Index i) {
    const Range rows = blocks[i / blocks.count()];
    const Range cols = blocks[i % blocks.count()];
    if (cols.begin < rows.begin) {
      AddBlock(a, rows, a, cols, gram);
    } else if (cols == rows) {
      cblas_dsyrk(CblasRowMajor, CblasLower,
                  a.slices_are_rows ? CblasNoTrans : CblasTrans,
                  static_cast<int>(rows.size()), static_cast<int>(a.depth()), 1,
                  a.Slice(rows.begin), a.stride(), 1,
                  &gram(rows.begin, rows.begin),
                  static_cast<int>(gram.outerStride()));
    }
  });
}

}  // namespace

void PrepareBlas() {
  [[maybe_unused]] static const bool prepared = [] {
    CorrectCoreType();
    openblas_set_num_threads(1);
    // Its idle threads would spin for a tenth of a second, beside ours.
    if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
    return true;
  }();
}

Matrix Times(ConstMatrixRef a, ConstMatrixRef b) {
  return Product({a, true}, {b, false});
}

Matrix TimesTransposed(ConstMatrixRef a, ConstMatrixRef b) {
  return Product({a, true}, {b, true});
}

Matrix TransposedTimes(ConstMatrixRef a, ConstMatrixRef b) {
  return Product({a, false}, {b, false});
}

void AddTimesTransposed(ConstMatrixRef a, ConstMatrixRef b, MatrixRef out) {
  AddProduct({a, true}, {b, true}, out);
}

void AddTimes(ConstMatrixRef a, ConstMatrixRef b, MatrixRef out) {
  AddProduct({a, true}, {b, false}, out);
}

void AddTransposedTimes(ConstMatrixRef a, ConstMatrixRef b, MatrixRef out) {
  AddProduct({a, false}, {b, false}, out);
}

void MultiplyByUpper(MatrixRef a, const Matrix& upper) {
  PrepareBlas();
  const int n = static_cast<int>(a.cols());
  cblas_dtrmm(CblasRowMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit,
              static_cast<int>(a.rows()), n, 1, upper.data(), n, a.data(),
              static_cast<int>(a.outerStride()));
}

void AddColumnGram(ConstMatrixRef a, MatrixRef gram) {
  AddGram({a, false}, gram);
}

void AddRowGram(ConstMatrixRef a, MatrixRef gram) { AddGram({a, true}, gram); }

}  // namespace orrery
