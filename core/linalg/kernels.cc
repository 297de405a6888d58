#include "core/linalg/kernels.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/kernels.cc"
// The oldest x86 sets would only add to the compile time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#include "hwy/foreach_target.h"  // Must come before highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace orrery::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Vectors of at most 64 bytes, which is what tables are padded to.
template <typename T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;

// The register tile of a product: 24 sums where there are 32 registers, and 12
// where there are 16.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_MAX_BYTES >= 64 ? 4 : 2;

// out (kRows, kVectors vectors) += a (kRows, depth) b. `stride` is that of both
// b and out.
template <int kRows, int kVectors, typename T>
HWY_INLINE void AddTile(const T* a, Index a_stride, const T* b, Index stride,
                        Index depth, T* out) {
  const Tag<T> d;
  const Index lanes = hn::Lanes(d);
  hn::Vec<Tag<T>> sums[kRows][kVectors];
#pragma GCC unroll 6
  for (auto& row : sums) {
#pragma GCC unroll 4
    for (auto& sum : row) sum = hn::Zero(d);
  }
  for (Index k = 0; k < depth; ++k) {
    hn::Vec<Tag<T>> right[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      right[v] = hn::LoadU(d, b + k * stride + v * lanes);
    }
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const auto left = hn::Set(d, a[i * a_stride + k]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[i][v] = hn::MulAdd(left, right[v], sums[i][v]);
      }
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      T* target = out + i * stride + v * lanes;
      hn::StoreU(hn::Add(hn::LoadU(d, target), sums[i][v]), d, target);
    }
  }
}

template <int kVectors, typename T>
void AddPanel(const T* a, Index rows, Index a_stride, const T* b, Index stride,
              Index depth, T* out) {
  Index i = 0;
  for (; i + kTileRows <= rows; i += kTileRows) {
    AddTile<kTileRows, kVectors>(a + i * a_stride, a_stride, b, stride, depth,
                                 out + i * stride);
  }
  for (; i + 2 <= rows; i += 2) {
    AddTile<2, kVectors>(a + i * a_stride, a_stride, b, stride, depth,
                         out + i * stride);
  }
  if (i < rows) {
    AddTile<1, kVectors>(a + i * a_stride, a_stride, b, stride, depth,
                         out + i * stride);
  }
}

// out (rows, cols) += a (rows, depth) b (depth, cols), in panels of b that stay
// in the first-level cache. Short sums also keep float32 round-off small.
template <typename T>
void AddProduct(const T* a, Index rows, Index a_stride, const T* b, Index cols,
                Index depth, T* out) {
  constexpr Index kPanelDepth = 128;
  const Index lanes = hn::Lanes(Tag<T>());
  for (Index k = 0; k < depth; k += kPanelDepth) {
    const Index part = std::min(kPanelDepth, depth - k);
    for (Index j = 0; j < cols;) {
      const Index left = (cols - j) / lanes;
      // Five vectors go as three and two: a panel of one is slow.
      const Index vectors = std::min<Index>(kTileVectors, left == 5 ? 3 : left);
      auto* add = vectors == 1   ? AddPanel<1, T>
                  : vectors == 2 ? AddPanel<2, T>
                  : vectors == 3 ? AddPanel<std::min(3, kTileVectors), T>
                                 : AddPanel<kTileVectors, T>;
      add(a + k, rows, a_stride, b + k * cols + j, cols, part, out + j);
      j += vectors * lanes;
    }
  }
}

void AddFloatProduct(const float* a, Index rows, Index a_stride, const float* b,
                     Index cols, Index depth, float* out) {
  AddProduct(a, rows, a_stride, b, cols, depth, out);
}

void AddDoubleProduct(const double* a, Index rows, Index a_stride,
                      const double* b, Index cols, Index depth, double* out) {
  AddProduct(a, rows, a_stride, b, cols, depth, out);
}

