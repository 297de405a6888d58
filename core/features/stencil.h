// The value and the rate of change at the middle of a window of rows, from a
// polynomial fitted to them (Savitzky and Golay, 1964).

#ifndef ORRERY_CORE_FEATURES_STENCIL_H_
#define ORRERY_CORE_FEATURES_STENCIL_H_

#include <functional>

#include "core/base/matrix.h"

namespace orrery {

// Gives the middle rows (n, r) of n windows, or those `offset` rows later.
using RowsAt = std::function<Matrix(Index offset)>;

struct Slopes {
  Matrix values;  // (n, r)
  Matrix rates;   // (n, r), for each row of time.
};

// Central differences of order 2 `reach`. For clean data.
Slopes Differentiate(const RowsAt& at, Index reach);

// By a quartic over the window, within `reach` on each side, that best predicts
// the middle rows from the others. For noisy data.
Slopes Smooth(const RowsAt& at, Index reach);

// (n, r): differences of an even `order`, scaled so that white noise keeps its
// covariance. Whatever is smooth in time all but vanishes from them.
Matrix Roughness(const RowsAt& at, Index order);

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_STENCIL_H_
