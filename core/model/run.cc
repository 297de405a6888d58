#include "core/model/run.h"
#include "core/data/array_reader.h"
#include "fmt/format.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace orrery {
namespace {

constexpr size_t kMostGuardedStepsListed = 10'000;
// Decoding multiplies by far less than this is short of overflow.
constexpr double kFarFromOverflow = 1e100;
// A run that goes this many spreads from the mean gets a warning, unless it
// started there.
constexpr double kUsualReach = 10;
// The latent values that are stepped between two chances to cancel.
constexpr Index kValuesBetweenReports = 256;

}  // namespace

Members Track::Part(Range group, Range part) const {
  std::vector<Index> wanted;
  for (Index i = group.begin; i < group.end; ++i) {
    for (Index row = part.begin; row < part.end; ++row)
      wanted.push_back(i * rows + row);
  }
  return members.Pick(wanted);
}

absl::StatusOr<Run> Run::Start(const Model& model, const Snapshots& data,
                               std::span<const Index> rows,
                               const RunOptions& options) {
  ASSIGN_OR_RETURN(Model ready,
                   model.For(options, data, rows.empty() ? 0 : rows[0]));
  ASSIGN_OR_RETURN(Starts starts, ready.Encode(data, rows));
  return Run(std::move(ready), std::move(starts), options.max_norm);
}

absl::StatusOr<Run> Run::Resume(const Model& model, const NamedArrays& saved,
                                const RunOptions& options) {
  ASSIGN_OR_RETURN(Model ready, model.For(options));
  Starts starts = {.members = {}, .futures = options.future_inputs};
  ASSIGN_OR_RETURN(starts.members, ready.rom().Restore(saved));
  if (model.transform().seasons() != nullptr) {
    ArrayReader reader(saved);
    starts.members.times = {reader.ReadNumber("time")};
    RETURN_IF_ERROR(reader.status());
  }
  if (const auto& inputs = model.signature().drivers.inputs;
      !inputs.empty() && starts.futures.empty()) {
    return InvalidArgument("the model has inputs ({}): give `future_inputs`",
                           fmt::join(NamesOf(inputs), ", "));
  }
  return Run(std::move(ready), std::move(starts), options.max_norm);
}

NamedArrays Run::Save() const {
  NamedArrays saved = model_.rom().Save(members_);
  if (!members_.times.empty()) saved["time"] = {{1}, members_.times};
  return saved;
}

Run::Run(Model model, Starts starts, std::optional<double> max_norm)
    : model_(std::move(model)),
      starts_(std::move(starts.members)),
      futures_(std::move(starts.futures)),
      shown_(model_.rom().signature().shown),
      user_bound_(max_norm.has_value()),
      max_norm_(max_norm.value_or(model_.signature().max_norm)),
      safe_distance_(std::min(max_norm_, kFarFromOverflow) /
                     (user_bound_ ? model_.transform().gain() : 1)) {
  report_.unfamiliar_starts = starts.unfamiliar;
  warnings_ = model_.warnings();
  std::ranges::move(starts.warnings, back_inserter(warnings_));
}

absl::Status Run::Plan(Index steps) {
  if (futures_.size() > 1 && std::ssize(futures_) != starts_.size()) {
    return InvalidArgument(
        "there are {} series of future inputs, but the run has {} member{}: "
        "give one for all, or one for each",
        futures_.size(), starts_.size(), starts_.size() == 1 ? "" : "s");
  }
  ASSIGN_OR_RETURN(
      const std::vector<std::string> warnings,
      CheckInputs(model_.signature().drivers.inputs, futures_, steps));
  std::ranges::copy(warnings, back_inserter(warnings_));
  return absl::OkStatus();
}

void Run::StartGroup(Range group) {
  model_.rom().Account(members_, report_.findings);
  std::vector<Index> listed(group.size());
  std::iota(listed.begin(), listed.end(), group.begin);
  members_ = starts_.Pick(listed);
  feed_ = InputFeed(std::ssize(futures_) == starts_.size()
                        ? std::vector(futures_.begin() + group.begin,
                                      futures_.begin() + group.end)
                        : futures_,
                    group.size());
  diverged_at_.assign(group.size(), std::nullopt);
  first_ = group.begin;
  alive_ = group.size();
  steps_ = 0;
  step_.distances.setZero(group.size());
}

double Run::Distance(Index member, bool in_user_units) const {
  Members one = {members_.latent.row(member), {members_.discrete[member]}};
  if (!members_.times.empty()) one.times = {members_.times[member]};
  const Vector offset =
      in_user_units
          ? model_.metric().Differences(model_.Decode(one),
                                        model_.signature().extent.mean)
          : model_.rom().Decode(one, {}) - model_.inner_signature().extent.mean;
  const bool finite =
      offset.allFinite() && model_.rom().Observe(one).allFinite();
  return finite ? offset.stableNorm() : NAN;
}

