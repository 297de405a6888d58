// The features of one row, as operations of an exported program.

#ifndef ORRERY_CORE_FEATURES_LOWER_H_
#define ORRERY_CORE_FEATURES_LOWER_H_

#include "core/features/dictionary.h"
#include "core/features/monomials.h"
#include "core/flat/operations.h"

namespace orrery {

flat::Value LowerMonomials(flat::Value a, Index degree,
                           MonomialOrder order = MonomialOrder::kByLastFactor);

// What a QuadraticMap with these coefficients makes of `a`.
flat::Value LowerQuadratic(flat::Value a, ConstMatrixRef coefficients);

flat::Value Lower(const Dictionary& dictionary, flat::Value window);

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_LOWER_H_
