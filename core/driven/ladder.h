// The search among regressions: each setting climbs its ladder while the
// held-out error falls.

#ifndef ORRERY_CORE_DRIVEN_LADDER_H_
#define ORRERY_CORE_DRIVEN_LADDER_H_

#include <atomic>
#include <map>
#include <optional>
#include <span>

#include "core/driven/options.h"
#include "core/driven/refine.h"
#include "core/driven/regression.h"

namespace orrery::driven {

// A regression, at its best penalties.
struct Rung {
  Structure structure;
  double linear_penalty = 0;
  double higher_penalty = 0;
  StepMap map = {};
  Verdict verdict = {};

  double score() const { return verdict.score; }
};

// What all parts of a search share.
struct Arena {
  const Series& series;
  const std::vector<Range>& training;
  const Matrix& centroids;
  const Options& options;
  Judge judge;
  // The gain in score that a map with more weights must show.
  double margin;
  // In floating-point operations, so that results do not depend on the machine.
  double budget;
  const Progress& progress;
  std::atomic<Index> spent = 0;
  std::atomic<bool> cancelled = false;

  double left() const {
    return cancelled ? 0 : std::max(0.0, budget - static_cast<double>(spent));
  }
  void Spend(double work);
  // Takes at most that many steps. May be called from many threads.
  void Descend(Refinement& refinement, Index steps);
  bool Beats(const Rung& one, const Rung& other) const;
};

// An error that is round-off.
inline constexpr double kExactError = 3e-12;
// Added to the score of a map that new inputs make diverge, so that it loses to
// any other.
inline constexpr double kFrail = 100;

class Ladder {
 public:
  explicit Ladder(Arena& arena) : arena_(arena) {}

  // Its score is infinite if the data or the budget allows no such fit.
  const Rung& Try(const Structure& structure);

  Rung BestLinear();
  // From the best linear one.
  Rung BestPolynomial(const Rung& linear, bool continuous);

  // The same regression on more rows of these ranges.
  std::optional<StepMap> Refit(const Rung& rung,
                               const std::vector<Range>& ranges) const;

 private:
  bool Consider(const Structure& structure, Rung& best);
  // Tries the `values` above the best one's, until `patience` in a row fail.
  void Climb(Index Structure::*setting, std::span<const Index> values,
             Rung& best, int patience = 2);
  void ClimbDelays(Rung& best);
  void VarySchedule(Rung& best);
  void ChoosePenalties(const Regression& regression, Rung& rung) const;
  std::vector<Index> Ranks() const;

  Arena& arena_;
  std::map<Structure, Rung> tried_;
};

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_LADDER_H_
