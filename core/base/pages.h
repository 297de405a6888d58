// Large arrays. With ordinary pages, touching one for the first time can take
// longer than computing its values.

#ifndef ORRERY_CORE_BASE_PAGES_H_
#define ORRERY_CORE_BASE_PAGES_H_

#include <vector>

#include "core/base/matrix.h"

namespace orrery {

// Asks the kernel for huge pages behind memory that is not yet touched.
void PreferHugePages(const void* data, Index bytes);

// A matrix whose values are unset.
template <typename T>
MatrixOf<T> LargeMatrix(Index rows, Index cols) {
  MatrixOf<T> matrix(rows, cols);
  PreferHugePages(matrix.data(), matrix.size() * Index{sizeof(T)});
  return matrix;
}

// An empty vector with room for `size` values.
template <typename T>
std::vector<T> LargeVector(Index size) {
  std::vector<T> values;
  values.reserve(size);
  PreferHugePages(values.data(), size * Index{sizeof(T)});
  return values;
}

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_PAGES_H_
