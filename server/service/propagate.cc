// Propagate: between its messages and core's ensembles.

#include <algorithm>
#include <utility>

#include "core/linalg/parallel.h"
#include "server/families/messages.h"
#include "server/service/runs.h"

namespace orrery {
namespace {

constexpr Index kMostQuantiles = 101;

absl::StatusOr<std::vector<double>> ReadQuantiles(
    const v1::PropagateRequest& request) {
  if (request.quantiles().empty())
    return std::vector(kUsualQuantiles.begin(), kUsualQuantiles.end());
  if (request.quantiles_size() > kMostQuantiles) {
    return InvalidArgument("there may be at most {} quantiles", kMostQuantiles);
  }
  for (const double share : request.quantiles()) {
    if (share >= 0 && share <= 1) continue;
    return InvalidArgument("a quantile is {}, but must be from 0 to 1", share);
  }
  return std::vector(request.quantiles().begin(), request.quantiles().end());
}

absl::Status SendEnsemble(Ensemble& ensemble, Schedule schedule,
                          const StateLayout& layout, const RunTimes& times,
                          const v1::PropagateRequest& request,
                          const Limits& limits, const TensorSink& sink) {
  Run& run = ensemble.run;
  const Progress progress = WhileCallerStays(sink);
  if (request.output().empty() || request.output() == "states") {
    RETURN_IF_ERROR(
        StreamMembers(ensemble, schedule, BlockRows(layout), progress,
                      [&](const Matrix& states) {
                        return SendStates({{"states", states}}, layout, sink);
                      }));
  } else if (request.output() == "statistics") {
    ASSIGN_OR_RETURN(const std::vector<double> shares, ReadQuantiles(request));
    const Index most = limits.ensemble_bytes / 8 / layout.size();
    if (run.starts().size() > most) {
      return InvalidArgument(
          "statistics of states this large take at most {} members, not {} "
          "(--max-ensemble-bytes)",
          most, run.starts().size());
    }
    const auto send = [&](const Matrix& means, const Matrix& spreads,
                          const Matrix& quantiles) {
      RETURN_IF_ERROR(sink("mean", WriteStates(means, layout)));
      RETURN_IF_ERROR(sink("spread", WriteStates(spreads, layout)));
      v1::Tensor tensor = WriteStates(quantiles, layout);
      std::vector<Index> shape = {means.rows(), std::ssize(shares)};
      shape.insert(shape.end(), layout.shape.begin(), layout.shape.end());
      CopyValues(shape, tensor.mutable_shape());
      return sink("quantiles", std::move(tensor));
    };
    RETURN_IF_ERROR(StreamStatistics(ensemble, schedule, shares,
                                     layout.points(), progress, send));
  } else {
    ASSIGN_OR_RETURN(NamedArrays arrays,
                     run.Tabulate(request.output(), request.steps(),
                                  schedule.every, progress));
    // Visits have times of their own.
    if (request.output() != "probabilities") return SendArrays(arrays, sink);
    arrays.erase("times");
    RETURN_IF_ERROR(SendArrays(arrays, sink));
  }
  const Blocks blocks(schedule.rows, kMostStepsAtOnce);
  for (Index i = 0; i < blocks.count(); ++i)
    RETURN_IF_ERROR(times.Send(blocks[i], sink));
  return absl::OkStatus();
}

// `data` becomes the history that all members share, if there is one.
absl::StatusOr<Ensemble> StartRequestedEnsemble(
    const ServedModel& served, std::optional<Snapshots>& data,
    const v1::PropagateRequest& request, std::vector<Trajectory> future_inputs,
    const Limits& limits) {
  RETURN_IF_ERROR(ReadSchedule(served, request, 1, limits).status());
  EnsembleOptions options;
  ASSIGN_OR_RETURN(options.run,
                   ReadRunOptions(served, request, std::move(future_inputs)));
  if (request.has_output_step())
    options.run.output_step = request.output_step();
  options.run.interpolation = request.interpolation();
  options.members =
      MembersOf(served, request, std::ssize(options.run.future_inputs));
  if (request.has_perturbation()) options.perturbation = request.perturbation();
  if (request.each_row() &&
      (!data || request.has_row() || request.has_members() ||
       request.has_perturbation()))
    return InvalidArgument(
        "`each_row` needs data, and takes no `row`, `members` or "
        "`perturbation`");
  if (data && request.output() == "statistics" && !request.each_row() &&
      LeavesStartOpen(served, *data, request)) {
    return InvalidArgument(
        "statistics of {} rows may be of futures from one of them, or of a run "
        "from each. Pass "
        "`members` or `row` for the first, or `each_row` for the second",
        data->rows());
  }
  options.from_each_row = data && FromEachRow(served, *data, request);

  const Index members =
      options.from_each_row ? data->rows() : options.members.value_or(1);
  if (members < 1 || members > limits.members) {
    return InvalidArgument(
        "members is {}, but must be from 1 to {} (--max-members)", members,
        limits.members);
  }
  if (options.from_each_row) {
    const Signature& signature = served.signature();
    const bool forced = !signature.drivers.inputs.empty();
    if (data->rows() > 1 && (signature.history > 1 || forced))
      RETURN_IF_ERROR(CheckSameStep(*data, served));
    RETURN_IF_ERROR(data->CheckFinite({0, data->rows()}));
    if (data->rows() > signature.window || forced)
      return StartEnsemble(served.model, std::exchange(data, {}), options);
  } else if (data) {
    ASSIGN_OR_RETURN(data, ReadStart(served, *data, request, options.run));
  }
  return StartEnsemble(served.model, data, options);
}

}  // namespace

absl::StatusOr<v1::PropagateSummary> RunPropagate(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::PropagateRequest& request, std::vector<Trajectory> future_inputs,
    const Limits& limits, const TensorSink& sink) {
  std::optional<Snapshots> history = data;
  ASSIGN_OR_RETURN(Ensemble ensemble,
                   StartRequestedEnsemble(served, history, request,
                                          std::move(future_inputs), limits));
  Run& run = ensemble.run;
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, run.starts().size(), limits));
  RETURN_IF_ERROR(run.Plan(schedule.rows * schedule.every));
  v1::PropagateSummary summary;
  summary.set_members(run.starts().size());
  summary.set_steps(schedule.rows);
  CopyValues(served.layout.names, summary.mutable_columns());
  const RunTimes times =
      TimesOfRun(served, run.model().rom().step(), schedule.every, history);
  summary.set_dt(times.dt);
  if (times.clock) *summary.mutable_clock() = ToProto(*times.clock);
  RETURN_IF_ERROR(SendEnsemble(ensemble, schedule, served.layout, times,
                               request, limits, sink));
  const RunReport report = run.Report();
  SummarizeRun(served, report, summary);
  summary.set_diverged_members(report.diverged);
  return summary;
}

}  // namespace orrery
