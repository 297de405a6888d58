
#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/check_range.h"
#include "core/data/select.h"
#include "core/formats/conform.h"
#include "proto/wire/stream.h"
#include "server/report/runs.h"
#include "server/report/sensors.h"
#include "server/service/states.h"
#include "server/service/verbs.h"
#include "server/web/page.h"

namespace orrery {
namespace {

// For the frames of a field: in a whole report, and when they are all of it.
// More than a few models share the values of that many.
constexpr Index kModelsWithAllFrames = 4;
constexpr Index kValuesInAReport = 250'000;
constexpr Index kValuesInAnAnimation = 1'000'000;
constexpr Index kUsualAnimationRows = 100;
constexpr Index kUsualEstimateSteps = 1000;
constexpr Index kMostReadingsDrawn = 4'000'000;
constexpr Index kDriversListed = 8;
constexpr int64_t kLongestAnimation = 1'000'000;

report::Section Introduce(const ReportedModel& model) {
  const StateLayout& layout = model.served->layout;
  const v1::TrainingData& data = model.metadata.data();
  report::Section section = {
      .title = model.served->name,
      .subtitle = model.served->family.name,
      .facts = {{"snapshots", std::to_string(data.snapshots())},
                {"state", layout.shape.empty()
                              ? "1"
                              : absl::StrJoin(layout.shape, " × ")}},
      .notes = {model.metadata.choices().begin(),
                model.metadata.choices().end()},
      .warnings = {model.metadata.warnings().begin(),
                   model.metadata.warnings().end()}};
  if (!data.trajectories().empty() && !data.trajectories(0).source().empty()) {
    // A report is passed on, and need not tell where its files lay.
    const std::string& source = data.trajectories(0).source();
    section.subtitle += " of " + source.substr(source.rfind('/') + 1);
    if (data.trajectories_size() > 1)
      section.subtitle +=
          fmt::format(", {} trajectories in all", data.trajectories_size());
  }
  if (layout.dt) {
    section.facts.emplace_back(
        "dt", fmt::format("{:.4g} {}", *layout.dt, layout.time_unit));
  }
  const Drivers& drivers = model.served->signature().drivers;
  for (const auto& [kind, known] : {std::pair("input", &drivers.inputs),
                                    {"parameter", &drivers.parameters}}) {
    for (const Driver& one : *known | std::views::take(kDriversListed)) {
      section.facts.emplace_back(
          one.name == kind ? one.name : fmt::format("{} {}", kind, one.name),
          fmt::format("{:.4g} to {:.4g}", one.low, one.high));
    }
  }
  if (!model.metadata.scale().empty())
    section.facts.emplace_back("scale", model.metadata.scale());
  return section;
}

absl::StatusOr<report::ForecastPlan> PlanAnimation(
    const ServedModel& served, const Snapshots& data,
    const v1::ReportRequest& request) {
  RETURN_IF_ERROR(CheckSameStep(data, served));
  const Index lag = served.signature().lag;
  const Index most =
      (request.has_forecast_row() ? kValuesInAnAnimation : kValuesInAReport) *
      kModelsWithAllFrames /
      std::max<Index>(kModelsWithAllFrames, request.models_size());
  if (request.has_forecast_row()) {
    ASSIGN_OR_RETURN(const Index start, FindRow(data, request.forecast_row()));
    Index usual = kUsualAnimationRows * lag;
    if (!served.signature().drivers.inputs.empty())
      usual = std::min(10 * usual, data.ExtentOf(start).end - 1 - start);
    return report::ForecastPlan{
        start, request.has_steps() ? request.steps() : usual, most};
  }
  const Range longest = data.Longest();
  const Index start =
      longest.begin +
      std::min(served.signature().history, (longest.size() + 1) / 2) - 1;
  const Index usual = std::min(longest.end - 1 - start, 500 * lag);
  return report::ForecastPlan{
      start, request.has_steps() ? request.steps() : usual, most};
}

bool ShowsSensors(const v1::ReportRequest& request) {
  return request.has_sensors() || !request.points().empty();
}

absl::Status DrawSensors(const ServedModel& served, const Snapshots& data,
                         const report::Canvas& canvas,
                         report::Section& section) {
  const v1::ReportRequest& request = canvas.request;
  RETURN_IF_ERROR(CheckSameStep(data, served));
  ASSIGN_OR_RETURN(const estimate::Space* space, served.SpaceForSensors());
  report::SensorTrial trial = {
      .values = {},
      .options = {.count = request.sensors(),
                  .every = request.has_every() ? request.every() : 1,
                  .seed = request.seed(),
                  .parts = served.layout.complex ? 2 : 1},
      .rows = data.Longest(),
      .most_values = kValuesInAReport / request.models_size()};
  if (request.has_noise()) trial.options.noise = request.noise();
  RETURN_IF_ERROR(estimate::CheckReadings(trial.options));
  RETURN_IF_ERROR(CheckRange<Index>("the number of points",
                                    request.points_size(), 0,
                                    estimate::kMostSensorsPlaced));
  ASSIGN_OR_RETURN(trial.values, ValuesAt(served.layout, request.points()));
  if (request.has_sensors()) {
    trial.options.among = std::exchange(trial.values, {});
    ASSIGN_OR_RETURN(
        const estimate::Placed placed,
        estimate::PlaceSensors(*space, trial.options, canvas.progress));
    for (const Index value : placed.values) {
      for (Index part = 0; part < trial.options.parts; ++part)
        trial.values.push_back(value + part);
    }
  }
  const Index most = request.has_steps()
                         ? request.steps()
                         : kUsualEstimateSteps * served.signature().lag;
  trial.rows.end = std::min(trial.rows.end, trial.rows.begin + most);
  RETURN_IF_ERROR(CheckRange<Index>(
      "steps times sensors", trial.rows.size() * std::ssize(trial.values), 1,
      kMostReadingsDrawn));
  return report::DrawEstimate(*space, canvas, trial, section);
}

absl::StatusOr<report::Section> DrawModel(const ReportedModel& reported,
                                          const v1::ReportRequest& request,
                                          const Progress& progress) {
  const ServedModel& served = *reported.served;
  const report::Picture picture(served.layout);
  const Transform& transform = served.model.transform();
  if (reported.data) RETURN_IF_ERROR(transform.CheckDates(*reported.data));
  const StateLayout inner = transform.Apply(served.layout);
  ASSIGN_OR_RETURN(const report::Sample sample,
                   report::FromArrays(served.sample, inner));
  const report::Canvas canvas = {reported.metadata,
                                 request,
                                 served.layout,
                                 picture,
                                 sample,
                                 served.sample,
                                 progress,
                                 report::Clock(served.layout),
                                 reported.data};
  report::Section section = {served.name};
  if (reported.data && ShowsSensors(request)) {
    RETURN_IF_ERROR(DrawSensors(served, *reported.data, canvas, section));
    return section;
  }
  const bool moves = served.signature().history > 0;
  if (!request.has_forecast_row()) {
    section = Introduce(reported);
    // A family draws in its own units.
    const report::Picture parts(inner);
    report::Canvas own = {
        reported.metadata, request,  inner,       parts, sample,
        served.sample,     progress, canvas.clock};
    if (canvas.data) own.data = transform.Apply(*canvas.data);
    if (transform.scale().size() > 0)
      own.scale = transform.scale()(parts.values);
    if (transform.seasons() != nullptr)
      section.notes.emplace_back(
          "The family's own views show anomalies: the states less their "
          "seasons.");
    RETURN_IF_ERROR(
        served.family.family->Draw(served.model.rom(), own, section));
    report::DrawValidation(served.model, canvas, section);
  } else if (!moves) {
    return InvalidArgument("{} has no dynamics, so it cannot forecast",
                           served.name);
  }
  if (reported.data && moves) {
    ASSIGN_OR_RETURN(const report::ForecastPlan plan,
                     PlanAnimation(served, *reported.data, request));
    RETURN_IF_ERROR(report::DrawForecast(served.model, canvas, plan, section));
  }
  return section;
}

absl::StatusOr<report::Section> DrawEvaluation(
    const std::vector<ReportedModel>& models, const v1::ReportRequest& asked,
    const Progress& progress) {
  std::vector<Subject> subjects;
  for (const ReportedModel& model : models) {
    if (model.data) subjects.push_back({model.served, *model.data});
  }
  v1::EvaluateRequest request;
  request.set_seed(asked.seed());
  if (asked.has_steps()) request.set_steps(asked.steps());
  ASSIGN_OR_RETURN(const v1::Evaluation evaluation,
                   RunEvaluate(subjects, request, progress));
  return report::Section{
      .title = "On the given data",
      .warnings = {evaluation.warnings().begin(), evaluation.warnings().end()},
      .views =
          report::DrawScores(evaluation, report::Clock(ClockOf(subjects)))};
}

absl::StatusOr<report::Report> DrawReport(
    const std::vector<ReportedModel>& models, const Families& families,
    const v1::ReportRequest& request, const Progress& progress) {
  const bool whole = !request.has_forecast_row() && !ShowsSensors(request);
  const bool with_data = !models.empty() && models[0].data.has_value();
  if (!whole && !with_data)
    return InvalidArgument(
        "{}", ShowsSensors(request) ? "`sensors` and `points` need data to read"
                                    : "forecast_row needs data to start from");
  report::Report drawn;
  report::Texts titles;
  if (request.has_sweep()) {
    ASSIGN_OR_RETURN(const NamedFamily family,
                     FindFamily(families, request.sweep(), "family"));
    const auto& warnings = request.sweep().warnings();
    drawn.sections.push_back({.title = "Sweep",
                              .subtitle = family.name,
                              .warnings = {warnings.begin(), warnings.end()}});
    family.family->DrawSweep(request.sweep(), drawn.sections.back());
    titles.push_back(family.name + " sweep");
  }
  // First, as it finds any value that is not finite.
  if (whole && with_data) {
    ASSIGN_OR_RETURN(drawn.sections.emplace_back(),
                     DrawEvaluation(models, request, progress));
  }
  std::vector<report::Section> own;
  for (const ReportedModel& model : models) {
    RETURN_IF_ERROR(progress.Report(
        "drawing",
        static_cast<double>(own.size()) / static_cast<double>(models.size())));
    ASSIGN_OR_RETURN(own.emplace_back(), DrawModel(model, request, progress));
    titles.push_back(model.served->name);
  }
  if (whole && own.size() > 1) drawn.sections.push_back(report::Compare(own));
  // One model speaks for itself before it is scored.
  drawn.sections.insert(
      own.size() == 1 ? drawn.sections.begin() : drawn.sections.end(),
      std::make_move_iterator(own.begin()), std::make_move_iterator(own.end()));
  drawn.title = absl::StrJoin(titles, ", ");
  return drawn;
}

}  // namespace

absl::Status SendReport(const std::vector<ReportedModel>& models,
                        const Families& families,
                        const v1::ReportRequest& request,
                        const Progress& progress,
                        const Sink<v1::ReportResponse>& sink) {
  const std::string& format = request.format();
  if (!format.empty() && format != "html" && format != "json")
    return InvalidArgument("format is '{:.40}', but must be html or json",
                           format);
  if (request.has_steps()) {
    RETURN_IF_ERROR(
        CheckRange<int64_t>("steps", request.steps(), 1, kLongestAnimation));
  }
  const auto drawn = DrawReport(models, families, request, progress);
  if (!models.empty() && models[0].data)
    RETURN_IF_ERROR(models[0].data->CheckUnchanged());
  RETURN_IF_ERROR(drawn.status());
  std::string file = report::ToJsonText(*drawn);
  if (format != "json") file = web::ReportPage(file);
  return DataTo(sink)(file);
}

}  // namespace orrery
