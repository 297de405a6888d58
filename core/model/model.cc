#include "core/model/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/parallel.h"
#include "core/model/forcing.h"

namespace orrery {
namespace {

// The rising rows as runs of at most `longest`, each within a trajectory.
std::vector<Range> ConsecutiveRows(const Snapshots& data,
                                   std::span<const Index> rows, Index longest) {
  std::vector<Range> runs;
  for (const Index row : rows) {
    if (runs.empty() || runs.back().end != row ||
        runs.back().size() == longest || data.ExtentOf(row).begin == row) {
      runs.push_back({row, row});
    }
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

Model::Model(std::shared_ptr<const Rom> rom, Transform transform,
             TrackRecord record)
    : rom_(std::move(rom)) {
  Signature inner = rom_->signature();
  Signature signature = inner;
  Metric metric = transform.MetricFor(inner.extent);
  signature.extent = {
      transform.Invert(transform.PlainExtent(inner.extent).mean),
      metric.spread};
  shared_ = std::make_shared<Shared>(
      Shared{rom_, std::move(transform), std::move(record), std::move(metric),
             std::move(inner), std::move(signature)});
}

absl::StatusOr<Vector> Model::PlaceOf(const Snapshots& data, Index row) const {
  const std::vector<Index>& probes = record().calibration.probes;
  if (probes.empty()) return Vector();
  ASSIGN_OR_RETURN(Matrix state, data.Read({row, row + 1}));
  return Vector(transform().Apply(
      std::move(state), transform().TimesOf(data, {row, row + 1}))(0, probes));
}

absl::StatusOr<Outlook> Model::OutlookFrom(const Snapshots& data,
                                           Index row) const {
  ASSIGN_OR_RETURN(const Vector place, PlaceOf(data, row));
  return Outlook(record().calibration, place, validation());
}

absl::StatusOr<Model> Model::For(const RunOptions& options) const {
  if (signature().history == 0) {
    return InvalidArgument(
        "the model has no dynamics, so it can project but not forecast. Fit it "
        "again without `dynamics=none`");
  }
  Model ready = *this;
  ASSIGN_OR_RETURN(
      ready.warnings_,
      CheckParameters(signature().drivers.parameters, options.parameters));
  ready.future_inputs_ = options.future_inputs;
  ASSIGN_OR_RETURN(auto rom, shared_->rom->For(options));
  if (rom != nullptr) ready.rom_ = std::move(rom);
  return ready;
}

absl::StatusOr<Model> Model::For(RunOptions options, const Snapshots& data,
                                 Index row) const {
  if (options.parameters.size() == 0 && row >= 0 && row < data.rows())
    options.parameters = data.trajectories()[data.TrajectoryOf(row)].parameters;
  return For(options);
}

absl::StatusOr<Starts> Model::EncodeRun(const Snapshots& data, Range read,
                                        Range run) const {
  ASSIGN_OR_RETURN(Matrix states, data.Read(read));
  if (!std::isfinite(states.sum())) RETURN_IF_ERROR(data.CheckFinite(read));
  states =
      transform().Apply(std::move(states), transform().TimesOf(data, read));
  const Index far = CountFar(states.bottomRows(run.size()));
  const Drivers& drivers = signature().drivers;
  if (const Index m = std::ssize(drivers.inputs); m > 0) {
    states.conservativeResize(Eigen::NoChange, states.cols() + m);
    ASSIGN_OR_RETURN(states.rightCols(m),
                     PastInputs(drivers.inputs, data, read, future_inputs_));
  }
  ASSIGN_OR_RETURN(Starts starts, rom_->Encode(states, run.size()));
  if (const Index given = run.begin - read.begin + 1;
      given < signature().window) {
    const std::string lack = fmt::format(
        "a start of this model needs {} consecutive snapshots, but there are "
        "only {}",
        signature().window, given);
    if (drivers.empty()) return InvalidArgument("{}: give more", lack);
    starts.warnings = {lack +
                       ", so the system is taken to have been at rest before"};
  }
  starts.members.times = transform().TimesOf(data, run);
  starts.unfamiliar = std::max(starts.unfamiliar, far);
  return starts;
}

absl::StatusOr<Starts> Model::Encode(const Snapshots& data,
                                     std::span<const Index> rows) const {
  if (data.cols() != signature().state_size()) {
    return InvalidArgument("the states have {} values, but the model's have {}",
                           data.cols(), signature().state_size());
  }
  if (rows.empty() || std::ranges::min(rows) < 0 ||
      std::ranges::max(rows) >= data.rows())
    return InvalidArgument("the starts must be among the rows 0 to {}",
                           data.rows() - 1);
  RETURN_IF_ERROR(transform().CheckDates(data));
  const Index before = std::max<Index>(0, signature().history - 1);
  const std::vector<Range> runs =
      ConsecutiveRows(data, rows, std::max(before, BlockRows(data.cols())));
  std::vector<Starts> parts(runs.size());
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(runs), [&](Index i) -> absl::Status {
        const Range run = runs[i];
        const Range read = {
            std::max(run.begin - before, data.ExtentOf(run.begin).begin),
            run.end};
        ASSIGN_OR_RETURN(parts[i], EncodeRun(data, read, run));
        return absl::OkStatus();
      }));
  Starts all = {{Matrix(rows.size(), parts[0].members.latent.cols()), {}}};
  for (auto& [members, unfamiliar, futures, warnings] : parts) {
    if (all.warnings.empty()) all.warnings = warnings;
    all.members.latent.middleRows(std::ssize(all.members.discrete),
                                  members.size()) = members.latent;
    std::ranges::copy(members.discrete, back_inserter(all.members.discrete));
    std::ranges::move(members.memory, back_inserter(all.members.memory));
    std::ranges::copy(members.times, back_inserter(all.members.times));
    all.unfamiliar += unfamiliar;
  }
  if (signature().drivers.inputs.empty()) return all;
  all.futures =
      future_inputs_.empty() ? InputsAfter(data, rows) : future_inputs_;
  if (signature().past_inputs && data.layout().drivers.inputs.empty()) {
    all.warnings.emplace_back(
        "the model also reads the inputs up to the start, which the data "
        "lacks, so they are taken to have been the first future ones. Give "
        "them as columns, or with `inputs_from`");
  }
  return all;
}

absl::StatusOr<Bookmark> Model::Mark(const Snapshots& data, Index row,
                                     RunOptions options,
                                     std::vector<std::string>& warnings) const {
  if (options.parameters.size() == 0)
    options.parameters = data.trajectories()[data.TrajectoryOf(row)].parameters;
  // Charts without dynamics may be given an equation later.
  ASSIGN_OR_RETURN(const Model ready, signature().history > 0
                                          ? For(options)
                                          : absl::StatusOr<Model>(*this));
  ASSIGN_OR_RETURN(const Starts starts, ready.Encode(data, std::vector{row}));
  const Members& one = starts.members;
  Bookmark mark = {one.latent,
                   one.discrete[0],
                   one.times.empty() ? 0 : one.times[0],
                   {},
                   options.parameters};
  if (const auto& inputs = signature().drivers.inputs; !inputs.empty()) {
    ASSIGN_OR_RETURN(mark.inputs, PastInputs(inputs, data, {row, row + 1},
                                             options.future_inputs));
  }
  std::ranges::copy(ready.warnings(), back_inserter(warnings));
  std::ranges::copy(starts.warnings, back_inserter(warnings));
  if (starts.unfamiliar > 0)
    warnings.emplace_back("the start is unlike the training data");
  return mark;
}

Matrix Model::Decode(const Members& members,
                     std::span<const Index> values) const {
  const std::vector<Index> sources =
      transform().SourcesOf(values, inner_signature().state_size());
  Matrix states = transform().Invert(rom_->Decode(members, sources),
                                     members.times, sources);
  for (Index i = 0; i < members.size(); ++i) {
    if (!members.alive(i)) states.row(i).setConstant(NAN);
  }
  return states;
}

Index Model::CountFar(ConstMatrixRef states) const {
  const auto& [mean, spread] = inner_signature().extent;
  Index far = 0;
  for (const auto state : states.rowwise())
    far += (state - mean).norm() > 10 * spread ? 1 : 0;
  return far;
}

Index BlockRows(Index values) {
  // About 2 MB stay in the cache. Wide states get a few rows all the same, to
  // share each pass over the model, as long as they stay under 64 MB.
  const Index fewest = std::clamp<Index>((1 << 23) / values, 1, 16);
  return std::clamp<Index>((1 << 18) / values, fewest, 4096);
}

}  // namespace orrery
