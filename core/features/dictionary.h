// The dictionaries of extended DMD (Williams, Kevrekidis and Rowley, 2015):
// functions of the state in which nonlinear dynamics are nearly linear.

#ifndef ORRERY_CORE_FEATURES_DICTIONARY_H_
#define ORRERY_CORE_FEATURES_DICTIONARY_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/features/network.h"

namespace orrery {

// Covariances take the square of the number of features in memory, and their
// decomposition its cube in time. The exact kernel has a feature a snapshot.
inline constexpr Index kMostFeatures = 4096;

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

// The features of a window. Chebyshev, polynomial, Fourier and periodic neural
// features expect values from -1 to 1.
struct Dictionary {
  Features features;
  // Of rbf, kernel and Nyström features: Gaussians exp(-gamma |w - centre|²).
  Matrix centers;
  double gamma = 0;
  // Of neural features.
  bool periodic = false;
  Network<double> network;

  // The number of features of a window of that many values. It stops counting
  // at a billion.
  Index Count(Index window_size) const;
  // (rows, Count), for `windows` (rows, window size).
  Matrix Apply(Matrix windows) const;

  // What the network gets: the sine and cosine of each value if it is periodic,
  // and otherwise the values and a constant.
  Matrix NetworkInputs(const Matrix& windows) const;
  Index CountNetworkInputs(Index window_size) const {
    return periodic ? 2 * window_size : window_size + 1;
  }
};

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_DICTIONARY_H_
