#include "client/cli/verdict.h"

#include <utility>

#include "fmt/core.h"

namespace orrery::cli {
namespace {

// One that diverges less often wins, whatever its error. Null if none ran.
const v1::Score* BestOf(
    const google::protobuf::RepeatedPtrField<v1::Score>& scores) {
  const auto merit = [](const v1::Score& score) {
    return std::pair(score.forecast().diverged(),
                     score.forecast().mean_error());
  };
  const v1::Score* best = nullptr;
  for (const v1::Score& score : scores) {
    if (score.has_forecast() &&
        (best == nullptr || merit(score) < merit(*best))) {
      best = &score;
    }
  }
  return best;
}

}  // namespace

std::string Verdict(const v1::Evaluation& evaluation) {
  const v1::Score* model = BestOf(evaluation.models());
  const v1::Score* baseline = BestOf(evaluation.baselines());
  if (model == nullptr || baseline == nullptr) return "";
  const v1::ForecastScore& ours = model->forecast();
  const double theirs = baseline->forecast().mean_error();
  const std::string who =
      fmt::format("{}{}", model->model(),
                  evaluation.models_size() > 1 ? " forecasts best, and" : "");
  if (ours.diverged() > 0) {
    return fmt::format("{} diverges from {:.3g}% of the starts.\n", who,
                       100 * ours.diverged());
  }
  // A smaller gain is within the noise of a few dozen starts.
  const bool beats = ours.mean_error() < 0.95 * theirs;
  return fmt::format(
      "{} {}: a mean error of {:.3g}%, against {:.3g}% for \"{}\".\n", who,
      beats ? "beats both baselines" : "is no better than a baseline",
      100 * ours.mean_error(), 100 * theirs, baseline->model());
}

}  // namespace orrery::cli
