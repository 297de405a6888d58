#include "core/export/derivatives.h"

#include <algorithm>

#include "core/base/check_range.h"
#include "core/base/status.h"
#include "core/export/tape.h"
#include "core/linalg/parallel.h"
#include "core/linalg/tiles.h"

namespace orrery {
namespace {

constexpr Index kMostOrder = 4096;

// A run on a path, and beside it the slopes of its values and of its history.
class SlopedRun {
 public:
  SlopedRun(const flat::Program& program, const ForecastPath& path,
            Causes& slopes)
      : program_(program),
        path_(path),
        run_(Vector::Zero(program[kOrreryMemory])),
        slopes_(run_) {
    // Operations write only to the run.
    plain = {program.code.data(),
             {run_.data(), const_cast<double*>(program.constants.data()),
              const_cast<double*>(path.causes.states.data()),
              const_cast<double*>(path.causes.inputs.data())},
             {}};
    sloped = plain;
    sloped.tangents[kOrreryRun] = slopes_.data();
    sloped.tangents[kOrreryPastStates] = slopes.states.data();
    sloped.tangents[kOrreryPastInputs] = slopes.inputs.data();
  }

  // What the start section reads.
  void Prepare() {
    run_[program_[kOrreryTimeAt]] = path_.time;
    run_[program_[kOrreryRowsAt]] =
        static_cast<double>(path_.causes.states.rows());
    run_.segment(program_[kOrreryParametersAt], program_[kOrreryParameters]) =
        path_.causes.parameters;
  }
  void Feed(Index step) {
    run_.segment(program_[kOrreryInputsAt], program_[kOrreryInputs]) =
        path_.causes.future_inputs.row(step);
  }
  absl::Status Step(const OrreryFrame& frame, Index step) {
    Feed(step);
    OrreryExecute(&frame, kOrreryMoveAt);
    OrreryExecute(&frame, kOrrerySettleAt);
    if (run_.head(program_[kOrreryOrder]).allFinite()) return absl::OkStatus();
    return Error(absl::StatusCode::kOutOfRange,
                 "the forecast diverged at step {}", step + 1);
  }

  auto saved() { return run_.head(program_[kOrrerySaved]); }
  auto input_slopes() {
    return slopes_.segment(program_[kOrreryInputsAt], program_[kOrreryInputs]);
  }
  auto parameter_slopes() {
    return slopes_.segment(program_[kOrreryParametersAt],
                           program_[kOrreryParameters]);
  }
  auto output_slopes() {
    return slopes_.segment(program_[kOrreryOutputsAt],
                           program_[kOrreryOutputs]);
  }

  OrreryFrame plain;
  OrreryFrame sloped;

 private:
  const flat::Program& program_;
  const ForecastPath& path_;
  Vector run_;
  Vector slopes_;
};

absl::Status CheckPath(const flat::Program& program, const ForecastPath& path) {
  const auto& [states, inputs, future_inputs, parameters] = path.causes;
  const Index m = program[kOrreryInputs];
  if (states.rows() >= program[kOrreryFewestRows] &&
      states.rows() <= program[kOrreryHistory] &&
      states.cols() == program[kOrreryStateSize] &&
      inputs.rows() == states.rows() && inputs.cols() == m &&
      future_inputs.cols() == m &&
      parameters.size() == program[kOrreryParameters] && path.every > 0)
    return absl::OkStatus();
  return InvalidArgument(
      "a forecast of this model takes {} to {} rows of {} values and {} "
      "inputs, and {} parameters",
      program[kOrreryFewestRows], program[kOrreryHistory],
      program[kOrreryStateSize], m, program[kOrreryParameters]);
}

absl::Status Overflowed() {
  return Error(absl::StatusCode::kOutOfRange,
               "the derivatives overflow, as those of a long chaotic forecast "
               "do: take fewer `steps`");
}

}  // namespace

absl::StatusOr<Linearization> Linearize(const flat::Program& program,
                                        const Vector& inputs,
                                        const Progress& progress) {
  const Index n = program[kOrreryOrder];
  const Index m = program[kOrreryInputs];
  const Index p = program[kOrreryOutputs];
  if (n > kMostOrder || p > kMostValuesDifferentiated / n) {
    return InvalidArgument(
        "A would be {0} by {0} and C {1} by {0}, but A may have {2} rows and C "
        "{3} "
        "values: fit a smaller model, or choose some `points`",
        n, p, kMostOrder, kMostValuesDifferentiated);
  }
  if (inputs.size() != m)
    return InvalidArgument("there are {} inputs, but the model has {}",
                           inputs.size(), m);
  const OrreryProgram view = program.view();
  Vector run(program[kOrreryMemory]);
  OrreryReset(&view, run.data());
  Linearization result = {Matrix(n, n), Matrix(n, m), Matrix(p, n), run.head(n),
                          Vector::Map(OrreryRead(&view, run.data()), p)};
  const Blocks blocks(n + m, 8);
  Stage work(progress, "linearizing", blocks.count());
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index b) {
    Vector scratch(2 * run.size());
    for (Index j = blocks[b].begin; j < blocks[b].end; ++j) {
      OrreryColumn(&view, run.data(), inputs.data(), static_cast<int>(j),
                   scratch.data(), result.a.data(), result.b.data(),
                   result.c.data());
    }
    return work.Advance(1);
  }));
  if (!(result.a.allFinite() && result.b.allFinite() && result.c.allFinite()))
    return Error(absl::StatusCode::kOutOfRange,
                 "the model diverges at that start");
  return result;
}

