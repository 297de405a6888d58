// The plainest model that is hard to beat on measured series: each value is a
// linear function of its own past.

#ifndef ORRERY_CORE_MODEL_AUTOREGRESSION_H_
#define ORRERY_CORE_MODEL_AUTOREGRESSION_H_

#include <memory>
#include <string>
#include <vector>

#include "core/model/rom.h"

namespace orrery {

struct Autoregression {
  Extent extent;  // Of the training data.
  // (p + 1, N): the next deviation from the mean is the sum of row k times that
  // k rows before the latest, plus the last row.
  Matrix coefficients;

  Index order() const { return coefficients.rows() - 1; }

  // By least squares on the `training` ranges. Each value's orders are averaged
  // by their Akaike weights. Nothing if the rows are too few or the state too
  // wide.
  static absl::StatusOr<std::optional<Autoregression>> Fit(
      const Snapshots& data, const std::vector<Range>& training, Extent extent,
      const Progress& progress);
  // Whatever came `period` rows before.
  static Autoregression Repeating(Index period, Extent extent);

  // The array `name`, if a model has it. It is checked.
  static absl::StatusOr<std::optional<Autoregression>> Load(
      const NamedArrays& arrays, const std::string& name, Extent extent);
};

// It takes the mean for the rows that a short history lacks.
std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Autoregression> model);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_AUTOREGRESSION_H_
