#include "core/linalg/quadratic_map.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/quadratic_map.cc"
// The oldest x86 sets would only add to the compile time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#include "hwy/foreach_target.h"  // Must come before highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace orrery::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using LineTag = hn::CappedTag<double, 8>;
// Six rows of this many vectors fill three quarters of the registers.
constexpr int kWidest = HWY_MAX_BYTES >= 64 ? 4 : 2;

// One inner sum, Σ_{i<count} a_i terms_i, which is added to y as it is if
// `linear`, and otherwise times a_{count-1}. `stride` is that of terms and y.
struct InnerSum {
  const double* a;
  Index a_stride;
  const double* terms;
  Index count;
  bool linear;
  double* y;
  Index stride;
};

// Does so for kRows rows from `row`, and kVectors vectors from column `col`.
template <int kRows, int kVectors>
HWY_INLINE void AddTerms(const InnerSum sum, Index row, Index col) {
  const LineTag d;
  const Index lanes = hn::Lanes(d);
  const double* a = sum.a + row * sum.a_stride;
  hn::Vec<LineTag> totals[kRows][kVectors];
#pragma GCC unroll 24
  for (int t = 0; t < kRows * kVectors; ++t) {
    totals[t / kVectors][t % kVectors] = hn::Zero(d);
  }
  for (Index i = 0; i < sum.count; ++i) {
    hn::Vec<LineTag> terms[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      terms[v] = hn::Load(d, sum.terms + i * sum.stride + col + v * lanes);
    }
#pragma GCC unroll 6
    for (int m = 0; m < kRows; ++m) {
      const auto factor = hn::Set(d, a[m * sum.a_stride + i]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        totals[m][v] = hn::MulAdd(factor, terms[v], totals[m][v]);
      }
    }
  }
#pragma GCC unroll 6
  for (int m = 0; m < kRows; ++m) {
    const auto outer =
        hn::Set(d, sum.linear ? 1 : a[m * sum.a_stride + sum.count - 1]);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      double* y = sum.y + (row + m) * sum.stride + col + v * lanes;
      hn::Store(hn::MulAdd(outer, totals[m][v], hn::Load(d, y)), d, y);
    }
  }
}

// The columns from `col` on, kVectors at a time while that many are left.
template <int kVectors, bool kOneRow>
HWY_INLINE void AddToColumns(const InnerSum sum, Index rows, Index col) {
  const Index lanes = hn::Lanes(LineTag());
  for (; col + kVectors * lanes <= sum.stride; col += kVectors * lanes) {
    // Five vectors go as three and two, since one alone is slow.
    if (kVectors == 4 && col + 5 * lanes == sum.stride) break;
    Index row = 0;
    if constexpr (!kOneRow) {
      for (; row + 6 <= rows; row += 6) AddTerms<6, kVectors>(sum, row, col);
      for (; row + 2 <= rows; row += 2) AddTerms<2, kVectors>(sum, row, col);
    }
    if (row < rows) AddTerms<1, kVectors>(sum, row, col);
  }
  if constexpr (kVectors > 1) {
    AddToColumns<kVectors - 1, kOneRow>(sum, rows, col);
  }
}

void AddInnerSum(const InnerSum sum, Index rows) {
  // One row needs many sums under way at once to keep the processor busy.
  if (rows == 1) return AddToColumns<8, true>(sum, rows, 0);
  AddToColumns<kWidest, false>(sum, rows, 0);
}

}  // namespace

// Adds all but the constant to y. Each inner sum's terms stay in the
// first-level cache while they serve all the rows.
void AddPolynomial(ConstMatrixRef a, const MatrixView& coefficients,
                   double* y) {
  const Index stride = coefficients.outerStride();
  InnerSum sum = {
      a.data(), a.outerStride(), coefficients.data() + stride, a.cols(), true,
      y,        stride};
  AddInnerSum(sum, a.rows());
  if (coefficients.rows() == 1 + a.cols()) return;
  sum.linear = false;
  for (Index j = 0; j < a.cols(); ++j) {
    sum.terms += sum.count * stride;
    sum.count = j + 1;
    AddInnerSum(sum, a.rows());
  }
}

}  // namespace orrery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery {

HWY_EXPORT(AddPolynomial);

QuadraticMap::QuadraticMap(ConstMatrixRef coefficients)
    : rows_(coefficients.rows()),
      cols_(coefficients.cols()),
      lines_in_row_((cols_ + 7) / 8),
      lines_(rows_ * lines_in_row_) {
  for (Index i = 0; i < rows_; ++i) {
    Vector::Map(reinterpret_cast<double*>(lines_.data() + i * lines_in_row_),
                cols_) = coefficients.row(i);
  }
}

MatrixView QuadraticMap::View(const Lines& lines, Index rows) const {
  return {reinterpret_cast<const double*>(lines.data()), rows, cols_,
          Eigen::OuterStride<>(8 * lines_in_row_)};
}

MatrixView QuadraticMap::Apply(ConstMatrixRef a, Lines& space) const {
  space.resize(a.rows() * lines_in_row_);
  for (Index i = 0; i < a.rows(); ++i) {
    std::copy_n(lines_.begin(), lines_in_row_,
                space.begin() + i * lines_in_row_);
  }
  HWY_DYNAMIC_DISPATCH(AddPolynomial)
  (a, coefficients(), reinterpret_cast<double*>(space.data()));
  return View(space, a.rows());
}

}  // namespace orrery
#endif  // HWY_ONCE
