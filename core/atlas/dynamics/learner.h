// What the search knows of a kind of dynamics.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_LEARNER_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_LEARNER_H_

#include <functional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/atlas/dynamics/dynamics.h"
#include "core/base/progress.h"

namespace orrery::atlas {

class ChartPairs;
class DynamicsLearner;
struct Options;
struct Waves;

// One variant of a kind of dynamics.
struct Candidate {
  const DynamicsLearner* learner = nullptr;
  std::string_view name = {};  // Fit for "quadratic dynamics".
  int degree = 1;
  int penalties = 0;  // How many of a Setting's two it uses.
  // Whether it is solved by QR, and so can use penalties far below 1e-14.
  bool precise = false;
  Index units = 0;
  Index delays = 1;
  // How many principal components of the coordinates and their delays the
  // features act on; 0 for all. The other coordinates are slaved to those.
  Index components = 0;
  bool denoise = false;

  bool operator==(const Candidate&) const = default;
};

// All that the search chooses.
struct Setting : Candidate {
  Index clusters = 1;
  Index rank = 1;
  double band = 1;
  double linear_penalty = 0;
  double quadratic_penalty = 0;
  bool guard = false;
  std::vector<Index> periodic_axes = {};  // Of a Fourier chart.

  bool operator==(const Setting&) const = default;
};

// How a recording varies from row to row.
struct Texture {
  // The RMS of its part that is white in time, over its spread; 0 if it has
  // none. An iterated map is all white.
  double noise = 0;
  // About the rows over which it moves by its spread.
  double pace = 1;
  Index room = 2;  // The rows of a typical training stretch.
};

// What a learner may go by when it proposes.
struct Situation {
  const Options& options;  // As Settled gives them.
  Texture texture = {};
  Index rank = 1;
  const Waves* waves = nullptr;  // Set for a Fourier chart.
};

// What it takes to try a setting. Work is in floating-point operations.
struct Needs {
  Index terms = 0;  // The coefficients for each coordinate.
  Index pairs = 0;  // For each chart.
  // The rows that are read before and after the first of each pair.
  Index before = 0;
  Index after = 1;
  // The consecutive rows, in all, to refine the simulation error on.
  Index refining_rows = 0;
  Index stretch_rows = 0;  // The most in each stretch of them.
  double pair_work = 0;    // To fit, for each pair.
  double solve_work = 0;   // For each chart and choice of the penalties.
  double step_work = 0;    // For each step of each run.

  // Those of a regression by its Gram matrix.
  static Needs OfRegression(const Setting& setting, Index terms);
};

// Immutable, and safe to use from many threads, as its solvers are.
class DynamicsLearner {
 public:
  struct Solver {
    // Gives a setting's dynamics without a guard, or null if its penalties are
    // too small.
    std::function<SharedDynamics(const Setting&)> solve;
    // Of a rate of change: the share of its mean square that the terms leave.
    double unexplained = 0;
  };

  virtual ~DynamicsLearner() = default;

  // Whether its candidates are cheap enough to try at every K and rank.
  virtual bool plain() const { return false; }

  // Small candidates that suit the situation, the simplest first.
  virtual std::vector<Candidate> Propose(const Situation& situation) const = 0;

  // Those to try next if `candidate` does well, the most promising first.
  virtual std::vector<Candidate> Vary(const Candidate& /*candidate*/,
                                      const Situation& /*situation*/) const {
    return {};
  }

  virtual Needs NeedsOf(const Setting& setting,
                        const Texture& texture) const = 0;

  // Does the work that all penalties share. The solver outlives the pairs.
  virtual absl::StatusOr<Solver> Fit(const ChartPairs& pairs,
                                     const Setting& setting,
                                     const Progress& progress) const = 0;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_LEARNER_H_
