#ifndef ORRERY_CORE_DRIVEN_OPTIONS_H_
#define ORRERY_CORE_DRIVEN_OPTIONS_H_

#include <cstdint>
#include <optional>

#include "core/driven/frame.h"

namespace orrery::driven {

inline constexpr Index kMostRank = 512;
inline constexpr Index kMostDelays = 256;
inline constexpr Index kMostLatent = 32;
inline constexpr Index kMostUnits = 64;
inline constexpr Index kMostCharts = 256;
inline constexpr Index kMostTerms = 4000;
// The most modes that a search tries.
inline constexpr Index kUsualRank = 64;

enum class Form { kAny, kPolynomial, kTanh, kContinuous };

// What is left unset is chosen on held-out data.
struct Options {
  // A linear model is a Koopman model, and any other an atlas.
  bool linear = false;
  Form form = Form::kAny;
  // The modes of the chart, with any of `lift`. A linear model takes a rank
  // above the state's size as its number of latent coordinates.
  std::optional<Index> rank = {};
  std::optional<Index> latent = {};
  // The rows of states, and of inputs, that a step reads.
  std::optional<Index> delays = {};
  std::optional<Index> input_delays = {};
  std::optional<Index> degree = {};
  std::optional<Index> units = {};
  // Each has its own dynamics, in the one basis that all share.
  Index clusters = 1;
  // Ridge penalties of the regression. One that is given ends the fit there.
  std::optional<double> linear_penalty = {};
  std::optional<double> quadratic_penalty = {};
  // For a linear model: fits the features of the state to be linear in.
  std::function<absl::StatusOr<Lift>(const Snapshots&, const Progress&)> lift =
      {};
  // Scales the work that the search may do.
  double effort = 1;
  // Whether `lift` was set up in the units of the data, which then stay.
  bool own_units = false;
  uint64_t seed = 0;

  const char* family() const { return linear ? "koopman" : "atlas"; }
};

// The checks that need no pass over the data.
absl::Status Validate(const Options& options, const Snapshots& data);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_OPTIONS_H_