template <typename T>
HWY_INLINE void Center(const double* x, Index rows, Index stride,
                       const double* origin, double scale, Index n, T* out) {
  const Tag<double> d;
  const hn::Rebind<T, Tag<double>> to;
  const Index lanes = hn::Lanes(d);
  for (Index i = 0; i < rows; ++i, x += stride, out += n) {
    // The processor's own prefetching stops at the end of each page.
    const double* next = i + 1 < rows ? x + stride : x;
    Index j = 0;
    for (; j + lanes <= n; j += lanes) {
      __builtin_prefetch(next + j);
      const auto centered =
          hn::Mul(hn::Sub(hn::LoadU(d, x + j), hn::LoadU(d, origin + j)),
                  hn::Set(d, scale));
      if constexpr (std::is_same_v<T, float>) {
        hn::StoreU(hn::DemoteTo(to, centered), to, out + j);
      } else {
        hn::StoreU(centered, to, out + j);
      }
    }
    for (; j < n; ++j) out[j] = static_cast<T>((x[j] - origin[j]) * scale);
  }
}

void CenterToFloats(const double* x, Index rows, Index stride,
                    const double* origin, double scale, Index n, float* out) {
  Center(x, rows, stride, origin, scale, n, out);
}

void CenterToDoubles(const double* x, Index rows, Index stride,
                     const double* origin, double scale, Index n, double* out) {
  Center(x, rows, stride, origin, scale, n, out);
}

void AddFloats(const float* x, Index n, double scale, double* sum) {
  const Tag<double> d;
  const hn::Rebind<float, Tag<double>> from;
  const Index lanes = hn::Lanes(d);
  Index j = 0;
  for (; j + lanes <= n; j += lanes) {
    const auto wide = hn::PromoteTo(d, hn::LoadU(from, x + j));
    hn::StoreU(hn::MulAdd(wide, hn::Set(d, scale), hn::LoadU(d, sum + j)), d,
               sum + j);
  }
  for (; j < n; ++j) sum[j] += scale * x[j];
}

double AddRowDeviation(const double* x, const double* center, Index n,
                       double* sum) {
  const Tag<double> d;
  const Index lanes = hn::Lanes(d);
  auto squares = hn::Zero(d);
  Index j = 0;
  for (; j + lanes <= n; j += lanes) {
    const auto offset = hn::Sub(hn::LoadU(d, x + j), hn::LoadU(d, center + j));
    hn::StoreU(hn::Add(hn::LoadU(d, sum + j), offset), d, sum + j);
    squares = hn::MulAdd(offset, offset, squares);
  }
  double total = hn::GetLane(hn::SumOfLanes(d, squares));
  for (; j < n; ++j) {
    const double offset = x[j] - center[j];
    sum[j] += offset;
    total += offset * offset;
  }
  return total;
}

// Squared distances from x (n) to kCount centres, with vectors along n.
template <int kCount, typename T>
HWY_INLINE void DistancesToGroup(const T* x, const T* centers, Index stride,
                                 Index n, T* out) {
  const Tag<T> d;
  const Index lanes = hn::Lanes(d);
  hn::Vec<Tag<T>> sums[kCount];
#pragma GCC unroll 4
  for (auto& sum : sums) sum = hn::Zero(d);
  const auto add = [&](Index j, auto mask) HWY_ATTR {
    const auto value = hn::LoadU(d, x + j);
#pragma GCC unroll 4
    for (int k = 0; k < kCount; ++k) {
      const auto offset = hn::IfThenElseZero(
          mask, hn::Sub(value, hn::LoadU(d, centers + k * stride + j)));
      sums[k] = hn::MulAdd(offset, offset, sums[k]);
    }
  };
  Index j = 0;
  for (; j + lanes <= n; j += lanes) add(j, hn::FirstN(d, lanes));
  if (j > 0 && j < n) {
    // The last vector overlaps the one before; its repeated lanes are masked.
    add(n - lanes, hn::Not(hn::FirstN(d, lanes - (n - j))));
    j = n;
  }
#pragma GCC unroll 4
  for (int k = 0; k < kCount; ++k) {
    T total = j == 0 ? 0 : hn::GetLane(hn::SumOfLanes(d, sums[k]));
    for (Index i = j; i < n; ++i) {
      const T offset = x[i] - centers[k * stride + i];
      total += offset * offset;
    }
    out[k] = total;
  }
}

