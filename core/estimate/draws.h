// How the members of an ensemble are laid out about their mean.

#ifndef ORRERY_CORE_ESTIMATE_DRAWS_H_
#define ORRERY_CORE_ESTIMATE_DRAWS_H_

#include "core/base/random.h"

namespace orrery::estimate {

// (members, k), for k < members: random cosines, which are orthonormal and have
// no mean. Unlike normal draws, they keep a covariance exact and have no
// outliers.
Matrix DrawShape(Index members, Index k, Random& random);
// The same for the directions in which the `deviations` (members, k) lie.
Matrix ShapeOf(const Matrix& deviations);

// (members, d): a random factor with no mean, for the covariance of `factor`.
Matrix DrawFactor(Index members, const Matrix& factor, Random& random);

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_DRAWS_H_
