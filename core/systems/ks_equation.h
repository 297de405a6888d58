#ifndef ORRERY_CORE_SYSTEMS_KS_EQUATION_H_
#define ORRERY_CORE_SYSTEMS_KS_EQUATION_H_

#include "core/systems/equation.h"
#include "core/systems/ks_terms.h"

namespace orrery {

// The Kuramoto-Sivashinsky equation, discretized exactly as KsSolver has it.
class KsEquation final : public Equation {
 public:
  explicit KsEquation(const KsParameters& parameters)
      : parameters_(parameters) {}

  absl::StatusOr<ProjectedEquation> Project(
      const Vector& centroid, ConstMatrixRef basis, const Vector& weights,
      const Progress& progress) const override;

 private:
  KsParameters parameters_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_KS_EQUATION_H_
