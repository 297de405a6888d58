#include "server/service/evaluate.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/metrics/error_curve.h"
#include "server/service/states.h"
#include "server/service/trial_runs.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

constexpr Index kUsualStarts = 32;
constexpr Index kMostStarts = 10'000;
constexpr Index kUsualSteps = 1000;
constexpr Index kLeadTimes = 100;
constexpr Index kMostLongRunStates = 200'000;

class Standstill : public Forecaster {
 public:
  explicit Standstill(Vector state) : state_(std::move(state)) {}

  absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
    return ForecastBlock{rows * every, state_.replicate(rows, 1)};
  }

 private:
  Vector state_;
};

// Evenly spread over the rows that have `history` - 1 before them and `steps`
// after them in their trajectory.
std::vector<Index> SpreadStarts(const Snapshots& data, Index history,
                                Index steps, Index most) {
  std::vector<Index> possible;
  for (const Range extent : data.extents()) {
    for (Index row = extent.begin + history - 1; row + steps < extent.end;
         ++row) {
      possible.push_back(row);
    }
  }
  std::vector<Index> starts(std::min(most, std::ssize(possible)));
  for (Index i = 0; i < std::ssize(starts); ++i) {
    starts[i] = possible[i * (std::ssize(possible) - 1) /
                         std::max<Index>(1, std::ssize(starts) - 1)];
  }
  return starts;
}

absl::StatusOr<TrialPlan> PlanTrials(const std::vector<Subject>& subjects,
                                     const v1::EvaluateRequest& request) {
  const Snapshots& data = subjects[0].data;
  const Range longest = data.Longest();
  TrialPlan plan;
  Index history = 1;
  for (const Subject& subject : subjects) {
    history = std::max(history, subject.served->model->history());
    plan.stride = std::min(longest.size(),
                           std::lcm(plan.stride, subject.served->model->lag()));
  }
  // A family that can use a long history must also make do with a short one.
  history = std::min(history, (longest.size() + 1) / 2);
  const Index room = longest.size() - history;
  if (room < plan.stride) {
    return InvalidArgument(
        "the longest trajectory has {} rows, too few to compare a step of "
        "every model with",
        longest.size());
  }
  const Index steps =
      request.has_steps()
          ? request.steps()
          : std::max(plan.stride, std::min(kUsualSteps, room / 2));
  if (steps < plan.stride || steps > room) {
    return InvalidArgument(
        "steps is {}, but must be from {} to {} for a longest trajectory of {} "
        "rows",
        steps, plan.stride, room, longest.size());
  }
  const Index starts = request.has_starts() ? request.starts() : kUsualStarts;
  if (starts < 1 || starts > kMostStarts) {
    return InvalidArgument("starts is {}, but must be from 1 to {}", starts,
                           kMostStarts);
  }
  plan.leads = SpreadLeads(steps / plan.stride, kLeadTimes);
  for (Index& lead : plan.leads) lead *= plan.stride;
  plan.starts = SpreadStarts(data, history, plan.leads.back(), starts);
  const Index first = longest.begin + history - 1;
  plan.long_run = {first, first + 1 +
                              std::min(room / plan.stride, kMostLongRunStates) *
                                  plan.stride};
  return plan;
}

absl::Status ScoreProjection(const Subject& subject, double spread,
                             const Progress& progress, v1::Score& score,
                             v1::Evaluation& evaluation) {
  v1::ProjectRequest request;
  request.set_omit_coordinates(true);
  double done = 0;
  const auto report = [&](const std::string&, const v1::Tensor& residuals) {
    done += static_cast<double>(residuals.shape(0));
    return progress.Report("projecting",
                           done / static_cast<double>(subject.data.rows()));
  };
  ASSIGN_OR_RETURN(const v1::ProjectSummary summary,
                   RunProject(*subject.served, subject.data, request, report));
  // A few unfamiliar states are usual in any new data.
  if (10 * summary.unfamiliar_states() > subject.data.rows()) {
    evaluation.add_warnings(fmt::format(
        "{} of the {} states are unlike those that {} was fitted to",
        summary.unfamiliar_states(), subject.data.rows(),
        subject.served->name));
  }
  score.set_projection_error(std::sqrt(summary.mean_squared_error()) / spread);
  score.set_mean_squared_error(summary.mean_squared_error());
  score.set_mean_relative_error(summary.mean_relative_error());
  ASSIGN_OR_RETURN(const auto measures,
                   subject.served->model->Measure(subject.data, progress));
  for (const auto& [name, value] : measures) {
    v1::Measure& measure = *score.add_measures();
    measure.set_name(name);
    measure.set_value(value);
  }
  return absl::OkStatus();
}

