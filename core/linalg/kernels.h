// SIMD kernels for distances and narrow products, where BLAS is weak. Each is
// compiled for several instruction sets and picked at run time. All run on the
// calling thread, and a row's result never depends on the other rows.

#ifndef ORRERY_CORE_LINALG_KERNELS_H_
#define ORRERY_CORE_LINALG_KERNELS_H_

#include <span>
#include <vector>

#include "core/base/matrix.h"

namespace orrery {

// The right-hand factor of many narrow products, padded to whole vectors.
// T is float or double.
template <typename T>
class NarrowMatrix {
 public:
  NarrowMatrix() = default;
  // `b` is (k, n).
  explicit NarrowMatrix(ConstMatrixRef b);

  Index rows() const { return padded_.rows(); }
  Index cols() const { return cols_; }
  auto matrix() const { return padded_.leftCols(cols_); }

  // Multiplies a (m, j) by rows first, ..., first + j - 1 of this matrix. The
  // product is the first cols() columns of `out`, which is resized.
  void Apply(const Eigen::Ref<const MatrixOf<T>>& a, MatrixOf<T>& out,
             Index first = 0) const;

 private:
  MatrixOf<T> padded_;
  Index cols_ = 0;
};

// out = (x - origin) * scale. x and out are (m, n), and origin is (n).
void CenterRows(ConstMatrixRef x, const double* origin, double scale,
                float* out);
void CenterRows(ConstMatrixRef x, const double* origin, double scale,
                double* out);

// Adds scale x to `sum`, both (n).
void AddScaled(const float* x, Index n, double scale, double* sum);

// Adds x - center to `sum`, all (n), and returns |x - center|².
double AddDeviation(const double* x, const double* center, Index n,
                    double* sum);

// out[k] = |x - centers.row(k)|², for x (n) and centers (K, n). Differences are
// taken first, so a distant origin costs no accuracy.
void SquaredDistances(const double* x, ConstMatrixRef centers, double* out);

// A set of float32 centres, laid out for finding the nearest quickly.
class CenterTable {
 public:
  struct Nearest {
    int center;    // The lowest index among ties.
    float first;   // The squared distance to it.
    float second;  // That to the next nearest; infinite if there is none.
  };

  // `centers` is (K, n).
  explicit CenterTable(FloatMatrix centers);

  const FloatMatrix& centers() const { return centers_; }

  // out[k] = |x - centers.row(k)|². `out` has room for padded_size() values.
  void SquaredDistances(const float* x, float* out) const;
  // The same, and picks the nearest.
  Nearest FindNearest(const float* x, float* out) const;
  // The nearest for each of the listed `rows` (M, n).
  std::vector<Nearest> FindNearest(const Eigen::Ref<const FloatMatrix>& rows,
                                   std::span<const Index> listed) const;
  Index padded_size() const { return (centers_.rows() + 15) / 16 * 16; }

 private:
  FloatMatrix centers_;
  // (n, padded K), if vectors are better filled along the centres than along
  // the n values; otherwise empty.
  FloatMatrix transposed_;
};

// |a - b|², both (n).
float SquaredDistance(const float* a, const float* b, Index n);

// Replaces each value by its exponential, with SIMD, to within 1 ULP.
void ExpInPlace(std::span<double> values);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_KERNELS_H_
