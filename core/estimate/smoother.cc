#include "core/estimate/smoother.h"

#include <utility>

#include "core/linalg/blas.h"
#include "core/linalg/factors.h"
#include "core/linalg/parallel.h"

namespace orrery::estimate {

std::vector<Belief> Smooth(const std::deque<Outcome>& rows, Index count,
                           bool with_factors) {
  std::vector<Belief> beliefs(count);
  const Index k = rows.back().belief.factor.rows();
  const Matrix identity = Matrix::Identity(k, k);
  // Of a row's standard values, given the later readings.
  Vector mean = Vector::Zero(k);
  Matrix covariance = identity;
  for (Index t = std::ssize(rows) - 1; t >= 0; --t) {
    UnwindIfStopped();
    const auto& [belief, precisions, refuted, lost, rest_factor, shift,
                 narrowing, link, carried] = rows[t];
    if (t < count) {
      beliefs[t].mean = belief.mean + Times(mean, belief.factor);
      if (with_factors)
        beliefs[t].factor = Times(UpperFactor(covariance), belief.factor);
    }
    if (shift.size() > 0)
      mean = shift + narrowing.Apply(mean.transpose()).transpose();
    mean =
        link.size() > 0 ? TimesTransposed(mean, link) : Matrix(carried * mean);
    if (!with_factors) continue;
    const Matrix learned =
        identity - narrowing.Apply(narrowing.Apply(covariance).transpose());
    covariance = identity - (link.size() > 0
                                 ? TimesTransposed(Times(link, learned), link)
                                 : Matrix(carried * carried * learned));
  }
  return beliefs;
}

}  // namespace orrery::estimate
