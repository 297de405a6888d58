#ifndef ORRERY_CORE_SYSTEMS_KS_SOLVER_H_
#define ORRERY_CORE_SYSTEMS_KS_SOLVER_H_

#include <vector>

#include "core/systems/etdrk4.h"
#include "core/systems/ks_terms.h"
#include "core/systems/system.h"

namespace orrery {

// sin(x + y) + sin x + sin y, where all the published cases start.
Vector KsInitialState(Index grid);

// Steps the Kuramoto-Sivashinsky equation by ETDRK4.
class KsSolver final : public Solver {
 public:
  // `initial` is (grid * grid).
  KsSolver(const KsParameters& parameters, double step, const Vector& initial);

  void Step() override;
  void Read(double* state) override { terms_.ToField(u_, state); }

 private:
  KsTerms terms_;
  std::vector<Etdrk4Weights> weights_;
  // The state, the stages, and the nonlinear term at each.
  Spectrum u_, a_, b_, c_;
  Spectrum nu_, na_, nb_, nc_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_KS_SOLVER_H_