template <typename T>
HWY_INLINE void Distances(const T* x, const T* centers, Index count,
                          Index stride, Index n, T* out) {
  Index k = 0;
  for (; k + 4 <= count; k += 4) {
    DistancesToGroup<4>(x, centers + k * stride, stride, n, out + k);
  }
  for (; k < count; ++k) {
    DistancesToGroup<1>(x, centers + k * stride, stride, n, out + k);
  }
}

void FloatDistances(const float* x, const float* centers, Index count, Index n,
                    float* out) {
  Distances(x, centers, count, n, n, out);
}

void DoubleDistances(const double* x, const double* centers, Index count,
                     Index stride, Index n, double* out) {
  Distances(x, centers, count, stride, n, out);
}

// Squared distances from x (n) to the columns of `table` (n, padded), with
// vectors along the centres.
void TransposedDistances(const float* x, const float* table, Index padded,
                         Index n, float* out) {
  const Tag<float> d;
  const Index lanes = hn::Lanes(d);
  const auto add = [&](Index j, Index k, auto sum) HWY_ATTR {
    const auto offset =
        hn::Sub(hn::Set(d, x[j]), hn::LoadU(d, table + j * padded + k));
    return hn::MulAdd(offset, offset, sum);
  };
  // The last vector may be taken again, to keep four sums under way.
  for (Index k = 0; k < padded; k += 4 * lanes) {
    const auto at = [&](Index v) {
      return std::min(k + v * lanes, padded - lanes);
    };
    auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (Index j = 0; j < n; ++j) {
      sum0 = add(j, k, sum0);
      sum1 = add(j, at(1), sum1);
      sum2 = add(j, at(2), sum2);
      sum3 = add(j, at(3), sum3);
    }
    hn::StoreU(sum0, d, out + k);
    hn::StoreU(sum1, d, out + at(1));
    hn::StoreU(sum2, d, out + at(2));
    hn::StoreU(sum3, d, out + at(3));
  }
}

// The two smallest of `values`, whose padding is infinite.
CenterTable::Nearest TwoSmallest(const float* values, Index padded) {
  const Tag<float> d;
  const Index lanes = hn::Lanes(d);
  auto first = hn::Set(d, std::numeric_limits<float>::infinity());
  auto second = first;
  auto where = hn::Zero(d);
  for (Index k = 0; k < padded; k += lanes) {
    const auto value = hn::LoadU(d, values + k);
    where = hn::IfThenElse(hn::Lt(value, first),
                           hn::Iota(d, static_cast<float>(k)), where);
    second = hn::Min(second, hn::Max(first, value));
    first = hn::Min(first, value);
  }
  const auto least = hn::MinOfLanes(d, first);
  const auto tied = hn::Eq(first, least);
  const auto center = hn::MinOfLanes(
      d, hn::IfThenElse(tied, where, hn::Set(d, static_cast<float>(padded))));
  const auto others =
      hn::IfThenElse(hn::And(tied, hn::Eq(where, center)), second, first);
  return {static_cast<int>(hn::GetLane(center)), hn::GetLane(least),
          hn::GetLane(hn::MinOfLanes(d, others))};
}

constexpr Index kMostShortValues = 128;

