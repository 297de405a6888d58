// The one runner: it carries the members of any model forward in constant
// memory. A forecast is a run of one member.

#ifndef ORRERY_CORE_MODEL_RUN_H_
#define ORRERY_CORE_MODEL_RUN_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/model/forcing.h"
#include "core/model/model.h"

namespace orrery {

// Some rows of a run. Model::Decode gives their states.
struct Track {
  Index rows = 0;
  Members members;  // (group * rows), member by member.
  // (rows): the guarded steps since the row before, over all members.
  std::vector<Index> guarded;
  // (rows, N) in the user's units, if it was asked for: see Rom::Spread.
  Matrix spread = {};

  // Those rows of those members of the group, member by member.
  Members Part(Range group, Range part) const;
};

struct RunReport {
  // How many members diverged, and the first step, from 1, at which one did.
  Index diverged = 0;
  std::optional<Index> diverged_at_step;
  // The steps that a guard scaled back, over all members, and the first 10,000.
  Index guarded = 0;
  std::vector<Index> guarded_steps;
  Index unfamiliar_starts = 0;
  // The runner's warnings, and the family's.
  Findings findings;
};

// A member diverges at the first step whose state is not finite, or is further
// from the training mean than `max_norm`. It is NaN from then on.
class Run {
 public:
  // A member from each of the rising `rows`.
  static absl::StatusOr<Run> Start(const Model& model, const Snapshots& data,
                                   std::span<const Index> rows,
                                   const RunOptions& options = {});
  // Goes on where Save found a run of one live member, whose parameters and
  // seed the options have. The arrays are checked.
  static absl::StatusOr<Run> Resume(const Model& model,
                                    const NamedArrays& saved,
                                    const RunOptions& options = {});
  NamedArrays Save() const;

  // `model` is what Model::For gave, and it encoded the starts.
  Run(Model model, Starts starts, std::optional<double> max_norm = {});

  const Model& model() const { return model_; }
  const Members& starts() const { return starts_; }

  // Fails, naming the row, unless every member has the inputs for that many
  // steps, and warns of those that are unlike the training data's.
  absl::Status Plan(Index steps);

  // Goes on with only these members, from their starts. At first the group is
  // all of them. To bound its memory, run an ensemble one group at a time.
  void StartGroup(Range group);
  // Takes the group rows * every steps further, and keeps the members after
  // each `every`.
  absl::StatusOr<Track> Advance(Index rows, Index every = 1,
                                const Progress& progress = {},
                                bool with_spread = false);
  // In place of any steps: see Rom::Tabulate.
  absl::StatusOr<NamedArrays> Tabulate(const std::string& table, Index steps,
                                       Index every, const Progress& progress);

  // For each member of the group, the step, from 1, at which it diverged.
  const std::vector<std::optional<Index>>& diverged_at() const {
    return diverged_at_;
  }
  void Warn(std::string warning) { warnings_.push_back(std::move(warning)); }
  // On all groups so far.
  RunReport Report() const;

 private:
  absl::Status Step(Index most, const Progress& progress);
  // From the training mean, in the user's units or else in the family's; NaN if
  // anything overflows.
  double Distance(Index member, bool in_user_units) const;

  Model model_;
  Members starts_;
  std::vector<Trajectory> futures_;
  Index shown_;  // As in Signature.
  // The user's bound, or else the family's own.
  bool user_bound_;
  double max_norm_;
  // In the family's units: a member that is nearer needs no closer look.
  double safe_distance_;
  // The furthest that a member was at the end of an Advance.
  double furthest_ = 0;
  RunReport report_;
  std::vector<std::string> warnings_;

  // Of the group.
  Members members_;
  InputFeed feed_;
  std::vector<std::optional<Index>> diverged_at_;
  Index first_ = 0;  // Among the starts.
  Index alive_ = 0;
  Index steps_ = 0;
  StepReport step_;
};

// The states (steps, N) that follow the last row of `history`. There are fewer
// if the forecast diverges.
absl::StatusOr<Matrix> Forecast(const Model& model, const Snapshots& history,
                                Index steps, const RunOptions& options = {});

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_RUN_H_
