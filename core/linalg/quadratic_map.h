#ifndef ORRERY_CORE_LINALG_QUADRATIC_MAP_H_
#define ORRERY_CORE_LINALG_QUADRATIC_MAP_H_

#include <vector>

#include "core/base/matrix.h"

namespace orrery {

// y = c + Σ_i a_i L_i + Σ_j a_j Σ_{i<=j} a_i Q_ij, for rows a (r) and y (n).
// It is summed as written, so the products a_i a_j are never formed. It runs on
// the calling thread, and a row's result never depends on the other rows.
class QuadraticMap {
 public:
  // A load that straddles two cache lines costs two, so rows are whole lines.
  struct alignas(64) Line {
    double values[8];
  };
  using Lines = std::vector<Line>;

  QuadraticMap() = default;
  // The rows of `coefficients` are c, the r rows L_i and, unless the map is
  // affine, the rows Q_ij in the order 00, 01, 11, 02, 12, 22, ...
  explicit QuadraticMap(ConstMatrixRef coefficients);

  MatrixView coefficients() const { return View(lines_, rows_); }

  // Maps a (m, r) to (m, n). The result lies in `space`.
  MatrixView Apply(ConstMatrixRef a, Lines& space) const;

 private:
  MatrixView View(const Lines& lines, Index rows) const;

  Index rows_ = 0;
  Index cols_ = 0;
  Index lines_in_row_ = 0;
  Lines lines_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_QUADRATIC_MAP_H_
