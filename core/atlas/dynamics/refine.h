// Minimizes the error of a simulation, from a regression's coefficients, by the
// prediction-error method (Ljung, 1999) and Levenberg-Marquardt. A filter keeps
// the simulation near the data. The less it has to correct, the more steps each
// error spans, which removes the bias that noise gives a fit to single steps.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_REFINE_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_REFINE_H_

#include <algorithm>
#include <memory>

#include "core/atlas/dynamics/chart_pairs.h"
#include "core/atlas/dynamics/dynamics.h"

namespace orrery::atlas {

inline constexpr Index kMostSubstepsLearned = 16;
// More coefficients than these keep their values. The first is for dynamics
// that give their Terms.
inline constexpr Index kMostRefined = 600;
inline constexpr Index kMostRefinedByDifferences = 48;

// Dynamics whose coefficients in chart 0 can be replaced.
class Tunable : public Dynamics {
 public:
  struct Tuning {
    Matrix coefficients;  // (terms, outputs). Those that are 0 may stay so.
    Index substeps = 0;   // Of an equation in continuous time; otherwise 0.
  };

  Index substeps() const override {
    return std::max<Index>(1, tuning().substeps);
  }

  virtual Tuning tuning() const = 0;
  virtual std::shared_ptr<const Tunable> With(const Tuning& tuning) const = 0;

  // (members, terms): what the coefficients turn into the change in a step, or
  // into the rate of change. Empty if they act in another way.
  virtual Matrix Terms(const Matrix& /*a*/) const { return {}; }
};

// Also chooses the substeps and, for `noisy` stretches, adds the filter. Null
// if the dynamics cannot follow the data at all.
SharedDynamics Refine(std::shared_ptr<const Tunable> dynamics,
                      const Stretches& stretches, bool noisy);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_REFINE_H_