// The nearest of `clusters` centres to each listed row, for rows of at most
// kMostShortValues. Vectors go along the rows, so no lanes need to be compared.
void NearestToShortRows(const float* rows, Index stride,
                        std::span<const Index> listed, const float* centers,
                        Index clusters, Index n, CenterTable::Nearest* out) {
  const Tag<float> d;
  const Index lanes = hn::Lanes(d);
  alignas(64) float values[kMostShortValues][16] = {};
  alignas(64) float found[3][16];
  for (Index start = 0; start < std::ssize(listed); start += lanes) {
    const Index count = std::min(lanes, std::ssize(listed) - start);
    for (Index i = 0; i < count; ++i) {
      const float* row = rows + listed[start + i] * stride;
      for (Index j = 0; j < n; ++j) values[j][i] = row[j];
    }
    auto first = hn::Set(d, std::numeric_limits<float>::infinity());
    auto second = first;
    auto where = hn::Zero(d);
    const auto rank = [&](Index k, auto sum) HWY_ATTR {
      if (k >= clusters) return;
      where = hn::IfThenElse(hn::Lt(sum, first),
                             hn::Set(d, static_cast<float>(k)), where);
      second = hn::Min(second, hn::Max(first, sum));
      first = hn::Min(first, sum);
    };
    // Four sums at once hide the latency of each.
    for (Index k = 0; k < clusters; k += 4) {
      const float* center[4];
      for (Index c = 0; c < 4; ++c)
        center[c] = centers + std::min(k + c, clusters - 1) * n;
      auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
      for (Index j = 0; j < n; ++j) {
        const auto add = [&](const float* one, auto sum) HWY_ATTR {
          const auto offset =
              hn::Sub(hn::Load(d, values[j]), hn::Set(d, one[j]));
          return hn::MulAdd(offset, offset, sum);
        };
        sum0 = add(center[0], sum0);
        sum1 = add(center[1], sum1);
        sum2 = add(center[2], sum2);
        sum3 = add(center[3], sum3);
      }
      rank(k, sum0);
      rank(k + 1, sum1);
      rank(k + 2, sum2);
      rank(k + 3, sum3);
    }
    hn::Store(where, d, found[0]);
    hn::Store(first, d, found[1]);
    hn::Store(second, d, found[2]);
    for (Index i = 0; i < count; ++i)
      out[start + i] = {static_cast<int>(found[0][i]), found[1][i],
                        found[2][i]};
  }
}

}  // namespace orrery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery {

HWY_EXPORT(AddFloatProduct);
HWY_EXPORT(AddDoubleProduct);
HWY_EXPORT(CenterToFloats);
HWY_EXPORT(CenterToDoubles);
HWY_EXPORT(AddFloats);
HWY_EXPORT(AddRowDeviation);
HWY_EXPORT(FloatDistances);
HWY_EXPORT(DoubleDistances);
HWY_EXPORT(TransposedDistances);
HWY_EXPORT(TwoSmallest);
HWY_EXPORT(NearestToShortRows);

template <typename T>
NarrowMatrix<T>::NarrowMatrix(ConstMatrixRef b) : cols_(b.cols()) {
  constexpr Index kLanes = 64 / sizeof(T);
  padded_.setZero(b.rows(), (cols_ + kLanes - 1) / kLanes * kLanes);
  padded_.leftCols(cols_) = b.template cast<T>();
}

template <typename T>
void NarrowMatrix<T>::Apply(const Eigen::Ref<const MatrixOf<T>>& a,
                            MatrixOf<T>& out, Index first) const {
  out.setZero(a.rows(), padded_.cols());
  const T* b = padded_.data() + first * padded_.cols();
  if constexpr (std::is_same_v<T, float>) {
    HWY_DYNAMIC_DISPATCH(AddFloatProduct)
    (a.data(), a.rows(), a.outerStride(), b, out.cols(), a.cols(), out.data());
  } else {
    HWY_DYNAMIC_DISPATCH(AddDoubleProduct)
    (a.data(), a.rows(), a.outerStride(), b, out.cols(), a.cols(), out.data());
  }
}

template class NarrowMatrix<float>;
template class NarrowMatrix<double>;

void CenterRows(ConstMatrixRef x, const double* origin, double scale,
                float* out) {
  HWY_DYNAMIC_DISPATCH(CenterToFloats)
  (x.data(), x.rows(), x.outerStride(), origin, scale, x.cols(), out);
}

