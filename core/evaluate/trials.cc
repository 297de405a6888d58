#include "core/evaluate/trials.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/model/run.h"

namespace orrery {
namespace {

// The starts that run together, unless each is many paths or may have its own
// parameters.
constexpr Index kStartsInAGroup = 12;

}  // namespace

std::vector<Index> SpreadStarts(const Snapshots& data,
                                const std::vector<Range>& ranges, Index history,
                                Index steps, Index most) {
  std::vector<Index> possible;
  for (const Range range : ranges) {
    const Index first = data.ExtentOf(range.begin).begin + history - 1;
    for (Index row = std::max(first, range.begin); row + steps < range.end;)
      possible.push_back(row++);
  }
  std::vector<Index> starts(std::min(most, std::ssize(possible)));
  for (Index i = 0; i < std::ssize(starts); ++i) {
    starts[i] = possible[i * (std::ssize(possible) - 1) /
                         std::max<Index>(1, std::ssize(starts) - 1)];
  }
  return starts;
}

Trials TrialsWithin(const Snapshots& data, const std::vector<Range>& ranges,
                    Index history, std::vector<Index> leads, Index most) {
  Trials trials = {SpreadStarts(data, ranges, history, leads[0], most), leads,
                   leads[0]};
  for (const Index row : trials.starts)
    trials.ends.push_back(
        std::ranges::upper_bound(ranges, row, {}, &Range::end)->end);
  return trials;
}

Blocks GroupTrials(const Model& model, const Trials& trials) {
  const Signature& signature = model.signature();
  return {std::ssize(trials.starts),
          signature.stochastic || !signature.drivers.parameters.empty()
              ? 1
              : std::min(kStartsInAGroup, (1 << 17) / signature.state_size())};
}

absl::Status RunTrialGroup(const Model& model, const Snapshots& truth,
                           const Trials& trials, const RunOptions& options,
                           Range group, Stage& work,
                           const TrialVisitor& visit) {
  ASSIGN_OR_RETURN(
      std::optional<Run> run,
      Run::Start(model, truth,
                 std::span(trials.starts).subspan(group.begin, group.size()),
                 options));
  const Progress cancel(
      [&](std::string_view, double) { return work.Advance(0).ok(); });
  // (group, N): the states of a model that stands still, decoded once.
  Matrix still;
  if (model.still()) {
    ASSIGN_OR_RETURN(const Track track, run->Advance(1));
    run.reset();
    still = model.Decode(track.members);
  }
  Matrix buffer;
  Matrix differences;
  for (Index l = 0; l < std::ssize(trials.leads); ++l) {
    std::vector<Index> members;
    std::vector<Index> rows;
    for (Index i = group.begin; i < group.end; ++i) {
      if (!trials.Reaches(i, l)) continue;
      members.push_back(i - group.begin);
      rows.push_back(trials.starts[i] + trials.leads[l]);
    }
    RETURN_IF_ERROR(work.Advance(group.size()));
    if (rows.empty()) continue;
    if (!run) {
      differences = still(members, Eigen::all);
    } else {
      const Index ahead = trials.leads[l] - (l > 0 ? trials.leads[l - 1] : 0);
      ASSIGN_OR_RETURN(Track track,
                       run->Advance(1, ahead / model.signature().lag, cancel));
      if (std::ssize(members) < group.size())
        track.members = track.members.Pick(members);
      differences.resize(0, 0);  // Its memory serves the next.
      differences = run->model().Decode(track.members);
    }
    // One wide row is not copied, if it lies in memory.
    if (rows.size() > 1) {
      ASSIGN_OR_RETURN(buffer, truth.Gather(rows, {0, truth.cols()}));
    }
    ASSIGN_OR_RETURN(
        const MatrixView real,
        rows.size() > 1
            ? MatrixView(buffer.data(), buffer.rows(), buffer.cols(),
                         Eigen::OuterStride<>(buffer.cols()))
            : truth.Read({rows[0], rows[0] + 1}, {0, truth.cols()}, buffer));
    differences = model.metric().Differences(std::move(differences), real);
    for (Index i = 0; i < real.rows(); ++i)
      visit(group.begin + members[i], l, real.row(i), differences.row(i));
  }
  return absl::OkStatus();
}

absl::Status RunTrials(const Model& model, const Snapshots& truth,
                       const Trials& trials, const RunOptions& options,
                       const Progress& progress, const TrialVisitor& visit) {
  Stage work(progress, "forecasting",
             std::ssize(trials.starts) * std::ssize(trials.leads));
  const Blocks groups = GroupTrials(model, trials);
  return TryParallelFor(groups.count(), [&](Index g) {
    return RunTrialGroup(model, truth, trials, options, groups[g], work, visit);
  });
}

}  // namespace orrery
