// The array types of the project. Matrices are row-major, as a row is a
// snapshot.

#ifndef ORRERY_CORE_BASE_MATRIX_H_
#define ORRERY_CORE_BASE_MATRIX_H_

#include <cstdint>

#include "Eigen/Core"

namespace orrery {

using Index = int64_t;

template <typename T>
using MatrixOf =
    Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = MatrixOf<double>;
using FloatMatrix = MatrixOf<float>;
using Vector = Eigen::RowVectorXd;

// Parameters that take a matrix or a block of one without a copy.
using MatrixRef = Eigen::Ref<Matrix>;
using ConstMatrixRef = const Eigen::Ref<const Matrix>&;

// Rows that lie somewhere else, such as in a mapped file.
using MatrixView = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;

// The indices begin, ..., end - 1.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_MATRIX_H_
