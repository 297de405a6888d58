// Integrates dv/dt = v L + N(v) by ETDRK4 (Cox and Matthews, 2002), in which
// the stiff linear part is exact. States are rows.

#ifndef ORRERY_CORE_LINALG_INTEGRATOR_H_
#define ORRERY_CORE_LINALG_INTEGRATOR_H_

#include <Eigen/SparseCore>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/matrix.h"
#include "core/linalg/kernels.h"

namespace orrery::flat {
struct Value;
}

namespace orrery {

// A part of L that couples only these coordinates.
struct LinearBlock {
  std::vector<Index> coordinates;  // (n)
  Matrix matrix;                   // (n, n)
};

// Immutable. A row's result never depends on the other rows.
class Integrator {
 public:
  // A step takes the time `dt`, in `substeps`. `linear` is L (r, r).
  Integrator(const Matrix& linear, double dt, Index substeps);
  // Each coordinate is in one of the blocks.
  Integrator(const std::vector<LinearBlock>& linear, double dt, Index substeps);

  // Advances `v` (members, r). `rest` is N.
  void Step(Matrix& v, absl::FunctionRef<Matrix(const Matrix&)> rest) const;
  // The same for one row of an exported program.
  void Lower(flat::Value v,
             absl::FunctionRef<flat::Value(flat::Value)> rest) const;

 private:
  // What some states and slopes, side by side, are multiplied by.
  struct Factor {
    NarrowMatrix<double> dense;
    Eigen::SparseMatrix<double> sparse;  // In its place, if L has blocks.

    Matrix Apply(std::initializer_list<const Matrix*> parts, Matrix& joined,
                 Matrix& product) const;
    // The same for parts that each go with a multiple of one block of r rows.
    flat::Value Lower(
        flat::Value parts,
        std::initializer_list<std::pair<double, Index>> blocks) const;
  };

  Index substeps_;
  Factor half_;   // (2 r, r)
  Factor whole_;  // (4 r, r)
};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_INTEGRATOR_H_
