#include "core/atlas/run.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {

absl::StatusOr<Run> Run::Start(const Model& model, ReducedStates initial,
                               std::optional<double> max_norm) {
  if (model.dynamics == nullptr) {
    return InvalidArgument(
        "this atlas has no dynamics, so it can only project and reconstruct: "
        "fit it again without --dynamics none");
  }
  if (max_norm.has_value() && !(*max_norm > 0 && std::isfinite(*max_norm))) {
    return InvalidArgument("max_norm is {}, but must be positive and finite",
                           *max_norm);
  }
  return Run(model, std::move(initial),
             max_norm.value_or(1000 * model.envelope.largest_distance));
}

Run::Run(const Model& model, ReducedStates initial, double max_norm)
    : model_(&model),
      max_norm_(max_norm),
      states_(std::move(initial)),
      diverged_at_(states_.rows()),
      alive_(states_.rows()) {}

Index Run::FormBatches() {
  // Large enough for the kernel to run near its peak, small enough to share out
  // evenly, and multiples of its six rows.
  const size_t batch_size = states_.rows() < 96 ? 12 : 24;
  open_batches_.assign(model_->geometry.clusters(), -1);
  Index used = 0;
  for (Index member = 0; member < states_.rows(); ++member) {
    if (diverged_at_[member].has_value()) continue;
    Index& open = open_batches_[states_.charts[member]];
    if (open < 0 || batches_[open].members.size() == batch_size) {
      open = used++;
      if (used > std::ssize(batches_)) batches_.emplace_back();
      batches_[open].chart = states_.charts[member];
      batches_[open].members.clear();
    }
    batches_[open].members.push_back(member);
  }
  return used;
}

void Run::StepBatch(Batch& batch) {
  const Index rank = model_->geometry.bases[batch.chart].rows();
  Matrix& a = batch.coordinates;
  a.resize(std::ssize(batch.members), rank);
  for (Index i = 0; i < a.rows(); ++i) {
    a.row(i) = states_.coordinates.row(batch.members[i]).head(rank);
  }
  batch.guarded = model_->dynamics->Step(batch.chart, a, batch.workspace);
  model_->switches.Locate(batch.chart, a, batch.workspace.mapped,
                          batch.locations);

  for (Index i = 0; i < a.rows(); ++i) {
    const Index member = batch.members[i];
    const double* stepped = a.data() + i * rank;
    const auto [chart, distance] = batch.locations[i];
    auto coordinates = states_.coordinates.row(member);
    if (!(distance <= max_norm_)) {
      diverged_at_[member] = steps_;
    } else if (chart == batch.chart) {
      coordinates.head(rank) = a.row(i);
    } else {
      const Vector mapped = model_->switches.Map(batch.chart, chart, stepped);
      coordinates.setZero();
      coordinates.head(mapped.size()) = mapped;
      states_.charts[member] = chart;
    }
  }
}

void Run::Step() {
  ++steps_;
  const Index used = FormBatches();
  // Below this, waking a thread costs more than the step.
  const Index rank = states_.coordinates.cols();
  if (alive_ * rank * rank > 20'000) {
    ParallelFor(used, [&](Index b) { StepBatch(batches_[b]); });
  } else {
    for (Index b = 0; b < used; ++b) StepBatch(batches_[b]);
  }
  guarded_ = 0;
  for (Index b = 0; b < used; ++b) guarded_ += batches_[b].guarded;
  alive_ = std::ranges::count(diverged_at_, std::optional<Index>());
}

ReducedStates Run::Advance(Index steps) {
  ReducedStates path = {{}, Matrix(steps, states_.coordinates.cols())};
  for (Index i = 0; i < steps; ++i) {
    Step();
    if (alive_ == 0) break;
    path.charts.push_back(states_.charts[0]);
    path.coordinates.row(i) = states_.coordinates.row(0);
  }
  path.coordinates.conservativeResize(std::ssize(path.charts), Eigen::NoChange);
  return path;
}

}  // namespace orrery::atlas
