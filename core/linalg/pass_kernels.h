// The passes behind core/linalg/passes.h, as they run on one block of data. X
// is the rows less the centre.

#ifndef ORRERY_CORE_LINALG_PASS_KERNELS_H_
#define ORRERY_CORE_LINALG_PASS_KERNELS_H_

#include <array>

#include "core/data/pass.h"

namespace orrery {

// by_row = [X by_valueᵀ, the squared norms of X's rows].
extern const Pass kProjectPass;
// floats_by_row = scale X by_valueᵀ, or scale X if by_value has no rows.
extern const Pass kFloatPass;
// by_row = the squared distances from the rows to those of by_value.
extern const Pass kDistancePass;
// by_row = the picked columns of the rows.
extern const Pass kPickPass;
// by_value = by_rowᵀ X.
extern const Pass kCombinePass;
// by_value = the sums down the columns of X, and of its squares.
extern const Pass kColumnSumPass;
// by_row names a row of by_value for each snapshot (if empty, the first).
// by_value = the sums of the differences from those, total = of their squares.
extern const Pass kGroupSumPass;
// total = the lower triangle of X Xᵀ.
extern const Pass kRowGramPass;

// Processes name a pass to each other by its position here.
inline constexpr std::array kPasses = {
    &kProjectPass, &kFloatPass,     &kDistancePass, &kPickPass,
    &kCombinePass, &kColumnSumPass, &kGroupSumPass, &kRowGramPass};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_PASS_KERNELS_H_
