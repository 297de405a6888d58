#ifndef ORRERY_CORE_LINALG_SERIAL_PRODUCT_H_
#define ORRERY_CORE_LINALG_SERIAL_PRODUCT_H_

#include "core/base/matrix.h"

namespace orrery {

enum class Transposed { kNeither, kLeft, kRight };

// Sets `out` to a b, aᵀ b or a bᵀ on the calling thread, in the memory that it
// has if that is of the right size: for many products of one small shape. T is
// float or double.
template <typename T>
void MultiplyInto(const MatrixOf<T>& a, const MatrixOf<T>& b,
                  Transposed transposed, MatrixOf<T>& out);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_SERIAL_PRODUCT_H_
