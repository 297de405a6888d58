// Maps with latent coordinates, for outputs that are not the whole state.

#ifndef ORRERY_CORE_DRIVEN_LATENT_H_
#define ORRERY_CORE_DRIVEN_LATENT_H_

#include <optional>
#include <vector>

#include "core/driven/regression.h"

namespace orrery::driven {

// Linear state-space models of any order, from a long ARX model. The state is
// the leading principal components of the outputs that would follow each window
// if the inputs stopped: a balanced truncation, weighted by the data.
class Realization {
 public:
  // The series must outlive it.
  Realization(const Series& series, const std::vector<Range>& ranges,
              Structure structure, const StepMap& arx);

  // Nothing if the data supports no such order.
  std::optional<StepMap> OfOrder(Index order) const;

 private:
  const Series& series_;
  Structure structure_;
  std::vector<Index> rows_;
  // (rows, orders): the components, of variance 1, before and at those rows.
  Matrix before_;
  Matrix after_;
};

// The same dynamics with random tanh `units` on its terms of degree 1, which
// have no effect yet.
StepMap WithUnits(StepMap map, Index units, uint64_t seed, uint64_t stream);

// A map whose outputs are the mean of theirs. They have latent coordinates, and
// differ only in how many, and in their weights.
StepMap MeanOf(const std::vector<StepMap>& maps);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_LATENT_H_
