// What a filter knows before any reading: how the training states are spread,
// and how wrong a step is. core/estimate/measure.h measures it.

#ifndef ORRERY_CORE_MODEL_CLIMATE_H_
#define ORRERY_CORE_MODEL_CLIMATE_H_

#include "core/data/array.h"

namespace orrery {

// A filter's state z has d values: the latent ones of Rom::Blendable, the
// amounts of J further modes, and the q parameters as shares of their ranges.
// N is the number of values that the family sees.
struct Climate {
  // (J, N): the leading patterns of what the model's coordinates leave out.
  Matrix modes;
  Vector persistence;  // (J): the share of each amount that a step keeps.
  Vector rest;         // (N): the deviation of what even those leave out.

  Vector mean;  // (d). Empty if nothing was measured.
  // (k, d) each: factors of the covariances of z, and of a step's error.
  Matrix spread;
  Matrix errors;
  // For how many steps such an error adds up, which `errors` allows for. It is
  // 1 if they are white, and less if they cancel.
  double error_memory = 1;
  // (d): a state near the end of the training data.
  Vector last;
  // The time of its last row, if the model has seasons.
  double end_time = 0;

  bool empty() const { return mean.size() == 0; }

  void Save(NamedArrays& arrays) const;
  // The arrays are checked. Empty if they hold none.
  static absl::StatusOr<Climate> Load(const NamedArrays& arrays, Index size);
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_CLIMATE_H_
