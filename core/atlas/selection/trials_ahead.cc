#include "core/atlas/selection/trials_ahead.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cereal/cereal.hpp"
#include "cereal/types/complex.hpp"
#include "cereal/types/map.hpp"
#include "cereal/types/string.hpp"
#include "cereal/types/utility.hpp"
#include "cereal/types/variant.hpp"
#include "core/atlas/dynamics/kinds.h"
#include "core/linalg/errand.h"

namespace orrery {

// NOLINTNEXTLINE(readability-identifier-naming): cereal looks for this name.
void serialize(auto& archive, Array& array) {
  archive(array.shape, array.values);
}

namespace atlas {
namespace {

// A plan without its pointers.
struct Order {
  TrialPlan plan;
  size_t kind;  // In DynamicsKinds.

  void serialize(auto& archive) {
    Setting& setting = plan.setting;
    archive(static_cast<Candidate&>(setting), setting.clusters, setting.rank,
            setting.band, plan.from, kind);
    setting.learner = DynamicsKinds()[kind].learner;
    setting.name = {};
  }
};

// The same for a verdict. Of its setting, only what the trial chose is sent.
struct Answer {
  Verdict verdict;
  NamedArrays dynamics;

  void serialize(auto& archive) {
    auto& [setting, errors, objective, grows, charts, solved, guard] =
        verdict.best ? *verdict.best : verdict.best.emplace();
    archive(setting.linear_penalty, setting.quadratic_penalty, setting.guard,
            errors.error, errors.score, errors.horizon, errors.diverged,
            errors.curve.leads, errors.curve.errors, objective, grows, guard,
            verdict.solves, verdict.steps, dynamics);
  }
};

struct Trials {
  using Result = std::vector<Answer>;

  Matrix rows;  // (M, R)
  std::vector<Range> extents;
  ValidationSet::Terms terms;
  Options options;
  Geometry charts;
  std::vector<Order> orders;
  double to_beat;

  Index parts() const { return std::ssize(orders); }
  // A trial that fails may never be asked for, so the search finds that out.
  absl::StatusOr<Result> Do(Index part, const Progress& progress) const {
    return Try(orders[part].plan, progress).value_or(Result());
  }
  void serialize(auto& archive) {
    auto& [plan, envelope, precision, unseen] = terms;
    archive(rows, extents, plan.training, plan.stretches, envelope.mean,
            envelope.spread, envelope.largest_distance, precision, unseen,
            options.delays, options.linear_penalty, options.quadratic_penalty,
            charts.centroids, charts.bases, orders, to_beat);
  }

  absl::StatusOr<Result> Try(const TrialPlan& plan,
                             const Progress& progress) const {
    std::vector<Trajectory> trajectories;
    trajectories.reserve(extents.size());
    for (const Range extent : extents) {
      trajectories.push_back(
          {MakeSource(rows.middleRows(extent.begin, extent.size()))});
    }
    StateLayout layout;
    layout.shape = {rows.cols()};
    ASSIGN_OR_RETURN(const Snapshots data,
                     Snapshots::Create(layout, std::move(trajectories)));
    ASSIGN_OR_RETURN(const ValidationSet validation,
                     ValidationSet::Create(data, terms, options));
    ASSIGN_OR_RETURN(
        const CentroidDistances distances,
        CentroidDistances::Measure(data, charts.centroids, progress));
    const Model model = validation.ModelAt(charts, plan.setting.rank);
    ASSIGN_OR_RETURN(const PreparedFit fit,
                     PreparedFit::ForTrial(validation, distances, model,
                                           plan.setting, progress));
    ASSIGN_OR_RETURN(const Validator validator,
                     validation.validator().Within(model.geometry));
    PenaltySearch search(validation, validator, options, model, fit, plan,
                         progress);
    Result answers;
    for (double bar = -HUGE_VAL;;) {
      ASSIGN_OR_RETURN(Verdict verdict, search.Run(bar));
      if (!verdict.best) break;
      Answer& answer = answers.emplace_back(Answer{std::move(verdict), {}});
      const ScoredSetting& best = *answer.verdict.best;
      if (best.dynamics != nullptr)
        answer.dynamics = SaveDynamics(*best.dynamics, model.geometry);
      if (best.dynamics != nullptr || best.objective >= to_beat) break;
      bar = std::nextafter(best.objective, HUGE_VAL);
    }
    return answers;
  }
};

// What the search would hold, had it tried that itself.
absl::StatusOr<Verdict> Adopt(Answer answer, Setting setting,
                              const Geometry& charts) {
  ScoredSetting& best = answer.verdict.best.value();
  setting.linear_penalty = best.setting.linear_penalty;
  setting.quadratic_penalty = best.setting.quadratic_penalty;
  setting.guard = best.setting.guard;
  best.setting = setting;
  if (!answer.dynamics.empty()) {
    best.charts = charts.Truncated(setting.rank);
    ASSIGN_OR_RETURN(best.dynamics, LoadDynamics(answer.dynamics, best.charts));
  }
  return std::move(answer.verdict);
}

}  // namespace

const Errand kTrialsErrand = DoShare<Trials>;

absl::Status TrialsAhead::Run(Team& team, const Geometry& charts,
                              const std::vector<TrialPlan>& plans,
                              double to_beat, const Progress& progress) {
  const Snapshots& data = validation_.data();
  Trials job = {{}, data.extents(), validation_.terms(), options_, charts,
                {}, to_beat};
  std::vector<TrialPlan> fresh;
  for (const TrialPlan& plan : plans) {
    if (job.parts() == team.size()) break;
    if (std::ranges::any_of(found_,
                            [&](const auto& one) { return one.first == plan; }))
      continue;
    const auto kind = std::ranges::find(DynamicsKinds(), plan.setting.learner,
                                        &DynamicsEntry::learner);
    job.orders.push_back(
        {plan, static_cast<size_t>(kind - DynamicsKinds().begin())});
    fresh.push_back(plan);
  }
  if (job.parts() < 2) return absl::OkStatus();
  ASSIGN_OR_RETURN(job.rows, data.Read({0, data.rows()}));
  ASSIGN_OR_RETURN(ResultsOf<Trials> answers, DealOut(job, &team, progress));
  for (size_t i = 0; i < fresh.size(); ++i) {
    std::vector<Verdict> verdicts;
    for (Answer& answer : answers[i]) {
      ASSIGN_OR_RETURN(verdicts.emplace_back(),
                       Adopt(std::move(answer), fresh[i].setting, charts));
    }
    found_.emplace_back(fresh[i], std::move(verdicts));
  }
  return absl::OkStatus();
}

std::optional<Verdict> TrialsAhead::Find(const TrialPlan& plan,
                                         double to_beat) const {
  for (const auto& [tried, verdicts] : found_) {
    if (tried != plan) continue;
    for (const Verdict& verdict : verdicts) {
      if (verdict.best && (verdict.best->objective >= to_beat ||
                           verdict.best->dynamics != nullptr))
        return verdict;
    }
  }
  return std::nullopt;
}

}  // namespace atlas
}  // namespace orrery
