#ifndef ORRERY_CORE_KOOPMAN_OPTIONS_H_
#define ORRERY_CORE_KOOPMAN_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"
#include "core/features/dictionary.h"
#include "core/features/training.h"

namespace orrery::koopman {

inline constexpr Index kMostRank = 1000;
// Of the lag and of the spacing of delays, in rows.
inline constexpr Index kMostLag = 1'000'000'000;

enum class Estimator {
  // Regression on the directions of most variance. With identity features and
  // no penalty, this is exact DMD.
  kPrincipalComponent,
  // The best regression of its rank (Kostic et al., 2022).
  kReducedRank,
  // Allows for noise in both states of a pair, which regression mistakes for
  // decay (Hemati et al., 2017).
  kTotalLeastSquares,
  // Fits exponentials to whole trajectories, which removes the bias of noise
  // (Askham
  // and Kutz, 2018).
  kOptimized,
};

std::string_view ToString(Estimator estimator);

struct Interval {
  double low = 0;
  double high = 1;
};

// What is left unset is chosen on held-out data; docs/koopman.md has the rules.
struct Options {
  Features features = {};
  std::optional<Index> rank = {};
  std::optional<Estimator> estimator = {};
  // The ridge penalty, in the squared units of the features.
  std::optional<double> alpha = {};
  // The rows from one state of a pair to the other. Unset, it is 1, unless the
  // slowest time scale of a dictionary needs more to converge.
  std::optional<Index> lag = {};
  // The snapshots that make up a state (0 counts as 1), and the rows from each
  // to the next.
  std::optional<Index> delays = {};
  std::optional<Index> delay_spacing = {};
  // Whether to fit about the mean, which makes the result independent of the
  // data's origin. The default is yes, unless `alpha` or `estimator` asks for
  // the textbook formulas.
  std::optional<bool> center = {};
  // The number of POD coordinates that stand for a wide state.
  std::optional<Index> pod_rank = {};

  // The range of every value of the state. The default is each one's own.
  std::optional<Interval> domain = {};
  // Neural features: the two ends of the domain are one point.
  bool periodic = false;
  // Gaussian features are exp(-gamma |a - b|²).
  std::optional<double> gamma = {};
  NetworkOptions network = {};

  // A further quantity to forecast, with a row for each snapshot.
  std::optional<Snapshots> observable = {};
  uint64_t seed = 0;

  Index step() const { return lag.value_or(1); }
  bool optimized() const { return estimator == Estimator::kOptimized; }
  bool textbook() const { return alpha || (estimator && !optimized()); }
  // Whether the operator commutes with multiplying the state by i.
  bool complex(const StateLayout& layout) const {
    return layout.complex && features.kind == FeatureKind::kIdentity &&
           !observable;
  }
  bool centered() const { return center.value_or(!textbook()); }
};

// The checks that need no pass over the data.
absl::Status Validate(const Options& options, const Snapshots& data);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_OPTIONS_H_
