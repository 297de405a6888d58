// Reductions that go along each row. Eigen's colwise() and rowwise() stride
// across a row-major matrix or use no vectors, and take several times as long.

#ifndef ORRERY_CORE_LINALG_ROWS_H_
#define ORRERY_CORE_LINALG_ROWS_H_

#include "core/base/matrix.h"

namespace orrery {

// Each takes a matrix (m, n), or an expression for one.

// (n)
Vector SumOfRows(const auto& rows) {
  Vector sum = Vector::Zero(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) sum += rows.row(i);
  return sum;
}

// (n)
Vector MeanRow(const auto& rows) {
  return SumOfRows(rows) / static_cast<double>(rows.rows());
}

// (m)
Vector RowNorms(const auto& rows) {
  Vector norms(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) norms[i] = rows.row(i).norm();
  return norms;
}

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_ROWS_H_
