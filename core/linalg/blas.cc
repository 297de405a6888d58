#include "core/linalg/blas.h"

#include <cblas.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "core/linalg/parallel.h"
#include "hwy/targets.h"

// Exported by builds that pick their kernels at run time, as Debian's does.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
[[gnu::weak]] void gotoblas_dynamic_init();
[[gnu::weak]] void gotoblas_dynamic_quit();
// NOLINTEND(readability-identifier-naming)
}

namespace orrery {
namespace {

// The side of the blocks of a result that threads share out.
constexpr Index kBlock = 512;

// OpenBLAS 0.3.21 takes processors newer than itself for a Prescott, whose
// kernels are four times slower.
void CorrectCoreType() {
  if (gotoblas_dynamic_init == nullptr ||
      std::string_view(openblas_get_corename()) != "Prescott" ||
      (hwy::SupportedTargets() & HWY_AVX2) == 0) {
    return;
  }
  const bool avx512 = (hwy::SupportedTargets() & HWY_AVX3) != 0;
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
  cblas_dgemm(CblasRowMajor, a.slices_are_rows ? CblasNoTrans : CblasTrans,
              b.slices_are_rows ? CblasTrans : CblasNoTrans,
              static_cast<int>(rows.size()), static_cast<int>(cols.size()),
              static_cast<int>(a.depth()), 1, a.Slice(rows.begin), a.stride(),
              b.Slice(cols.begin), b.stride(), 1, &out(rows.begin, cols.begin),
              static_cast<int>(out.outerStride()));
}

Matrix Product(const Factor& a, const Factor& b) {
  PrepareBlas();
  Matrix out = Matrix::Zero(a.slices(), b.slices());
  if (a.depth() == 0) return out;
  const Blocks rows(out.rows(), kBlock);
  const Blocks cols(out.cols(), kBlock);
  ParallelFor(rows.count() * cols.count(), [&](Index i) {
    AddBlock(a, rows[i / cols.count()], b, cols[i % cols.count()], out);
  });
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

void AddColumnGram(ConstMatrixRef a, MatrixRef gram) {
  AddGram({a, false}, gram);
}

void AddRowGram(ConstMatrixRef a, MatrixRef gram) { AddGram({a, true}, gram); }

}  // namespace orrery
