#ifndef ORRERY_CORE_ATLAS_RUN_H_
#define ORRERY_CORE_ATLAS_RUN_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/atlas/model.h"

namespace orrery::atlas {

// Closed-loop runs of one or many members, in reduced coordinates and in
// constant memory. The members in one chart step as one matrix product, and
// each gets the same numbers as it would alone. Decode the results with
// model.geometry. The model must outlive the run.
class Run {
 public:
  // Starts a member from each row of `initial`. A member diverges when it is
  // not finite, or further from the training mean than `max_norm`, which
  // defaults to 1,000 times the furthest training snapshot. Fails if the model
  // has no dynamics.
  static absl::StatusOr<Run> Start(const Model& model, ReducedStates initial,
                                   std::optional<double> max_norm = {});

  // Advances every member that has not diverged by one step.
  void Step();

  // For a run of one member: its next `steps` states, or those before it
  // diverged.
  ReducedStates Advance(Index steps);

  // The members now. One that has diverged keeps its last good state.
  const ReducedStates& states() const { return states_; }
  // The step, counted from 1, at which a member diverged.
  std::optional<Index> diverged_at_step(Index member = 0) const {
    return diverged_at_[member];
  }
  // The steps taken so far.
  Index steps() const { return steps_; }
  // The number of members that have not diverged.
  Index alive() const { return alive_; }
  // The number of members that the guard scaled back in the last step.
  Index guarded() const { return guarded_; }

 private:
  Run(const Model& model, ReducedStates initial, double max_norm);

  // Some members in one chart, and the space to step them in.
  struct Batch {
    Index chart = 0;
    std::vector<Index> members;
    Matrix coordinates;
    std::vector<Switches::Location> locations;
    Dynamics::Workspace workspace;
    Index guarded = 0;
  };

  // Sorts the live members into batches, and returns how many it used.
  Index FormBatches();
  void StepBatch(Batch& batch);

  const Model* model_;
  double max_norm_;
  ReducedStates states_;
  std::vector<std::optional<Index>> diverged_at_;
  Index alive_;
  Index guarded_ = 0;
  Index steps_ = 0;

  std::vector<Batch> batches_;
  std::vector<Index> open_batches_;  // (K): the one being filled, or -1.
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_RUN_H_