absl::StatusOr<Causes> Gradient(const flat::Program& program,
                                const ForecastPath& path,
                                ConstMatrixRef weights,
                                const Progress& progress) {
  RETURN_IF_ERROR(CheckPath(program, path));
  const Index steps = path.causes.future_inputs.rows();
  if (weights.rows() != steps / path.every ||
      weights.cols() != program[kOrreryOutputs]) {
    return InvalidArgument(
        "`weights` has {} rows of {} values, but the forecast has {} of {}",
        weights.rows(), weights.cols(), steps / path.every,
        program[kOrreryOutputs]);
  }
  RETURN_IF_ERROR(CheckRange<Index>(
      "steps", steps, 1, kMostValuesDifferentiated / program[kOrrerySaved]));
  Causes slopes = path.causes;
  slopes.states.setZero();
  slopes.inputs.setZero();
  SlopedRun run(program, path, slopes);
  Stage work(progress, "differentiating", 4 * steps);
  Matrix before(steps, program[kOrrerySaved]);
  run.Prepare();
  OrreryExecute(&run.plain, kOrreryStartAt);
  for (Index step = 0; step < steps; ++step) {
    before.row(step) = run.saved();
    RETURN_IF_ERROR(run.Step(run.plain, step));
    RETURN_IF_ERROR(work.Advance(1));
  }
  Tape tape;
  for (Index step = steps - 1; step >= 0; --step) {
    run.saved() = before.row(step);
    run.Feed(step);
    RETURN_IF_ERROR(tape.Record(run.plain, kOrreryMoveAt));
    RETURN_IF_ERROR(tape.Record(run.plain, kOrrerySettleAt));
    if ((step + 1) % path.every == 0) {
      RETURN_IF_ERROR(tape.Record(run.plain, kOrreryReadAt));
      run.output_slopes() = weights.row(step / path.every);
    }
    tape.Unwind(run.sloped);
    slopes.future_inputs.row(step) = run.input_slopes();
    run.input_slopes().setZero();
    RETURN_IF_ERROR(work.Advance(3));
  }
  run.Prepare();
  RETURN_IF_ERROR(tape.Record(run.plain, kOrreryStartAt));
  tape.Unwind(run.sloped);
  slopes.parameters = run.parameter_slopes();
  if (!(slopes.states.allFinite() && slopes.inputs.allFinite() &&
        slopes.future_inputs.allFinite() && slopes.parameters.allFinite()))
    return Overflowed();
  return slopes;
}

absl::StatusOr<Matrix> ApplyJacobian(const flat::Program& program,
                                     const ForecastPath& path,
                                     const Causes& change,
                                     const Progress& progress) {
  RETURN_IF_ERROR(CheckPath(program, path));
  RETURN_IF_ERROR(CheckPath(program, {change}));
  const Index steps = path.causes.future_inputs.rows();
  if (change.states.rows() != path.causes.states.rows() ||
      change.future_inputs.rows() != steps)
    return InvalidArgument("a change must have the rows of what it changes");
  Causes slopes = change;
  SlopedRun run(program, path, slopes);
  Stage work(progress, "differentiating", steps);
  Matrix result(steps / path.every, program[kOrreryOutputs]);
  run.Prepare();
  run.parameter_slopes() = change.parameters;
  OrreryExecute(&run.sloped, kOrreryStartAt);
  for (Index step = 0; step < steps; ++step) {
    run.input_slopes() = change.future_inputs.row(step);
    RETURN_IF_ERROR(run.Step(run.sloped, step));
    RETURN_IF_ERROR(work.Advance(1));
    if ((step + 1) % path.every != 0) continue;
    OrreryExecute(&run.sloped, kOrreryReadAt);
    result.row(step / path.every) = run.output_slopes();
  }
  if (!result.allFinite()) return Overflowed();
  return result;
}

}  // namespace orrery
