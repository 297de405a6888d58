#ifndef ORRERY_CORE_KOOPMAN_OPTIONS_H_
#define ORRERY_CORE_KOOPMAN_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/snapshots.h"

namespace orrery::koopman {

// Covariances take the square of the number of features in memory, and their
// decomposition its cube in time. The exact kernel has a feature a snapshot.
inline constexpr Index kMostFeatures = 4096;
inline constexpr Index kMostRank = 1000;
// Of the lag and of the spacing of delays, in rows.
inline constexpr Index kMostLag = 1'000'000'000;

// Stored models hold these numbers.
enum class FeatureKind {
  kIdentity = 0,
  kChebyshev = 1,
  kPolynomial = 2,
  kFourier = 3,
  kRbf = 4,
  kKernel = 5,
  kNystroem = 6,
  kNeural = 7,
};

struct Features {
  FeatureKind kind = FeatureKind::kIdentity;
  // The number of Chebyshev polynomials, the polynomial degree, or the number
  // of harmonics, centres, landmarks or outputs. Otherwise 0.
  Index size = 0;
};

// Reads "identity", "chebyshev:8" and the like. A size may be left out.
absl::StatusOr<Features> ParseFeatures(std::string_view text);
std::string ToString(const Features& features);

enum class Estimator {
  // Regression on the directions of most variance. With identity features and
  // no penalty, this is exact DMD.
  kPrincipalComponent,
  // The best regression of its rank (Kostic et al., 2022).
  kReducedRank,
  // Allows for noise in both states of a pair, which regression mistakes for
  // decay (Hemati et al., 2017).
  kTotalLeastSquares,
};

std::string_view ToString(Estimator estimator);

enum class Loss { kVamp, kCenteredVamp, kContrastive };

struct NetworkOptions {
  std::vector<Index> hidden = {64, 128, 64};
  Loss loss = Loss::kVamp;
  double learning_rate = 2e-4;
  Index batch = 128;
  Index epochs = 50;

  bool operator==(const NetworkOptions&) const = default;
};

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
  // The rows from one state of a pair to the other.
  Index lag = 1;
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

  bool textbook() const { return alpha.has_value() || estimator.has_value(); }
  bool centered() const { return center.value_or(!textbook()); }
};

// The checks that need no pass over the data.
absl::Status Validate(const Options& options, const Snapshots& data);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_OPTIONS_H_