// A name such as data[2] is only a place in a caller's list.
bool SameSource(const Trajectory& given, const v1::Trajectory& trained) {
  using std::filesystem::path;
  return !given.name.empty() && !given.name.ends_with(']') &&
         path(given.name).lexically_normal() ==
             path(trained.source()).lexically_normal();
}

// Goes by the names of the files or data sets, and the spans of their rows.
void WarnOfTrainingRows(const Subject& subject, v1::Evaluation& evaluation) {
  Index shared = 0;
  for (const Trajectory& scored : subject.data.trajectories()) {
    const auto rows_before = [&](double row) {
      const double count = (row - static_cast<double>(scored.first_row)) /
                           static_cast<double>(scored.row_step);
      return static_cast<Index>(std::clamp(
          std::ceil(count), 0.0, static_cast<double>(scored.source->rows())));
    };
    for (const v1::Trajectory& trained : subject.served->training) {
      if (!SameSource(scored, trained)) continue;
      const auto first = static_cast<double>(trained.first_row());
      const double step =
          std::max(1.0, static_cast<double>(trained.row_step()));
      shared += rows_before(
                    first +
                    step * (static_cast<double>(trained.snapshots()) - 1) + 1) -
                rows_before(first);
    }
  }
  // A few shared rows are the history of the first start.
  const double share =
      static_cast<double>(shared) / static_cast<double>(subject.data.rows());
  if (share < 0.1) return;
  evaluation.add_warnings(
      fmt::format("{} was fitted to {:.0f}% of these rows, which flatters it: "
                  "score it on others, with --rows",
                  subject.served->name, 100 * std::min(share, 1.0)));
}

absl::Status CheckSameState(const std::vector<Subject>& subjects) {
  const auto names = [](const Subject& subject) {
    const std::vector<std::string>& listed = subject.served->layout.names;
    std::set<std::string> lower;
    for (const std::string& name : listed)
      lower.insert(absl::AsciiStrToLower(name));
    return lower;
  };
  const Subject& first = subjects[0];
  for (const Subject& other : subjects) {
    if (other.data.cols() == first.data.cols() &&
        (names(other) == names(first) || names(other).empty() ||
         names(first).empty())) {
      continue;
    }
    return InvalidArgument(
        "{} and {} are models of different states, so their errors cannot be "
        "compared: "
        "evaluate each alone",
        first.served->name, other.served->name);
  }
  return absl::OkStatus();
}

absl::Status ScoreRuns(const Entrant& entrant, const TrialPlan& plan,
                       const Progress& progress, v1::Score& score) {
  ASSIGN_OR_RETURN(*score.mutable_forecast(),
                   ScoreForecasts(entrant, plan, progress));
  ASSIGN_OR_RETURN(*score.mutable_long_run(),
                   ScoreLongRun(entrant, plan, progress));
  return absl::OkStatus();
}

Entrant EntrantOf(const Subject& subject, const v1::EvaluateRequest& asked) {
  const LoadedModel& model = *subject.served->model;
  RunOptions options = {.seed = asked.seed()};
  if (asked.has_parameter() && model.parametric())
    options.parameter = asked.parameter();
  Entrant entrant = {subject.data, model.history(), model.lag(),
                     [&model, options](ConstMatrixRef history) {
                       return model.StartForecast(history, options);
                     },
                     [&model, options](ConstMatrixRef history) {
                       return model.StartLongRun(history, options);
                     }};
  if (model.labels().empty()) return entrant;
  entrant.clusters =
      [&model](const Snapshots& states) -> absl::StatusOr<std::vector<Index>> {
    const Range all = {0, states.rows()};
    ASSIGN_OR_RETURN(const Matrix values, states.Read(all));
    ASSIGN_OR_RETURN(ProjectedBlock block, model.Project(values, states, all));
    return std::get<std::vector<Index>>(block.arrays.at("cluster").values);
  };
  return entrant;
}

