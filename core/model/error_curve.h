#ifndef ORRERY_CORE_MODEL_ERROR_CURVE_H_
#define ORRERY_CORE_MODEL_ERROR_CURVE_H_

#include <optional>
#include <vector>

#include "core/base/matrix.h"
#include "core/data/array.h"

namespace orrery {

// A forecast has reached its horizon when its error first passes this.
inline constexpr double kHorizonError = 0.1;

// A forecast's error against its lead time.
struct ErrorCurve {
  std::vector<Index> leads;    // Rising, in steps, from 1.
  std::vector<double> errors;  // One for each lead.

  // Interpolated between leads; nothing past the last.
  std::optional<double> At(Index lead) const;

  // The interpolated lead at which the error first passes kHorizonError; the
  // last lead if it never does.
  double Horizon() const;
};

// Over the runs, for `errors` (runs, leads).
double MedianHorizon(const Matrix& errors, const std::vector<Index>& leads);

// A model's curve from validation, among its arrays; none if it is empty.
void SaveValidation(const ErrorCurve& curve, NamedArrays& arrays);
absl::StatusOr<ErrorCurve> LoadValidation(const NamedArrays& arrays);

absl::Status CheckLeads(const char* array, std::span<const Index> leads);

// At most `count` leads from 1 to `last`, closer together at the start, where
// errors change fastest. With a stride, they are multiples of it.
std::vector<Index> SpreadLeads(Index last, Index count, Index stride = 1);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_ERROR_CURVE_H_
