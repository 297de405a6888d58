#include "core/systems/system.h"

#include <algorithm>

namespace orrery {
namespace {

constexpr Index kBlockValues = Index{1} << 17;
// The work between reports of progress, in values times steps.
constexpr Index kReportWork = Index{1} << 16;
// Far beyond every attractor here. An unstable run passes it a few steps
// before it overflows.
constexpr double kLargestValue = 1e9;

// A solver that reports its progress and notices when it blows up.
class WatchedSolver {
 public:
  WatchedSolver(const System& system, Index rows, const Progress& progress)
      : system_(system),
        progress_(progress),
        solver_(system.start(system.seed)),
        state_(system.layout.size()),
        report_every_(std::max<Index>(1, kReportWork / state_.size())),
        total_steps_(static_cast<double>(system.transient_steps) +
                     static_cast<double>(rows) *
                         static_cast<double>(system.substeps)) {}

  absl::Status Advance(Index steps) {
    for (Index i = 0; i < steps; ++i) {
      solver_->Step();
      if (++steps_ % report_every_ != 0) continue;
      RETURN_IF_ERROR(Read(state_));
      RETURN_IF_ERROR(progress_.Report(
          "simulating", static_cast<double>(steps_) / total_steps_));
    }
    return absl::OkStatus();
  }

  absl::Status Read(Eigen::Ref<Vector> state) {
    solver_->Read(state.data());
    if ((state.array().abs() < kLargestValue).all()) return absl::OkStatus();
    const double step =
        system_.layout.step() / static_cast<double>(system_.substeps);
    return InvalidArgument(
        "the simulation blew up by time {:g}, with a time step (dt / substeps) "
        "of {:g}: {}",
        step * static_cast<double>(steps_), step, system_.remedy);
  }

 private:
  const System& system_;
  const Progress& progress_;
  std::unique_ptr<Solver> solver_;
  Vector state_;
  Index report_every_;
  double total_steps_;
  Index steps_ = 0;
};

}  // namespace

absl::Status Simulate(const System& system, Index rows, const RowSink& sink,
                      const Progress& progress) {
  if (rows < 1) {
    return InvalidArgument("steps is {}, but must be at least 1", rows);
  }
  const Index size = system.layout.size();
  Matrix block(std::clamp<Index>(kBlockValues / size, 1, rows), size);
  WatchedSolver solver(system, rows, progress);
  for (Index row = 0; row < rows; ++row) {
    const Index slot = row % block.rows();
    RETURN_IF_ERROR(
        solver.Advance(row == 0 ? system.transient_steps : system.substeps));
    RETURN_IF_ERROR(solver.Read(block.row(slot)));
    if (slot + 1 == block.rows() || row + 1 == rows) {
      RETURN_IF_ERROR(sink(block.topRows(slot + 1)));
    }
  }
  return progress.Report("simulating", 1);
}

absl::StatusOr<Matrix> Simulate(const System& system, Index rows) {
  Matrix states(std::max<Index>(0, rows), system.layout.size());
  Index filled = 0;
  RETURN_IF_ERROR(Simulate(system, rows, [&](ConstMatrixRef block) {
    states.middleRows(filled, block.rows()) = block;
    filled += block.rows();
    return absl::OkStatus();
  }));
  return states;
}

}  // namespace orrery
