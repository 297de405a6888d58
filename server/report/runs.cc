#include "server/report/runs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/forcing.h"
#include "core/linalg/passes.h"
#include "core/model/run.h"
#include "fmt/format.h"

namespace orrery::report {
namespace {

constexpr Index kMostFieldFrames = 200;
constexpr Index kMostSeriesFrames = 1000;
constexpr Index kMostInputsDrawn = 4;

View ScoreTable(const v1::Evaluation& evaluation, const Clock& clock) {
  View view = {
      .title = "Scores",
      .caption = fmt::format(
          "Errors on {} snapshots, relative to the spread of the training "
          "data. "
          "The horizon is the time until a forecast's error passes 10%.",
          evaluation.snapshots()),
      .table = {{"", "projection", "forecast", "horizon", "diverged",
                 "in the 90% interval", "CRPS"}}};
  view.wide = true;
  for (const auto* scores : {&evaluation.models(), &evaluation.baselines()}) {
    for (const v1::Score& score : *scores) {
      Texts& row = view.table.emplace_back(7);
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
      row[5] = Percent(forecast.coverage());
      row[6] = Percent(forecast.crps());
    }
  }
  return view;
}

void AddBaselines(const v1::Evaluation& evaluation, const Numbers& leads,
                  bool medians, Panel& panel) {
  for (int i = 0; i < evaluation.baselines_size(); ++i) {
    const v1::ForecastScore& score = evaluation.baselines(i).forecast();
    Numbers errors =
        ToNumbers(medians ? score.median_errors() : score.mean_errors());
    errors.resize(leads.size(), NAN);
    panel.traces.push_back({.name = evaluation.baselines(i).model(),
                            .x = leads,
                            .y = std::move(errors),
                            .color = i % 2 == 0 ? kGrey : kInk,
                            .style = i == 0 || i == 3 ? Trace::kDashed
                                     : i < 3          ? Trace::kDotted
                                                      : Trace::kFaint});
  }
}

absl::StatusOr<View> DrawInputs(const Model& model, const Snapshots& data,
                                const std::vector<Index>& rows,
                                const ShownTimes& times) {
  const std::vector<Driver>& known = model.signature().drivers.inputs;
  const Range drawn = {0, std::min(kMostInputsDrawn, std::ssize(known))};
  ASSIGN_OR_RETURN(const Matrix inputs, InputsOf(data).Gather(rows, drawn));
  View view = {
      .title = "Inputs", .caption = "What drives the forecast.", .columns = 2};
  for (Index j = 0; j < drawn.end; ++j) {
    view.panels.push_back({.x = times.axis,
                           .y = {known[j].name},
                           .traces = {{.x = times.values,
                                       .y = ToNumbers(inputs.col(j)),
                                       .color = kInk}}});
  }
  return view;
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
  for (int i = 0; i < evaluation.models_size(); ++i) {
    const v1::Score& score = evaluation.models(i);
    if (!score.has_forecast()) continue;
    panel.traces.push_back({.name = score.model(),
                            .x = leads,
                            .y = ToNumbers(score.forecast().median_errors()),
                            .color = i});
  }
  AddBaselines(evaluation, leads, true, panel);
  return {{"Forecast error",
           fmt::format("The median over {} starts. A model is of use while it "
                       "stays below the baselines.",
                       evaluation.starts()),
           {std::move(panel)}},
          table};
}

void DrawValidation(const Model& model, const Canvas& canvas,
                    Section& section) {
  ErrorCurve curve = model.validation();
  if (curve.leads.empty()) return;
  for (Index& lead : curve.leads) lead *= model.signature().lag;
  const Numbers leads = canvas.clock.TimesOf(curve.leads, 0).values;
  Panel panel = {.x = canvas.clock.AxisFor("lead time"),
                 .y = {"error / spread", true},
                 .traces = {{.name = canvas.metadata.family(),
                             .x = leads,
                             .y = curve.errors,
                             .compared = true}}};
  AddBaselines(canvas.metadata.validation(), leads, false, panel);
  section.views.push_back(
      {.title = "Forecast error in validation",
       .caption = "The mean error of runs on the stretches that the fit held "
                  "out. The settings were chosen on those stretches, so new "
                  "data may do worse.",
       .panels = {std::move(panel)},
       .comparison = "The mean error of runs on the stretches that each fit "
                     "held out."});
}

absl::Status DrawForecast(const Model& model, const Canvas& canvas,
                          const ForecastPlan& plan, Section& section) {
  if (!canvas.data)
    return InvalidArgument("a forecast needs data to start from");
  const Snapshots& data = *canvas.data;
  const Picture& picture = canvas.picture;
  ASSIGN_OR_RETURN(Run run, Run::Start(model, data, std::vector{plan.start},
                                       {.seed = canvas.request.seed()}));

  const Index lag = model.signature().lag;
  const Index steps = std::max<Index>(1, plan.rows / lag);
  RETURN_IF_ERROR(run.Plan(steps));
  const Index most = std::clamp<Index>(
      plan.most_values / std::ssize(picture.cells), 2,
      picture.kind == Picture::kSeries ? kMostSeriesFrames : kMostFieldFrames);
  const Index every = (steps + most - 1) / most;
  ASSIGN_OR_RETURN(const Track track,
                   run.Advance(steps / every, every, canvas.progress));
  const Index taken = run.diverged_at()[0].value_or(steps + 1) - 1;
  const Matrix later = run.model().Decode(
      track.Part({0, 1}, {0, taken / every}), picture.values);
  for (const std::string& warning : run.Report().findings.warnings)
    section.warnings.push_back("in the forecast below, " + warning);

  // The first frame is the start.
  Matrix forecast(later.rows() + 1, later.cols());
  ASSIGN_OR_RETURN(forecast.row(0),
                   PickValues(data, std::vector{plan.start}, picture.values));
  forecast.bottomRows(later.rows()) = later;
  std::vector<Index> rows(forecast.rows());
  for (Index i = 0; i < forecast.rows(); ++i)
    rows[i] = plan.start + i * every * lag;
  const ShownTimes times = canvas.TimesInTruth(rows);
  const Index end = data.ExtentOf(plan.start).end;
  std::erase_if(rows, [&](Index row) { return row >= end; });
  Matrix truth = Matrix::Constant(forecast.rows(), forecast.cols(), NAN);
  ASSIGN_OR_RETURN(truth.topRows(std::ssize(rows)),
                   PickValues(data, rows, picture.values));

  std::vector<Field> fields = {{"forecast", forecast, Field::kState, 1}};
  ASSIGN_OR_RETURN(const Outlook outlook, model.OutlookFrom(data, plan.start));
  const bool fan =
      picture.kind != Picture::kImage && !outlook.calibration().empty();
  if (fan) {
    Matrix& widths = fields[0].half_widths =
        Matrix::Zero(forecast.rows(), forecast.cols());
    const double size = NormalSizeFor(kUsualLevel);
    for (Index i = 1; i < widths.rows(); ++i)
      widths.row(i) = outlook.HalfWidths(i * every, size, picture.values);
  }
  View blank = {
      .title = "Forecast",
      .caption = fmt::format("From snapshot {} of the given data.", plan.start),
      .columns = 2};
  if (fan) blank.caption += " The band is its 90% interval.";
  if (later.rows() < steps / every)
    blank.caption += " It ends early, where the forecast diverged.";
  if (rows.size() > 1)
    fields.insert(fields.begin(), {"truth", truth, Field::kState, kInk});
  section.Add(AnimateFields(canvas, blank, fields, times));
  if (!model.signature().drivers.inputs.empty()) {
    ASSIGN_OR_RETURN(section.views.emplace_back(),
                     DrawInputs(model, data, rows, times));
  }
  if (picture.kind == Picture::kProfile) {
    blank.title = "Forecast in space and time";
    section.Add(DrawFields(canvas, blank, fields, times));
  }
  return absl::OkStatus();
}

}  // namespace orrery::report