absl::Status Run::Step(Index most, const Progress& progress) {
  RETURN_IF_ERROR(feed_.Next(members_.inputs));
  RETURN_IF_ERROR(model_.rom().Step(members_, std::isinf(max_norm_) ? most : 1,
                                    progress, step_));
  steps_ += step_.steps;
  if (const Seasons* seasons = model_.transform().seasons()) {
    const double step = seasons->row * model_.rom().step() *
                        static_cast<double>(model_.signature().lag);
    for (Index i = 0; i < members_.size(); ++i)
      members_.times[i] =
          starts_.times[first_ + i] + static_cast<double>(steps_) * step;
  }
  report_.guarded += step_.guarded;
  if (step_.guarded > 0 &&
      report_.guarded_steps.size() < kMostGuardedStepsListed) {
    report_.guarded_steps.push_back(steps_);
  }
  for (Index i = 0; i < members_.size(); ++i) {
    if (step_.distances[i] <= safe_distance_ || diverged_at_[i] ||
        Distance(i, user_bound_) <= max_norm_) {
      continue;
    }
    members_.latent.row(i).setConstant(NAN);
    diverged_at_[i] = steps_;
    --alive_;
    ++report_.diverged;
    report_.diverged_at_step =
        std::min(steps_, report_.diverged_at_step.value_or(steps_));
  }
  return absl::OkStatus();
}

absl::StatusOr<Track> Run::Advance(Index rows, Index every,
                                   const Progress& progress, bool with_spread) {
  if (diverged_at_.empty()) StartGroup({0, starts_.size()});
  const Signature& signature = model_.inner_signature();
  const Index count = members_.size();
  const Index width = std::min(members_.latent.cols(), shown_);
  Track track = {rows,
                 {Matrix::Constant(count * rows, width, NAN),
                  std::vector<Index>(count * rows)},
                 std::vector<Index>(rows)};
  if (!members_.times.empty()) track.members.times.resize(count * rows);
  if (with_spread) track.spread.setZero(rows, signature.state_size());
  Index unreported = 0;
  for (Index row = 0; row < rows && alive_ > 0; ++row) {
    const Index guarded = report_.guarded;
    for (const Index end = steps_ + every; steps_ < end && alive_ > 0;) {
      RETURN_IF_ERROR(Step(end - steps_, progress));
      unreported += members_.latent.size();
      if (unreported < kValuesBetweenReports) continue;
      unreported = 0;
      RETURN_IF_ERROR(progress.Report(
          "running", static_cast<double>(row) / static_cast<double>(rows)));
    }
    for (Index i = 0; i < count; ++i) {
      track.members.latent.row(i * rows + row) =
          members_.latent.row(i).head(width);
      track.members.discrete[i * rows + row] = members_.discrete[i];
      if (!members_.times.empty())
        track.members.times[i * rows + row] = members_.times[i];
    }
    track.guarded[row] = report_.guarded - guarded;
    if (with_spread) track.spread.row(row) = model_.rom().Spread(members_);
  }
  if (with_spread)
    track.spread = model_.transform().InvertSpread(std::move(track.spread));
  Index member = 0;
  if (step_.distances.maxCoeff<Eigen::PropagateNumbers>(&member) >
      kUsualReach * signature.extent.spread) {
    furthest_ = std::fmax(furthest_, Distance(member, /*in_user_units=*/false));
  }
  return track;
}

absl::StatusOr<NamedArrays> Run::Tabulate(const std::string& table, Index steps,
                                          Index every,
                                          const Progress& progress) {
  return model_.rom().Tabulate(table, starts_, steps, every, progress,
                               report_.findings);
}

RunReport Run::Report() const {
  RunReport report = report_;
  model_.rom().Account(members_, report.findings);
  std::vector<std::string>& warnings = report.findings.warnings;
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  const bool alone = starts_.size() == 1;
  if (report.unfamiliar_starts > 0) {
    warnings.push_back(
        alone ? "the start is unlike the training data, so the forecast may be "
                "worse than validation saw"
              : fmt::format("starts that are unlike the training data: {}",
                            report.unfamiliar_starts));
  } else if (const double reach =
                 furthest_ / model_.inner_signature().extent.spread;
             reach > kUsualReach) {
    warnings.push_back(
        fmt::format("the forecast grows far outside the training data, to "
                    "{:.3g} times its spread from its mean",
                    reach));
  }
  if (report.guarded > 0) {
    warnings.push_back(fmt::format(
        "the guard scaled back {} step{} that left the range of the training "
        "data, first at step {}",
        report.guarded, report.guarded == 1 ? "" : "s",
        std::ranges::min(report.guarded_steps)));
  }
  return report;
}

absl::StatusOr<Matrix> Forecast(const Model& model, const Snapshots& history,
                                Index steps, const RunOptions& options) {
  if (steps < 1)
    return InvalidArgument("steps is {}, but must be positive", steps);
  ASSIGN_OR_RETURN(
      Run run,
      Run::Start(model, history, std::vector{history.rows() - 1}, options));
  RETURN_IF_ERROR(run.Plan(steps));
  ASSIGN_OR_RETURN(const Track track, run.Advance(steps));
  const Index kept = run.diverged_at()[0].value_or(steps + 1) - 1;
  return run.model().Decode(track.Part({0, 1}, {0, kept}));
}

}  // namespace orrery
