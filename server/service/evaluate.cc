#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "server/families/messages.h"
#include "server/service/states.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

std::string NormalPath(const std::string& name) {
  return std::filesystem::path(name).lexically_normal();
}

// Goes by the names of the files or data sets, and the spans of their rows.
void WarnOfTrainingRows(const Subject& subject, v1::Evaluation& evaluation) {
  // For each source, the first row of each span by the row after its last.
  std::map<std::string, std::map<double, double>> spans;
  for (const v1::Trajectory& trained : subject.served->training) {
    const auto first = static_cast<double>(trained.first_row());
    const double step = std::max(1.0, static_cast<double>(trained.row_step()));
    const auto rows = static_cast<double>(trained.snapshots());
    spans[NormalPath(trained.source())][first + step * (rows - 1) + 1] = first;
  }
  Index shared = 0;
  for (const Trajectory& scored : subject.data.trajectories()) {
    // A name such as data[2] is only a place in a caller's list.
    if (scored.name.empty() || scored.name.ends_with(']')) continue;
    const auto first = static_cast<double>(scored.first_row);
    const Index rows = scored.source->rows();
    const auto rows_before = [&](double row) {
      const double count = (row - first) / static_cast<double>(scored.row_step);
      return static_cast<Index>(
          std::clamp(std::ceil(count), 0.0, static_cast<double>(rows)));
    };
    const auto& own = spans[NormalPath(scored.name)];
    for (auto span = own.upper_bound(first);
         span != own.end() && rows_before(span->second) < rows; ++span) {
      shared += rows_before(span->first) - rows_before(span->second);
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

}  // namespace

const StateLayout& ClockOf(const std::vector<Subject>& subjects) {
  const StateLayout& given = subjects[0].data.layout();
  for (const Subject& subject : subjects) {
    if (!given.dt && subject.served->layout.dt) return subject.served->layout;
  }
  return given;
}

absl::StatusOr<v1::Evaluation> RunEvaluate(const std::vector<Subject>& subjects,
                                           const v1::EvaluateRequest& request,
                                           const Progress& progress) {
  RETURN_IF_ERROR(CheckSameState(subjects));
  std::vector<Candidate> candidates;
  for (const auto& [served, given] : subjects) {
    // Data that does not know its dt has the models', which must then agree.
    StateLayout layout = given.layout();
    layout.dt = ClockOf(subjects).dt;
    ASSIGN_OR_RETURN(Snapshots data,
                     Snapshots::Create(layout, given.trajectories()));
    if (served->signature().history > 0) {
      RETURN_IF_ERROR(CheckSameStep(given, *served));
      RETURN_IF_ERROR(CheckSameStep(data, served->layout, served->name));
    }
    candidates.push_back({served->name, served->model, std::move(data)});
  }
  EvaluateOptions options = {.seed = request.seed()};
  if (request.has_steps()) options.steps = request.steps();
  if (request.has_starts()) options.starts = request.starts();
  ASSIGN_OR_RETURN(const Evaluation scores,
                   Evaluate(candidates, options, progress));
  v1::Evaluation evaluation = ToProto(scores);
  for (int i = 0; i < evaluation.models_size(); ++i) {
    evaluation.mutable_models(i)->set_family(subjects[i].served->family.name);
    WarnOfTrainingRows(subjects[i], evaluation);
  }
  return evaluation;
}

}  // namespace orrery
