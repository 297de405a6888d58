#ifndef ORRERY_CORE_KOOPMAN_RUN_H_
#define ORRERY_CORE_KOOPMAN_RUN_H_

#include <optional>
#include <vector>

#include "core/base/progress.h"
#include "core/koopman/model.h"

namespace orrery::koopman {

// The expected futures of one or many members, in reduced features and in
// constant memory. Each member gets the same numbers as it would alone. The
// model must outlive the run.
class Run {
 public:
  // Starts a member from each row of `psi` (members, r). A member diverges when
  // its state or observable is about to overflow or, if `max_norm` is given,
  // when its state is further than that from the training mean.
  Run(const Model& model, Matrix psi, std::optional<double> max_norm = {});

  // Takes rows * every steps. Returns (members * rows, r), member by member: ψ
  // before each `every`-th step, which the model's readouts take to what that
  // step gives. It is NaN once a member has diverged.
  absl::StatusOr<Matrix> Advance(Index rows, Index every = 1,
                                 const Progress& progress = {});

  Index steps() const { return steps_; }
  // For each member, the step, counted from 1, at which it diverged.
  const std::vector<std::optional<Index>>& diverged_at() const {
    return diverged_at_;
  }

 private:
  bool LeadsOutOfBounds(const Vector& psi) const;
  // Sets `kept` (rows, r).
  absl::Status AdvanceMember(Index member, Index every,
                             const Progress& progress, MatrixRef kept);

  const Model* model_;
  Matrix psi_;
  std::optional<double> max_norm_;
  // A ψ that is no longer than this needs no closer look.
  double safe_norm_;
  std::vector<std::optional<Index>> diverged_at_;
  Index steps_ = 0;
};

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_RUN_H_
