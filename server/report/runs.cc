#include "server/report/runs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/select.h"
#include "core/linalg/passes.h"
#include "fmt/format.h"

namespace orrery::report {
namespace {

constexpr Index kMostFieldFrames = 200;
constexpr Index kMostSeriesFrames = 1000;

View ScoreTable(const v1::Evaluation& evaluation, const Clock& clock) {
  View view = {
      .title = "Scores",
      .caption = fmt::format(
          "Errors on {} snapshots, relative to the spread of the training "
          "data. "
          "The horizon is the time until a forecast's error passes 10%.",
          evaluation.snapshots()),
      .table = {{"", "projection", "forecast", "horizon", "diverged"}}};
  for (const auto* scores : {&evaluation.models(), &evaluation.baselines()}) {
    for (const v1::Score& score : *scores) {
      Texts& row = view.table.emplace_back(5);
      row[0] = score.model();
      if (score.has_projection_error())
        row[1] = Percent(score.projection_error());
      if (!score.has_forecast()) continue;
      const v1::ForecastScore& forecast = score.forecast();
      const bool outlasts =
          forecast.horizon() >= *evaluation.lead_times().rbegin();
      row[2] = Percent(forecast.mean_error());
      row[3] = forecast.horizon() == 0
                   ? "none"
                   : (outlasts ? "over " : "") +
                         clock.Describe(forecast.horizon() * clock.factor);
      row[4] = Percent(forecast.diverged());
    }
  }
  return view;
}

// (frames, V), or fewer rows if it diverges.
absl::StatusOr<Matrix> RunFrames(Forecaster& run, const Canvas& canvas,
                                 Index frames, Index every) {
  const std::vector<Index>& values = canvas.picture.values;
  const bool narrowed = run.Narrow(values);
  Matrix states(frames, std::ssize(values));
  for (Index i = 0; i < frames; ++i) {
    RETURN_IF_ERROR(canvas.progress.Report(
        "forecasting", static_cast<double>(i) / static_cast<double>(frames)));
    ASSIGN_OR_RETURN(const ForecastBlock block, run.Advance(1, every));
    if (block.steps < every || !block.states) return Matrix(states.topRows(i));
    states.row(i) = narrowed ? *block.states : (*block.states)(0, values);
  }
  return states;
}

}  // namespace

std::vector<View> DrawScores(const v1::Evaluation& evaluation,
                             const Clock& clock) {
  View table = ScoreTable(evaluation, clock);
  table.wide = evaluation.lead_times().empty();
  if (table.wide) return {table};
  Numbers leads = ToNumbers(evaluation.lead_times());
  for (double& lead : leads) lead *= clock.factor;
  Panel panel = {.x = clock.AxisFor("lead time"),
                 .y = {"error / spread", true}};
  const auto add = [&](const v1::Score& score, int color, Trace::Style style) {
    if (!score.has_forecast()) return;
    panel.traces.push_back({.name = score.model(),
                            .x = leads,
                            .y = ToNumbers(score.forecast().median_errors()),
                            .color = color,
                            .style = style});
  };
  for (int i = 0; i < evaluation.models_size(); ++i)
    add(evaluation.models(i), i, Trace::kPlain);
  add(evaluation.baselines(0), kGrey, Trace::kDashed);
  add(evaluation.baselines(1), kInk, Trace::kDotted);
  return {{"Forecast error",
           fmt::format("The median over {} starts. A model is of use while it "
                       "stays below both baselines.",
                       evaluation.starts()),
           {std::move(panel)}},
          table};
}

absl::Status DrawForecast(const LoadedModel& model, const Canvas& canvas,
                          const ForecastPlan& plan, Section& section) {
  if (!canvas.data)
    return InvalidArgument("a forecast needs data to start from");
  const Snapshots& data = *canvas.data;
  const Picture& picture = canvas.picture;
  const Snapshots before = RowsEndingAt(data, plan.start, model.history());
  RETURN_IF_ERROR(before.CheckFinite({0, before.rows()}));
  ASSIGN_OR_RETURN(const Matrix history, before.Read({0, before.rows()}));
  RunOptions options = {.seed = canvas.request.seed()};
  if (canvas.request.has_parameter() && model.parametric())
    options.parameter = canvas.request.parameter();
  ASSIGN_OR_RETURN(const auto run, model.StartForecast(history, options));

  const Index steps = std::max<Index>(1, plan.rows / model.lag());
  const Index most = std::clamp<Index>(
      plan.most_values / std::ssize(picture.cells), 2,
      picture.kind == Picture::kSeries ? kMostSeriesFrames : kMostFieldFrames);
  const Index every = (steps + most - 1) / most;
  ASSIGN_OR_RETURN(const Matrix later,
                   RunFrames(*run, canvas, steps / every, every));
  v1::ForecastSummary summary;
  summary.set_dt(canvas.layout.step() * static_cast<double>(model.lag()));
  run->Summarize(summary);
  for (const std::string& warning : summary.warnings())
    section.warnings.push_back("in the forecast below, " + warning);

  // The first frame is the start.
  Matrix forecast(later.rows() + 1, later.cols());
  forecast.row(0) = history(history.rows() - 1, picture.values);
  forecast.bottomRows(later.rows()) = later;
  std::vector<Index> rows(forecast.rows());
  for (Index i = 0; i < forecast.rows(); ++i)
    rows[i] = plan.start + i * every * model.lag();
  const Numbers times = canvas.clock.TimesOf(rows, plan.start);
  const Index end = data.ExtentOf(plan.start).end;
  std::erase_if(rows, [&](Index row) { return row >= end; });
  Matrix truth = Matrix::Constant(forecast.rows(), forecast.cols(), NAN);
  ASSIGN_OR_RETURN(truth.topRows(std::ssize(rows)),
                   PickValues(data, rows, picture.values));

  std::vector<Field> fields = {{"forecast", forecast, Field::kState, 1}};
  View blank = {
      .title = "Forecast",
      .caption = fmt::format("From snapshot {} of the given data.", plan.start),
      .columns = 2};
  if (later.rows() < steps / every)
    blank.caption += " It ends early, where the forecast diverged.";
  if (rows.size() > 1)
    fields.insert(fields.begin(), {"truth", truth, Field::kState, kInk});
  section.Add(AnimateFields(canvas, blank, fields, times));
  if (picture.kind == Picture::kProfile) {
    blank.title = "Forecast in space and time";
    section.Add(DrawFields(canvas, blank, fields, times));
  }
  return absl::OkStatus();
}

}  // namespace orrery::report
