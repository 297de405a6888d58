#include <algorithm>
#include <utility>

#include "core/linalg/parallel.h"
#include "core/metrics/statistics.h"
#include "server/service/run_request.h"
#include "server/service/throttled_progress.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

// The values that a group of members may keep, and the most members in one.
constexpr Index kGroupValues = 1 << 24;
constexpr Index kGroupMembers = 384;
constexpr Index kMostQuantiles = 101;

// The members come out one after the other, so a group is as large as lets it
// keep all its rows. A member too long for that runs alone, piece by piece.
absl::Status SendMembers(Ensemble& ensemble, const Schedule& schedule,
                         const StateLayout& layout, const Progress& progress,
                         const TensorSink& sink) {
  const Index rows_kept =
      std::max<Index>(1, kGroupValues / ensemble.values_kept());
  const Blocks groups(ensemble.members(),
                      std::min(kGroupMembers, rows_kept / schedule.rows));
  const Blocks pieces(schedule.rows, rows_kept);
  for (Index g = 0; g < groups.count(); ++g) {
    RETURN_IF_ERROR(ensemble.Start(groups[g]));
    for (Index p = 0; p < pieces.count(); ++p) {
      RETURN_IF_ERROR(
          ensemble.Advance(pieces[p].size(), schedule.every, progress));
      const Blocks members(groups[g].size(),
                           BlockRows(layout) / pieces[p].size());
      const Blocks rows(pieces[p].size(), BlockRows(layout));
      for (Index i = 0; i < members.count() * rows.count(); ++i) {
        const Matrix states =
            ensemble.States(members[i / rows.count()], rows[i % rows.count()]);
        RETURN_IF_ERROR(sink("states", WriteStates(states, layout)));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> ReadQuantiles(
    const v1::PropagateRequest& request) {
  if (request.quantiles().empty()) return std::vector{0.05, 0.5, 0.95};
  if (request.quantiles_size() > kMostQuantiles) {
    return InvalidArgument("there may be at most {} quantiles", kMostQuantiles);
  }
  for (const double share : request.quantiles()) {
    if (!(share >= 0 && share <= 1)) {
      return InvalidArgument("a quantile is {}, but must be from 0 to 1",
                             share);
    }
  }
  return std::vector(request.quantiles().begin(), request.quantiles().end());
}

absl::Status SendStatistics(Ensemble& ensemble, const Schedule& schedule,
                            const StateLayout& layout,
                            const std::vector<double>& shares,
                            const Progress& progress, const TensorSink& sink) {
  const Range all = {0, ensemble.members()};
  const Index count = std::ssize(shares);
  RETURN_IF_ERROR(ensemble.Start(all));
  const Index row_values = std::max(all.size(), count) *
                           std::max(layout.points(), ensemble.values_kept());
  const Blocks blocks(schedule.rows,
                      std::min<Index>(1024, kGroupValues / row_values));
  for (Index b = 0; b < blocks.count(); ++b) {
    const Index rows = blocks[b].size();
    RETURN_IF_ERROR(ensemble.Advance(rows, schedule.every, progress));
    Matrix means(rows, layout.size());
    Matrix spreads(rows, layout.size());
    Matrix quantiles(rows * count, layout.size());
    ParallelFor(rows, [&](Index row) {
      const EnsembleStatistics found =
          DescribeEnsemble(ensemble.States(all, {row, row + 1}), shares);
      means.row(row) = found.mean;
      spreads.row(row) = found.spread;
      quantiles.middleRows(row * count, count) = found.quantiles;
    });
    RETURN_IF_ERROR(sink("mean", WriteStates(means, layout)));
    RETURN_IF_ERROR(sink("spread", WriteStates(spreads, layout)));
    v1::Tensor tensor = WriteStates(quantiles, layout);
    std::vector<Index> shape = {rows, count};
    shape.insert(shape.end(), layout.shape.begin(), layout.shape.end());
    tensor.mutable_shape()->Assign(shape.begin(), shape.end());
    RETURN_IF_ERROR(sink("quantiles", std::move(tensor)));
  }
  return absl::OkStatus();
}

absl::Status SendEnsemble(Ensemble& ensemble, const Schedule& schedule,
                          const StateLayout& layout, double dt,
                          const v1::PropagateRequest& request,
                          const Limits& limits, const TensorSink& sink) {
  // An empty block of times tells whether the caller is still there.
  const Progress progress = Throttled([&](std::string_view, double) {
    return sink("times", TimesOf({}, dt)).ok();
  });
  if (request.output().empty() || request.output() == "states") {
    RETURN_IF_ERROR(SendMembers(ensemble, schedule, layout, progress, sink));
  } else if (request.output() == "statistics") {
    ASSIGN_OR_RETURN(const std::vector<double> shares, ReadQuantiles(request));
    const Index most = limits.ensemble_bytes / 8 / layout.size();
    if (ensemble.members() > most) {
      return InvalidArgument(
          "statistics of states this large take at most {} members, not {} "
          "(--max-ensemble-bytes)",
          most, ensemble.members());
    }
    RETURN_IF_ERROR(
        SendStatistics(ensemble, schedule, layout, shares, progress, sink));
  } else {
    ASSIGN_OR_RETURN(
        const NamedArrays arrays,
        ensemble.OwnOutput(request.output(), request.steps(), schedule.every));
    for (const auto& [name, array] : arrays)
      RETURN_IF_ERROR(sink(name, ToProto(array)));
    return absl::OkStatus();
  }
  const Blocks times(schedule.rows, kMostStepsAtOnce);
  for (Index i = 0; i < times.count(); ++i)
    RETURN_IF_ERROR(sink("times", TimesOf(times[i], dt)));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
    const ServedModel& served, std::optional<Snapshots> data,
    const v1::PropagateRequest& request, const Limits& limits) {
  EnsembleOptions options;
  ASSIGN_OR_RETURN(const Schedule one,
                   ReadSchedule(served, request, 1, limits));
  options.every = one.every;
  ASSIGN_OR_RETURN(options.run, ReadRunOptions(served, request));
  if (request.has_members()) options.members = request.members();
  if (request.has_perturbation()) options.perturbation = request.perturbation();
  if (request.has_output_step()) options.output_step = request.output_step();
  options.interpolation = request.interpolation();
  options.from_each_row =
      data && !request.has_row() && !options.members && !options.perturbation;

  const Index members =
      options.from_each_row ? data->rows() : options.members.value_or(1);
  if (members < 1 || members > limits.members) {
    return InvalidArgument(
        "members is {}, but must be from 1 to {} (--max-members)", members,
        limits.members);
  }
  if (options.from_each_row) {
    if (data->rows() > 1 && served.model->history() > 1) {
      RETURN_IF_ERROR(CheckSameStep(*data, served));
    }
    RETURN_IF_ERROR(data->CheckFinite({0, data->rows()}));
  } else if (data) {
    ASSIGN_OR_RETURN(data, ReadStart(served, *data, request));
  }
  return served.model->StartEnsemble(data, options);
}

}  // namespace

absl::StatusOr<v1::PropagateSummary> RunPropagate(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::PropagateRequest& request, const Limits& limits,
    const TensorSink& sink) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Ensemble> ensemble,
                   StartEnsemble(served, data, request, limits));
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, ensemble->members(), limits));

  v1::PropagateSummary summary;
  summary.set_model(served.name);
  summary.set_members(ensemble->members());
  summary.set_steps(schedule.rows);
  summary.set_dt(served.step() * ensemble->step() *
                 static_cast<double>(schedule.every));
  RETURN_IF_ERROR(SendEnsemble(*ensemble, schedule, served.layout, summary.dt(),
                               request, limits, sink));
  ensemble->Summarize(summary);
  return summary;
}

}  // namespace orrery
