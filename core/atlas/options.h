#ifndef ORRERY_CORE_ATLAS_OPTIONS_H_
#define ORRERY_CORE_ATLAS_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "core/cluster/method.h"
#include "core/data/snapshots.h"
#include "core/systems/system.h"

namespace orrery::atlas {

inline constexpr Index kMostClusters = 2000;
inline constexpr Index kMostRank = 2000;
// A regression on the products of r coordinates holds about r⁴/4 values.
inline constexpr Index kMostQuadraticRank = 160;

inline constexpr int kMostDegree = 16;
inline constexpr Index kMostUnits = 4000;
inline constexpr Index kMostDelays = 256;
// Of a regression: those of a quadratic at kMostQuadraticRank, and a few more.
inline constexpr Index kMostTerms = 14'000;

// The spaces in which snapshots can be clustered. Whichever is used, a chart's
// centroid is the physical mean of its members.
struct PhysicalSpace {};
// All coordinates of a global POD, which keep the physical distances.
struct LosslessPodSpace {};
// The r leading coordinates of a global POD.
struct LeadingPodSpace {};
// Every `stride`-th value of the state.
struct ProbeSpace {
  Index stride = 1;
};
// The user's features of each snapshot: (rows, N) -> (rows, p). It is called on
// blocks of rows, from several threads, more than once for each row.
using FeatureMap = std::function<Matrix(ConstMatrixRef)>;
// The last choice is a table of features, with a row for each snapshot.
using ClusterSpace =
    std::variant<PhysicalSpace, LosslessPodSpace, LeadingPodSpace, ProbeSpace,
                 FeatureMap, Snapshots>;

enum class DynamicsKind {
  kLearned,   // Regressed on the data.
  kGalerkin,  // Projected from the equation of `system`.
  kNone,      // The model projects and reconstructs, but cannot forecast.
};

// The forms of learned dynamics.
enum class Form {
  kAny,
  kPolynomial,  // The step, on monomials.
  kTanh,        // The step, on a layer of tanh units.
  kContinuous,  // The rate of change, on monomials.
  kTriads,      // In a Fourier chart: a free coefficient for each triad.
  kSmooth,      // In a Fourier chart: products of derivatives in space.
};

// What is left unset is chosen from the data.
struct Options {
  std::optional<Index> clusters;  // K
  std::optional<Index> rank;      // r

  KMeansMethod kmeans = KMeansMethod::kFull;
  ClusterSpace cluster_space;
  // Positive quadrature weights (N), under which the bases are orthonormal and
  // optimal. Distances stay Euclidean. Empty means all 1.
  Vector weights;
  // τ >= 1: a snapshot also trains the basis of each chart whose centroid is
  // within τ times its nearest. That trades accuracy inside charts for accuracy
  // at their borders.
  double overlap = 1;
  // The first snapshot after each exit from a chart also trains its basis.
  bool transition_snapshots = false;
  // Adds a quadratic term to each chart's decoder.
  bool curved = false;

  DynamicsKind dynamics = DynamicsKind::kLearned;
  // For Galerkin dynamics: a built-in system and its KEY=VALUE settings.
  std::string system;
  std::vector<std::string> system_settings;
  // The rest is for learned dynamics.
  Form form = Form::kAny;
  // Of the monomials. Without a form, it asks for the plain polynomial step.
  std::optional<int> degree;
  std::optional<Index> units;
  // How many consecutive snapshots a step reads.
  std::optional<Index> delays;
  // Whether a filter takes the noise out of the training data and of a start.
  std::optional<bool> denoise;
  // The axes of the state, from 0, that a Fourier chart takes as periodic.
  std::vector<Index> periodic_axes;
  // Ridge penalties, relative to the size of the coordinates.
  std::optional<double> linear_penalty;
  std::optional<double> quadratic_penalty;
  // Like `overlap`, but for the pairs that train each chart's dynamics.
  std::optional<double> band;
  // Scales the work that the search for unset options may do.
  double effort = 1;

  uint64_t seed = 0;

  bool Allows(Form other) const { return form == Form::kAny || form == other; }
  // Whether the chart must be a Fourier one, and whether it may be.
  bool NeedsWaves() const;
  bool AllowsWaves() const;
};

// The same, with the options that others imply.
Options Settled(Options options);

// Names the first option that is out of range, or does not suit `data`.
absl::Status Validate(const Options& options, const Snapshots& data);

// Fails if the states are `scaled`, and the options need their own units.
absl::Status CheckUnits(const Options& options, bool scaled);

// The system that the options name for Galerkin dynamics, if it suits `data`.
absl::StatusOr<System> GalerkinSystem(const Options& options,
                                      const Snapshots& data);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_OPTIONS_H_
