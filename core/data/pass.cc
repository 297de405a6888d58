#include "core/data/pass.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/data/snapshots.h"

namespace orrery {
namespace {

// That of each trajectory, or none unless one team has them all, scaled alike.
std::vector<Placement> PlacementsOf(const Snapshots& data) {
  std::vector<Placement> placements;
  for (const Trajectory& trajectory : data.trajectories()) {
    placements.push_back(trajectory.source->placement());
    if (placements.back().team == nullptr ||
        placements.back().team != placements[0].team ||
        placements.back().factors != placements[0].factors) {
      return {};
    }
  }
  return placements;
}

}  // namespace

Team* TeamOf(const Snapshots& data) {
  return data.trajectories()[0].source->placement().team;
}

absl::StatusOr<PassOutput> RunPass(const Pass& pass, const Snapshots& data,
                                   const PassInput& input, PassStage stage) {
  const std::vector<Placement> placements = PlacementsOf(data);
  if (placements.empty() ||
      (pass.couples_rows && !placements[0].team->splits_values())) {
    absl::StatusOr<PassOutput> output = pass.run(data, input, stage);
    RETURN_IF_ERROR(data.CheckUnchanged(input.rows));
    return output;
  }
  std::vector<Index> rows(input.rows.size());
  for (Index i = 0; i < input.rows.size(); ++i) {
    const size_t t = data.TrajectoryOf(input.rows[i]);
    rows[i] =
        placements[t].first_row +
        (input.rows[i] - data.extents()[t].begin) * placements[t].row_step;
  }
  PassInput placed = input;
  placed.rows = rows;
  const Vector unscaled;
  const Vector* factors = placements[0].factors;
  return placements[0].team->Run(
      pass, placed, factors == nullptr ? unscaled : *factors, stage);
}

}  // namespace orrery
