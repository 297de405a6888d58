#include "server/families/options.h"

#include <algorithm>
#include <cmath>

#include "proto/wire/tensor.h"

namespace orrery {

void AddValidation(const ErrorCurve& curve, Index steps,
                   v1::ForecastSummary& summary) {
  for (const Index lead : curve.leads) {
    const Index step = std::min(lead, steps);
    summary.add_validation_times(static_cast<double>(step) * summary.dt());
    summary.add_validation_errors(curve.At(step).value_or(NAN));
    if (step == steps) break;
  }
}

absl::Status CheckSteppedEnsemble(const std::optional<Snapshots>& starts,
                                  const EnsembleOptions& options) {
  if (!starts.has_value()) {
    return InvalidArgument(
        "this model propagates from given states: name the DATA to start from");
  }
  if (options.output_step.has_value() || !options.interpolation.empty()) {
    return InvalidArgument(
        "--interpolation and --output-step are for a cnm, whose paths are "
        "continuous. This model takes whole steps: thin them with --every");
  }
  return absl::OkStatus();
}

absl::StatusOr<Vector> ReadPointValues(std::string_view option,
                                       const v1::Tensor& tensor,
                                       const StateLayout& layout) {
  ASSIGN_OR_RETURN(const Matrix given, ToMatrix(tensor));
  if (tensor.type() != v1::Tensor::FLOAT64 || given.size() != layout.points()) {
    return InvalidArgument(
        "{} has {} values, but needs a real one for each of the state's {} "
        "points",
        option, given.size(), layout.points());
  }
  const Index parts = layout.complex ? 2 : 1;
  Vector values(layout.size());
  Index filled = 0;
  for (const Range columns : layout.UnmaskedColumns()) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      values[filled++] = given.data()[j / parts];
    }
  }
  return values;
}

}  // namespace orrery
