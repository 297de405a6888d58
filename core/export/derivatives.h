// The derivatives of a model, taken through its program: LowerModel gives that.
// They are exact for the charts that a run visits, and know nothing of the jump
// that another choice of chart would make.

#ifndef ORRERY_CORE_EXPORT_DERIVATIVES_H_
#define ORRERY_CORE_EXPORT_DERIVATIVES_H_

#include "core/base/progress.h"
#include "core/flat/builder.h"

namespace orrery {

// In each of C, a forecast, and the states that its gradient keeps.
inline constexpr Index kMostValuesDifferentiated = 1 << 26;

// For column vectors, a step takes x + dx to A dx + B du further, within its
// chart, and the outputs are C dx from what they were.
struct Linearization {
  Matrix a;        // (n, n)
  Matrix b;        // (n, m)
  Matrix c;        // (p, n)
  Vector state;    // (n): x.
  Vector outputs;  // (p)
};

// At the program's start, with `inputs` (m) for the step.
absl::StatusOr<Linearization> Linearize(const flat::Program& program,
                                        const Vector& inputs,
                                        const Progress& progress = {});

// All that a forecast depends on, or a change of that, or the slopes in it.
struct Causes {
  Matrix states;         // (rows, N), with the start last.
  Matrix inputs;         // (rows, m)
  Matrix future_inputs;  // (steps, m)
  Vector parameters;     // (q)
};

struct ForecastPath {
  Causes causes;
  double time = 0;  // As in Bookmark.
  Index every = 1;  // The result is the outputs (steps / every, p).
};

// Both fail if the forecast diverges.

// The slopes of the sum of `weights` times the result. It costs a few
// forecasts, and keeps one state for each step.
absl::StatusOr<Causes> Gradient(const flat::Program& program,
                                const ForecastPath& path,
                                ConstMatrixRef weights,
                                const Progress& progress = {});
// The change of the result, to first order.
absl::StatusOr<Matrix> ApplyJacobian(const flat::Program& program,
                                     const ForecastPath& path,
                                     const Causes& change,
                                     const Progress& progress = {});

}  // namespace orrery

#endif  // ORRERY_CORE_EXPORT_DERIVATIVES_H_
