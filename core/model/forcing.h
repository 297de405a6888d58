// The inputs and parameters of a run: where they come from, and their checks.

#ifndef ORRERY_CORE_MODEL_FORCING_H_
#define ORRERY_CORE_MODEL_FORCING_H_

#include <span>
#include <string>
#include <vector>

#include "core/data/snapshots.h"

namespace orrery {

// Fails unless a model that has the `known` parameters can run at `values`.
// Returns a warning for each that is outside its range.
absl::StatusOr<std::vector<std::string>> CheckParameters(
    const std::vector<Driver>& known, const Vector& values);

// (rows.size(), m): the data's finite inputs at rows of one trajectory or, if
// it has none, the first of the `futures`.
absl::StatusOr<Matrix> PastInputs(const std::vector<Driver>& known,
                                  const Snapshots& data, Range rows,
                                  const std::vector<Trajectory>& futures);

// The data's inputs after each of the `rows`. Some may have no rows.
std::vector<Trajectory> InputsAfter(const Snapshots& data,
                                    std::span<const Index> rows);

// Fails, naming the row, unless each series starts with `steps` finite rows, or
// has only such. Returns a warning for each input that leaves its range there.
absl::StatusOr<std::vector<std::string>> CheckInputs(
    const std::vector<Driver>& known, const std::vector<Trajectory>& series,
    std::optional<Index> steps);

// Hands out the inputs of a group of members, step by step.
class InputFeed {
 public:
  InputFeed() = default;
  // One series for all `members`, or one for each.
  InputFeed(std::vector<Trajectory> series, Index members)
      : series_(std::move(series)), members_(members) {}

  // Sets `inputs` (members, m), with NaN for the series that have ended. Fails
  // once all have.
  absl::Status Next(Matrix& inputs);

 private:
  std::vector<Trajectory> series_;
  Index members_ = 0;
  Index step_ = 0;
  Range held_;
  Matrix block_;  // (held steps, series m)
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_FORCING_H_