// What holds for every run at the parameter, such as that it extrapolates.
absl::Status AddParameterWarnings(const Subject& subject,
                                  const Entrant& entrant,
                                  v1::Evaluation& evaluation) {
  ASSIGN_OR_RETURN(const Matrix start, subject.data.Read({0, 1}));
  ASSIGN_OR_RETURN(const auto run, entrant.long_run(start));
  v1::ForecastSummary summary;
  run->Summarize(summary);
  for (const std::string& warning : summary.warnings())
    evaluation.add_warnings(subject.served->name + ": " + warning);
  return absl::OkStatus();
}

absl::Status ScoreBaselines(const Subject& subject, const TrialPlan& plan,
                            const Progress& progress,
                            v1::Evaluation& evaluation) {
  const Vector mean = subject.served->climate.mean;
  const std::pair<const char*, Entrant::Starter> baselines[] = {
      {"nothing changes",
       [](ConstMatrixRef start) {
         return std::make_unique<Standstill>(start);
       }},
      {"always the mean",
       [&](ConstMatrixRef) { return std::make_unique<Standstill>(mean); }}};
  for (const auto& [name, start] : baselines) {
    v1::Score& score = *evaluation.add_baselines();
    score.set_model(name);
    RETURN_IF_ERROR(
        ScoreRuns({subject.data, 1, 1, start, start}, plan, progress, score));
  }
  return absl::OkStatus();
}

}  // namespace

const StateLayout& ClockOf(const std::vector<Subject>& subjects) {
  const StateLayout& given = subjects[0].data.layout();
  for (const Subject& subject : subjects) {
    if (!given.dt && subject.served->layout.dt) return subject.served->layout;
  }
  return given;
}

absl::StatusOr<v1::Evaluation> RunEvaluate(const std::vector<Subject>& given,
                                           const v1::EvaluateRequest& request,
                                           const Progress& progress) {
  if (request.has_parameter() &&
      std::ranges::none_of(given, [](const Subject& subject) {
        return subject.served->model->parametric();
      })) {
    return InvalidArgument(
        "parameter (--parameter) is {}, but none of the models has one",
        request.parameter());
  }
  RETURN_IF_ERROR(CheckSameState(given));
  // Data that does not know its dt has the models', which must then agree.
  std::vector<Subject> subjects;
  const std::optional<double> dt = ClockOf(given).dt;
  bool any_dynamics = false;
  for (const Subject& subject : given) {
    const ServedModel& served = *subject.served;
    StateLayout layout = subject.data.layout();
    layout.dt = dt;
    ASSIGN_OR_RETURN(Snapshots data,
                     Snapshots::Create(layout, subject.data.trajectories()));
    if (served.model->history() > 0) {
      any_dynamics = true;
      RETURN_IF_ERROR(CheckSameStep(subject.data, served));
      RETURN_IF_ERROR(CheckSameStep(data, served.layout, served.name));
    }
    subjects.push_back({subject.served, std::move(data)});
  }
  v1::Evaluation evaluation;
  evaluation.set_snapshots(subjects[0].data.rows());
  TrialPlan plan;
  if (any_dynamics) {
    ASSIGN_OR_RETURN(plan, PlanTrials(subjects, request));
    evaluation.set_starts(std::ssize(plan.starts));
    for (const Index lead : plan.leads)
      evaluation.add_lead_times(static_cast<double>(lead) * dt.value_or(1));
    evaluation.set_long_run_time(static_cast<double>(plan.long_run.size() - 1) *
                                 dt.value_or(1));
  }
  // The strictest scale, so that the order of the models changes nothing.
  const Subject& strictest = *std::ranges::min_element(
      subjects, {},
      [](const Subject& subject) { return subject.served->climate.spread; });
  plan.spread = strictest.served->climate.spread;

  for (const Subject& subject : subjects) {
    v1::Score& score = *evaluation.add_models();
    score.set_model(subject.served->name);
    score.set_family(subject.served->family);
    RETURN_IF_ERROR(
        ScoreProjection(subject, plan.spread, progress, score, evaluation));
    WarnOfTrainingRows(subject, evaluation);
    if (subject.served->model->history() == 0) continue;
    const Entrant entrant = EntrantOf(subject, request);
    RETURN_IF_ERROR(ScoreRuns(entrant, plan, progress, score));
    if (subject.served->model->parametric())
      RETURN_IF_ERROR(AddParameterWarnings(subject, entrant, evaluation));
  }
  if (any_dynamics)
    RETURN_IF_ERROR(ScoreBaselines(strictest, plan, progress, evaluation));
  return evaluation;
}

}  // namespace orrery
