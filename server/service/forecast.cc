#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "proto/convert/convert.h"
#include "server/service/run_request.h"
#include "server/service/states.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

// What a forecast returns of each state.
struct Excerpt {
  StateLayout layout;
  // Which of the N values those are; empty for all of them.
  std::vector<Index> values = {};
};

absl::StatusOr<Excerpt> ChoosePoints(const StateLayout& whole,
                                     const v1::ForecastRequest& request) {
  if (request.points().empty()) return Excerpt{whole};
  if (request.points_size() > whole.points()) {
    return InvalidArgument("{} points are asked for, but a state has only {}",
                           request.points_size(), whole.points());
  }
  Excerpt excerpt;
  excerpt.layout.shape = {request.points_size()};
  excerpt.layout.complex = whole.complex;
  const Index parts = whole.complex ? 2 : 1;
  for (const Index point : request.points()) {
    if (point < 0 || point >= whole.points()) {
      return InvalidArgument(
          "point {} is not among the state's points, 0 to {}", point,
          whole.points() - 1);
    }
    const auto masked = std::ranges::lower_bound(whole.masked, point);
    if (masked != whole.masked.end() && *masked == point) {
      return InvalidArgument("point {} is masked, so it has no forecast",
                             point);
    }
    for (Index part = 0; part < parts; ++part) {
      excerpt.values.push_back(
          (point - (masked - whole.masked.begin())) * parts + part);
    }
  }
  return excerpt;
}

absl::Status SendBlock(ForecastBlock block, const Excerpt& excerpt,
                       bool narrowed, const TensorSink& sink) {
  if (block.states.has_value())
    block.fields["states"] = *std::move(block.states);
  for (auto& [name, values] : block.fields) {
    if (!excerpt.values.empty() && !narrowed)
      values = values(Eigen::all, excerpt.values).eval();
    RETURN_IF_ERROR(sink(name, WriteStates(values, excerpt.layout)));
  }
  for (const auto& [name, array] : block.arrays)
    RETURN_IF_ERROR(sink(name, ToProto(array)));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ForecastSummary> RunForecast(
    const ServedModel& served, const Snapshots& data,
    const v1::ForecastRequest& request, const Limits& limits,
    const TensorSink& sink) {
  const StateLayout layout =
      served.model->OtherLayout(request.output()).value_or(served.layout);
  ASSIGN_OR_RETURN(const Excerpt excerpt, ChoosePoints(layout, request));
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, 1, limits));
  ASSIGN_OR_RETURN(RunOptions options, ReadRunOptions(served, request));
  options.spread = !request.omit_spread();
  ASSIGN_OR_RETURN(const Snapshots start, ReadStart(served, data, request));
  ASSIGN_OR_RETURN(const Matrix history, start.Read({0, start.rows()}));
  ASSIGN_OR_RETURN(const std::unique_ptr<Forecaster> forecaster,
                   served.model->StartForecast(history, options));
  const bool narrowed =
      !excerpt.values.empty() && forecaster->Narrow(excerpt.values);

  v1::ForecastSummary summary;
  summary.set_model(served.name);
  summary.set_dt(served.step());
  if (!CheckSameStep(data, served.layout, served.name).ok()) {
    summary.add_warnings(fmt::format(
        "the data has another dt than {}, and the forecast has the model's",
        served.name));
  }
  const double dt = served.step() * static_cast<double>(schedule.every);
  const Index block_rows =
      schedule.BlockRows(narrowed ? excerpt.layout : layout);
  Index done = 0;
  while (done < schedule.rows && !summary.has_diverged_at_step()) {
    const Index wanted = std::min(block_rows, schedule.rows - done);
    ASSIGN_OR_RETURN(ForecastBlock block,
                     forecaster->Advance(wanted, schedule.every));
    const Range rows = {done, done + block.steps / schedule.every};
    if (rows.size() < wanted)
      summary.set_diverged_at_step(done * schedule.every + block.steps + 1);
    RETURN_IF_ERROR(SendBlock(std::move(block), excerpt, narrowed, sink));
    RETURN_IF_ERROR(sink("times", TimesOf(rows, dt)));
    done = rows.end;
  }
  forecaster->Summarize(summary);
  if (served.climate.CountFar(history.bottomRows(1)) > 0)
    FlagUnfamiliarStart(summary);
  summary.set_steps(done);
  summary.set_dt(dt);
  return summary;
}

}  // namespace orrery
