#ifndef ORRERY_CORE_KOOPMAN_SUMMARY_H_
#define ORRERY_CORE_KOOPMAN_SUMMARY_H_

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/koopman/options.h"
#include "core/linalg/spectral.h"

namespace orrery::koopman {

// One eigenvalue λ of a step of lag × dt, and how far to trust it.
struct SpectralLine {
  Complex eigenvalue;
  // arg λ / (2π step), in cycles per time unit.
  double frequency = 0;
  // ln |λ| / step, and the time 1 / |growth_rate| in which the mode changes by
  // a factor of e. Either may be infinite.
  double growth_rate = 0;
  double time_scale = 0;
  // The RMS of g(next) - λ g(now) over that of g: 0 for a true eigenfunction of
  // a deterministic system, and √(1 - |λ|²) for one of a stochastic system.
  double residual = 0;
  // Of λ, by a block jackknife. NaN if the data is too short.
  double standard_error = std::numeric_limits<double>::quiet_NaN();
  // The variance of the state that this eigenfunction explains alone, over the
  // sum of those of all.
  double share = 0;
};

struct Summary {
  // The settings as they were used.
  Index rank = 0;
  Estimator estimator = Estimator::kReducedRank;
  double alpha = 0;
  Index delays = 1;
  Index delay_spacing = 1;
  bool centered = false;
  std::optional<Index> pod_rank;
  std::optional<double> gamma;

  // Of the autoregression that makes the forecasts, or 0 if the operator does.
  Index column_order = 0;
  bool complex = false;

  Index feature_count = 0;
  Index pairs = 0;
  // By falling modulus.
  std::vector<SpectralLine> spectrum;
  // VAMP-2 on held-out pairs, of the same fit to the others. NaN if the data is
  // too short.
  double vamp_score = std::numeric_limits<double>::quiet_NaN();

  // Of neural features: every epoch, and the one that was kept, from 1.
  std::vector<EpochLoss> epochs;
  Index best_epoch = 0;

  // What was chosen from the data, and why.
  std::vector<std::string> choices;
  std::vector<std::string> warnings;
};

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_SUMMARY_H_