void CenterRows(ConstMatrixRef x, const double* origin, double scale,
                double* out) {
  HWY_DYNAMIC_DISPATCH(CenterToDoubles)
  (x.data(), x.rows(), x.outerStride(), origin, scale, x.cols(), out);
}

void AddScaled(const float* x, Index n, double scale, double* sum) {
  HWY_DYNAMIC_DISPATCH(AddFloats)(x, n, scale, sum);
}

double AddDeviation(const double* x, const double* center, Index n,
                    double* sum) {
  return HWY_DYNAMIC_DISPATCH(AddRowDeviation)(x, center, n, sum);
}

void SquaredDistances(const double* x, ConstMatrixRef centers, double* out) {
  HWY_DYNAMIC_DISPATCH(DoubleDistances)
  (x, centers.data(), centers.rows(), centers.outerStride(), centers.cols(),
   out);
}

float SquaredDistance(const float* a, const float* b, Index n) {
  float out = 0;
  HWY_DYNAMIC_DISPATCH(FloatDistances)(a, b, 1, n, &out);
  return out;
}

CenterTable::CenterTable(FloatMatrix centers) : centers_(std::move(centers)) {
  // In vector operations; summing a vector's lanes takes about six.
  const Index along_values = centers_.rows() * (centers_.cols() / 16 + 6);
  const Index along_centers = padded_size() / 16 * centers_.cols();
  if (along_centers <= along_values) {
    transposed_.setZero(centers_.cols(), padded_size());
    transposed_.leftCols(centers_.rows()) = centers_.transpose();
  }
}

void CenterTable::SquaredDistances(const float* x, float* out) const {
  if (transposed_.size() > 0) {
    HWY_DYNAMIC_DISPATCH(TransposedDistances)
    (x, transposed_.data(), padded_size(), centers_.cols(), out);
  } else {
    HWY_DYNAMIC_DISPATCH(FloatDistances)
    (x, centers_.data(), centers_.rows(), centers_.cols(), out);
  }
}

CenterTable::Nearest CenterTable::FindNearest(const float* x,
                                              float* out) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  SquaredDistances(x, out);
  if (centers_.rows() > 16) {
    std::fill(out + centers_.rows(), out + padded_size(), kInfinity);
    return HWY_DYNAMIC_DISPATCH(TwoSmallest)(out, padded_size());
  }
  Nearest nearest = {0, kInfinity, kInfinity};
  for (int k = 0; k < centers_.rows(); ++k) {
    nearest.center = out[k] < nearest.first ? k : nearest.center;
    nearest.second = std::min(nearest.second, std::max(nearest.first, out[k]));
    nearest.first = std::min(nearest.first, out[k]);
  }
  return nearest;
}

std::vector<CenterTable::Nearest> CenterTable::FindNearest(
    const Eigen::Ref<const FloatMatrix>& rows,
    std::span<const Index> listed) const {
  std::vector<Nearest> found(listed.size());
  // Turning longer rows on their side pays only with many centres.
  if (rows.cols() <= 8 || (rows.cols() <= HWY_NAMESPACE::kMostShortValues &&
                           centers_.rows() >= 16)) {
    HWY_DYNAMIC_DISPATCH(NearestToShortRows)
    (rows.data(), rows.outerStride(), listed, centers_.data(), centers_.rows(),
     rows.cols(), found.data());
    return found;
  }
  std::vector<float> scratch(padded_size());
  for (size_t i = 0; i < listed.size(); ++i) {
    const float* ahead =
        rows.row(listed[std::min(i + 4, listed.size() - 1)]).data();
    for (Index j = 0; j < rows.cols(); j += 16) __builtin_prefetch(ahead + j);
    found[i] = FindNearest(rows.row(listed[i]).data(), scratch.data());
  }
  return found;
}

}  // namespace orrery
#endif  // HWY_ONCE
