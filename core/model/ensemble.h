// Ensembles: how their members start, and their results in constant memory.

#ifndef ORRERY_CORE_MODEL_ENSEMBLE_H_
#define ORRERY_CORE_MODEL_ENSEMBLE_H_

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "core/model/error_paths.h"
#include "core/model/run.h"

namespace orrery {

struct EnsembleOptions {
  RunOptions run;
  // Whether each row starts a member. If not, all start from the last row, and
  // several have the model's own error in them.
  bool from_each_row = false;
  std::optional<Index> members = {};
  // In place of that error: see Rom::Scatter.
  std::optional<double> perturbation = {};
};

struct Ensemble {
  Run run;
  std::optional<ErrorPaths> errors = {};
};

// Without `data`, it starts where the training data did, if the model can.
absl::StatusOr<Ensemble> StartEnsemble(const Model& model,
                                       const std::optional<Snapshots>& data,
                                       EnsembleOptions options);

// The steps that are returned: `rows` of them, `every` apart.
struct Schedule {
  Index rows = 0;
  Index every = 1;
};

// Hands over all states (members * rows, N), member by member, in blocks of at
// most `block_rows`.
absl::Status StreamMembers(Ensemble& ensemble, Schedule schedule,
                           Index block_rows, const Progress& progress,
                           const std::function<absl::Status(Matrix)>& take);

inline constexpr std::array kUsualQuantiles = {0.05, 0.5, 0.95};

// Over the members of an ensemble, for each value.
struct EnsembleStatistics {
  Vector mean;       // (n)
  Vector spread;     // (n): the standard deviation.
  Matrix quantiles;  // (shares, n)
};

// `members` is (members, n). Rows that start with NaN have diverged and are
// left out; if all have, the results are NaN.
EnsembleStatistics DescribeEnsemble(ConstMatrixRef members,
                                    std::span<const double> shares);

// Hands over the statistics of the members that have not diverged, for a block
// of rows at a time. A state takes `values` numbers in the caller's hands.
absl::Status StreamStatistics(
    Ensemble& ensemble, Schedule schedule, std::span<const double> shares,
    Index values, const Progress& progress,
    const std::function<absl::Status(const Matrix& means, const Matrix& spreads,
                                     const Matrix& quantiles)>& take);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_ENSEMBLE_H_
