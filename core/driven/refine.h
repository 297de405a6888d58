// Minimizes a map's simulation error by multiple shooting (Bock, 1983) and
// Levenberg-Marquardt. Each stretch of the data starts from a state of its own,
// which is fitted too, so neither noise nor an integrator biases the result.

#ifndef ORRERY_CORE_DRIVEN_REFINE_H_
#define ORRERY_CORE_DRIVEN_REFINE_H_

#include <algorithm>
#include <vector>

#include "core/driven/prior.h"
#include "core/driven/series.h"

namespace orrery::driven {

// The stretches to simulate, each from its first row.
std::vector<Range> PlanShots(const Series& series,
                             const std::vector<Range>& ranges, Index history,
                             Index length, Index most_rows);

class Refinement {
 public:
  // The series must outlive it.
  Refinement(const Series& series, StepMap map, std::vector<Range> shots);

  // The mean of the maps, which have the same shots, terms and latent size, as
  // one map whose state holds all of theirs.
  static Refinement Average(const std::vector<Refinement>& members);
  // The same with random tanh `units`, which have no effect yet.
  Refinement WithUnits(Index units, uint64_t seed, uint64_t stream) const;

  // One step of the descent, and whether another would gain nothing.
  void Step();
  bool settled() const;
  // About the floating-point operations of one step.
  double StepWork() const;

  const StepMap& map() const { return map_; }
  // The mean squared error of a coordinate; infinite if a shot diverges.
  double error() const { return misfit_.raw.squares / misfit_.values; }

  // Errors that follow one another closely count as one.
  double independent_errors() const {
    return misfit_.values * misfit_.raw.independence();
  }

  // The correlation of an error with the next.
  double persistence() const { return misfit_.raw.link(); }

  // The map with a filter whose `process` noise is that share of a reading's.
  StepMap Filtered(double process) const;

 private:
  // Over a sequence of errors: their squares, and each times the one before.
  struct Sums {
    double squares = 0;
    double neighbours = 0;
    double link() const { return std::clamp(neighbours / squares, 0.0, 0.98); }
    // The share of them that count, if those that follow closely are one.
    double independence() const { return (1 - link()) / (1 + link()); }
  };
  struct Misfit {
    double values = 0;
    Sums raw = {};
    Sums whitened = {};
    void operator+=(const Misfit& other);
  };
  struct Normals;

  void Begin();
  Misfit Simulate(const StepMap& map, const Matrix& starts) const;
  Matrix ShotGram(Index shot) const;
  Normals Linearize() const;
  bool TryStep(const Normals& normals, double variance);

  const Series* series_;
  StepMap map_;
  std::vector<Range> shots_;
  Matrix starts_;  // (shots, width)
  Misfit misfit_;
  // Each error counts less this share of the one before. Plain squares would
  // let units trade the fast changes, which tell the most, for slow ones.
  double link_ = 0;
  // A slight noise on the state, so that no start can balance on a mode that
  // grows.
  double dither_ = 0;
  Prior prior_;
  double damping_ = 0;
  std::vector<double> errors_;  // Before each step.
};

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_REFINE_H_
