#ifndef ORRERY_CORE_LINALG_EXPONENTIAL_H_
#define ORRERY_CORE_LINALG_EXPONENTIAL_H_

#include <span>

namespace orrery {

// Replaces each value by its exponential, with SIMD, to within 1 ULP.
void ExpInPlace(std::span<double> values);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_EXPONENTIAL_H_
