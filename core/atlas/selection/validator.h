// Scores models by closed-loop runs on stretches of the data. A run diverges if
// it gets three times as far from the mean as any snapshot.

#ifndef ORRERY_CORE_ATLAS_SELECTION_VALIDATOR_H_
#define ORRERY_CORE_ATLAS_SELECTION_VALIDATOR_H_

#include <functional>
#include <utility>
#include <vector>

#include "core/atlas/model.h"
#include "core/base/progress.h"
#include "core/data/snapshots.h"
#include "core/model/error_curve.h"

namespace orrery::atlas {

// How forecasts from the held-out starts did.
struct RunErrors {
  // The geometric mean of the normalized error over starts and leads. A run
  // that diverged counts as 10.
  double error = 0;
  // A mean of its logarithm, in which every digit above round-off counts.
  double score = 0;
  double horizon = 0;   // The median, in steps.
  double diverged = 0;  // The share of the runs.
  ErrorCurve curve;     // The mean over the runs.
};

class Validator {
 public:
  // `stretches` are of equal length, 2 or more. `unseen` is each row's squared
  // error that `data`, if compressed, cannot show: (M), or empty.
  // Normalized errors well below `precision` are as good as none.
  // Every start has a `window` of rows in its trajectory, if there is room.
  Validator(Snapshots data, const std::vector<Range>& stretches, Index window,
            Envelope envelope, double precision, Vector unseen = {});

  // The same starts and leads, in other `data` for the same snapshots.
  Validator On(Snapshots data, Envelope envelope) const;

  // Runs from all over the data, with room for `delays`. They are as long as
  // these or, if `longer`, as the data allows. Nothing if these are long enough
  // to stand for them.
  std::optional<Validator> Everywhere(Index delays, bool longer) const;

  // The same for models on these charts alone. If that is one flat chart of a
  // wide state, their runs are then scored without being decoded.
  absl::StatusOr<Validator> Within(const Geometry& geometry) const;

  // The most delays that a model may have.
  Index window() const;
  Index runs() const { return std::ssize(starts_); }
  Index steps() const { return leads_.back(); }
  Index long_run_steps() const { return std::max<Index>(1000, 3 * steps()); }

  absl::StatusOr<RunErrors> Score(const Model& model,
                                  const Progress& progress) const;
  // The same for forecasts that are the truth's projection, which no dynamics
  // on these charts can beat.
  absl::StatusOr<RunErrors> ScoreProjection(const Geometry& geometry) const;
  // The same for "always the mean".
  absl::StatusOr<RunErrors> ScoreMean() const;

  // Whether any run, from all over the data and from its last row, diverges
  // within long_run_steps(). There are `count`, or fewer if each step takes
  // much `step_work`.
  absl::StatusOr<bool> Diverges(const Model& model, Index count,
                                double step_work,
                                const Progress& progress) const;

 private:
  // Gets a lead's index, which rises from call to call, and returns the squared
  // errors there (runs), with NaN for the runs that diverged.
  using Errors = std::function<absl::StatusOr<Vector>(Index lead)>;
  absl::StatusOr<RunErrors> Summarize(const Errors& errors_at) const;
  std::vector<Index> RowsAt(Index lead) const;
  // `forecast` gets the truth (runs, N), and returns states.
  absl::StatusOr<Vector> SquaredErrors(
      Index lead, const std::function<Matrix(const Matrix&)>& forecast) const;

  Snapshots data_;
  Envelope envelope_;
  double precision_;
  Vector unseen_;
  std::vector<Index> starts_;
  std::vector<Index> leads_;
  // Set by Within, for each lead: the truth's coordinates (runs, r), and the
  // square of what they leave out (runs).
  std::vector<std::pair<Matrix, Vector>> placed_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SELECTION_VALIDATOR_H_
