#include "core/formats/interpret/sequence.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/median.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"
#include "core/formats/interpret/concatenate.h"
#include "core/formats/interpret/missing_codes.h"
#include "core/formats/interpret/name_times.h"

namespace orrery {
namespace {

// The times of `own` as `other` counts them, if the two can be compared.
std::optional<std::vector<double>> TimesOn(const RowTimes& other,
                                           const RowTimes& own) {
  const std::optional<double> from = SecondsIn(own.unit);
  const std::optional<double> to = SecondsIn(other.unit);
  const std::optional<CalendarKind> mine = ParseCalendar(own.calendar);
  const std::optional<CalendarKind> theirs = ParseCalendar(other.calendar);
  const bool same_calendar =
      mine && theirs ? mine == theirs || (IsReal(*mine) && IsReal(*theirs))
                     : own.calendar == other.calendar;
  if (!same_calendar || (own.unit != other.unit && !(from && to))) {
    return std::nullopt;
  }
  const double scale = from.value_or(1) / to.value_or(1);
  const double shift = (own.epoch - other.epoch) / to.value_or(1);
  std::vector<double> times = own.times;
  // Calendar months differ in length, so no shift relates two epochs.
  const bool months =
      mine && from >= kSecondsInAMonth && own.epoch != other.epoch;
  const RowClock source = own.Base();
  const RowClock target = other.Base();
  for (double& time : times)
    time =
        months ? target.TimeAt(source.InstantAt(time)) : time * scale + shift;
  return times;
}

bool RiseStrictly(const std::vector<double>& times) {
  return std::isfinite(times.front() + times.back()) &&
         std::ranges::adjacent_find(
             times, [](double a, double b) { return !(a < b); }) == times.end();
}

}  // namespace

void FileSequence::Gathered::Add(const StateLayout& layout,
                                 std::span<const Trajectory> more) {
  if (alike_.empty() || alike_.back().first != layout)
    alike_.push_back({layout, {}});
  std::ranges::copy(more, std::back_inserter(alike_.back().second));
}

absl::StatusOr<Snapshots> FileSequence::Gathered::Join() && {
  std::vector<Snapshots> parts;
  parts.reserve(alike_.size());
  for (auto& [layout, trajectories] : alike_) {
    ASSIGN_OR_RETURN(
        Snapshots part,
        Snapshots::Create(std::move(layout), std::move(trajectories)));
    parts.push_back(std::move(part));
  }
  return orrery::Join(parts);
}

absl::Status FileSequence::Add(Contents contents, const std::string& name) {
  const bool table = !contents.lines.empty();
  if (first_table_) {
    auto [first, first_name] = *std::exchange(first_table_, std::nullopt);
    const auto series = table ? AreSnapshotTables(first, contents) : false;
    if (!series.ok())
      return Within(first_name + " and " + name, series.status());
    series_ = *series;
    RETURN_IF_ERROR(Take(std::move(first), first_name));
  } else if (table && files_.empty() && may_join_ && !series_ &&
             !options_.time_axis && options_.variables.empty() &&
             options_.time.empty() && options_.runs.empty()) {
    // Only the next table can show whether its rows are times or points.
    first_table_.emplace(std::move(contents), name);
    return absl::OkStatus();
  }
  return Take(std::move(contents), name);
}

absl::Status FileSequence::Take(Contents contents, const std::string& name) {
  const bool table = !contents.lines.empty();
  if (series_ && !(table ? parts_.empty() : tables_.empty())) {
    return InvalidArgument("{}: a series cannot mix tables with other formats",
                           name);
  }
  if (series_ && table) {
    if (!options_.variables.empty() || !options_.time.empty() ||
        !options_.runs.empty()) {
      return InvalidArgument(
          "{}: --var, --time and --runs do not apply to a table that is one "
          "snapshot. --columns chooses its columns",
          name);
    }
    const absl::Status added = tables_.Add(contents, name);
    if (!added.ok()) return Within(name, added);
    const Variable state = AsSnapshot(contents.variables[0]);
    files_.push_back(Summarize(contents, name, {&state}, {}));
    return absl::OkStatus();
  }
  MarkSnapshots(contents, options_);
  const absl::StatusOr<bool> held = may_join_ ? Hold(contents, name) : false;
  if (!held.ok()) return Within(name, held.status());
  if (*held) return absl::OkStatus();
  // Where this file lies in time is unknown, so no others are joined either.
  may_join_ = false;
  RETURN_IF_ERROR(ReleaseEach());
  absl::StatusOr<OpenedData> one = Interpret(contents, name, options_);
  if (!one.ok()) return Within(name, one.status());
  done_.Add(one->snapshots.layout(), one->snapshots.trajectories());
  files_.push_back(std::move(one->files[0]));
  std::ranges::move(one->warnings, std::back_inserter(warnings_));
  return CheckNoSnapshot(contents, name);
}

absl::StatusOr<bool> FileSequence::Hold(const Contents& contents,
                                        const std::string& name) {
  ASSIGN_OR_RETURN(const auto runs, ChooseRuns(contents, options_));
  const auto time = ChooseTimeAxis(contents, *runs[0][0], options_.time_axis);
  if (!series_ && (runs.size() > 1 || !contents.run_starts.empty() ||
                   !time.ok() || time->times == nullptr)) {
    return false;
  }
  OpenOptions whole = options_;
  whole.rows = {};
  std::vector<std::string> warnings = WarningsAbout(contents, options_);
  absl::StatusOr<LoadedRun> run = LoadRun(contents, runs[0], whole, warnings);
  if (!run.ok()) {
    if (series_) return run.status();
    return false;  // The rows that were asked for may be sound.
  }
  const Index rows = run->source->rows();
  if (series_ && (rows > 1 || runs.size() > 1)) {
    return InvalidArgument(
        "--series takes each file for one snapshot, but it has {}. Without "
        "that flag, files whose times follow on are joined",
        rows * std::ssize(runs));
  }
  absl::StatusOr<RowTimes> clock = RowTimes{};
  if (run->time.times != nullptr) {
    clock = run->time.times->LoadTimes({0, rows});
    if (!clock.ok() || !RiseStrictly(clock->times)) {
      if (!series_) return false;
      clock = RowTimes{};
    }
  } else if (run->time.step != nullptr) {
    ASSIGN_OR_RETURN(step_, run->time.step->LoadTimes({0, 1}));
  }
  files_.push_back(Summarize(contents, name, runs[0], run->time));
  for (const std::string& warning : warnings) {
    warnings_.push_back(fmt::format("{}: {}", name, warning));
  }
  parts_.push_back(
      {name,
       !parts_.empty() && *parts_.back().layout == run->layout
           ? parts_.back().layout
           : std::make_shared<const StateLayout>(std::move(run->layout)),
       run->source, *std::move(clock), run->time.axis, run->stored_cols,
       contents.lines, contents.missing_value});
  return true;
}

// Arrays without times, each beside a time of its own, may be snapshots.
absl::Status FileSequence::CheckNoSnapshot(const Contents& contents,
                                           const std::string& name) {
  if (files_.size() > 2 || options_.separate || options_.time_axis) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto runs, ChooseRuns(contents, options_));
  const Variable* scalar = FindSnapshotTime(contents, *runs[0][0]);
  const auto time = ChooseTimeAxis(contents, *runs[0][0], std::nullopt);
  if (scalar == nullptr || !time.ok() || time->times != nullptr) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<double> values, scalar->LoadValues());
  const std::optional<double> first = std::exchange(first_instant_, values[0]);
  if (!first || *first == values[0]) return absl::OkStatus();
  return InvalidArgument(
      "{} and {} each have one '{}', {:g} and {:g}. Pass --series if each file "
      "is one snapshot, or --separate if each is a run",
      files_[0].name, name, Printable(scalar->name), *first, values[0]);
}

absl::Status FileSequence::TakeTables() {
  ASSIGN_OR_RETURN(const PointTables::Series series,
                   std::move(tables_).Finish(options_.columns, warnings_));
  const auto layout =
      std::make_shared<const StateLayout>(series.snapshots.layout());
  for (const Trajectory& table : series.snapshots.trajectories()) {
    RowTimes clock = {.unit = series.clock.unit};
    if (!series.clock.times.empty()) {
      clock.times = {series.clock.times[parts_.size()]};
      files_[parts_.size()].time_source = "a column";
    }
    parts_.push_back({table.name, layout, table.source, std::move(clock)});
    parts_.back().missing_value = series.missing_value;
  }
  return absl::OkStatus();
}

// Gives snapshots the times in their names, unless they have their own.
absl::Status FileSequence::TimeSeries() {
  if (parts_.size() < 2 || !FindChains().empty()) return absl::OkStatus();
  std::vector<std::string> names;
  for (Part& part : parts_) {
    names.push_back(part.name);
    part.clock = {};
  }
  const std::optional<RowTimes> named = FindTimesInNames(names);
  if (!named) {
    if (options_.dt) return absl::OkStatus();
    return InvalidArgument(
        "{}, {} and the like are each one snapshot, but neither their contents "
        "nor their names give each a time of its own. Pass --dt to take them "
        "in the order given",
        names[0], names[1]);
  }
  for (size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].clock = {{named->times[i]}, named->unit, 0, named->calendar};
    files_[i].time_source = "its name";
  }
  FindChains();
  if (step_ && !options_.dt) {
    warnings_.push_back(fmt::format(
        "the times come from the files' names, and not from their dt of {:g}. "
        "If the names only count, pass --dt",
        step_->times[0]));
  }
  return absl::OkStatus();
}

std::vector<Range> FileSequence::FindChains() {
  const Index count = std::ssize(parts_);
  std::vector<std::vector<double>> times;
  for (const Part& part : parts_) {
    auto own = TimesOn(parts_[0].clock, part.clock);
    if (!own || own->empty()) return {};
    times.push_back(*std::move(own));
  }
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return times[i].front(); });
  std::vector<double> all;
  for (const Index i : order) {
    std::ranges::copy(times[i], std::back_inserter(all));
  }
  // Files that overlap are other runs, and which continues which is unknown.
  if (count < 2 || !RiseStrictly(all)) return {};
  const bool snapshots = std::ssize(all) == count;
  std::adjacent_difference(all.begin(), all.end(), all.begin());
  all.erase(all.begin());
  const double usual = MiddleOf(all).lower;
  std::vector<Range> chains = {{0, count}};
  for (Index k = 1; k < count && !snapshots; ++k) {
    const double steps =
        (times[order[k]].front() - times[order[k - 1]].back()) / usual;
    if (options_.resample ? steps <= 10 : steps >= 0.5 && steps <= 1.5)
      continue;
    chains.back().end = k;
    chains.push_back({k, count});
  }
  if (std::ssize(chains) == count) return {};
  const RowTimes shared = parts_[0].clock;
  std::vector<Part> sorted;
  sorted.reserve(count);
  for (const Index i : order) {
    RowTimes& clock = sorted.emplace_back(std::move(parts_[i])).clock;
    clock = {std::move(times[i]), shared.unit, shared.epoch, shared.calendar,
             clock.type};
  }
  parts_ = std::move(sorted);
  return chains;
}

// Reads parts that follow on as if they were one file.
absl::Status FileSequence::Release(std::span<Part> chain) {
  const Part& first = chain.front();
  std::string name = first.name;
  LoadedRun run = {
      .source = first.source,
      .layout = *first.layout,
      .stored_cols = std::max(first.stored_cols, first.source->cols()),
      .time = {first.time_axis}};
  Contents contents;
  std::vector<double> values;
  for (const Part& part : chain) {
    std::ranges::copy(part.clock.times, std::back_inserter(values));
    std::ranges::copy(part.lines, std::back_inserter(contents.lines));
  }
  if (chain.size() == 1) {
    contents.missing_value = first.missing_value;
  } else {
    name += " to " + chain.back().name;
    Gathered files;
    Index rows = 0;
    for (Part& part : chain) {
      contents.files.emplace(rows, part.name);
      rows += part.source->rows();
      if (part.missing_value &&
          !std::isnan(options_.missing_value.value_or(0))) {
        part.source = WithoutCodes(
            part.source, {{*part.missing_value, {0, part.source->cols()}}});
      }
      files.Add(*part.layout, std::array{Trajectory{part.source, part.name}});
    }
    if (std::ssize(contents.lines) != rows) contents.lines.clear();
    ASSIGN_OR_RETURN(const Snapshots alike, std::move(files).Join());
    run.source = Concatenate(alike.trajectories());
    run.layout = alike.layout();
  }
  Variable times;
  if (!values.empty()) {
    times = MakeVariable("", std::move(values));
    times.unit = first.clock.unit;
    times.epoch = first.clock.epoch;
    times.calendar = first.clock.calendar;
    times.type = first.clock.type;
    run.time.times = &times;
  }
  const Range rows = options_.rows.Within(run.source->rows());
  if (rows.size() == 0) {
    return InvalidArgument("{}: --rows leaves no snapshots of its {}", name,
                           run.source->rows());
  }
  run.source = SliceRows(run.source, rows);
  run.first_row = rows.begin;
  std::vector<std::string> warnings;
  const auto made =
      MakeTrajectories(std::move(run), contents, name, options_, warnings);
  if (!made.ok()) {
    if (chain.size() > 1 && !series_) name += " (joined, without --separate)";
    return Within(name, made.status());
  }
  done_.Add(made->layout(), made->trajectories());
  for (const std::string& warning : warnings) {
    warnings_.push_back(fmt::format("{}: {}", name, warning));
  }
  return absl::OkStatus();
}

absl::Status FileSequence::ReleaseEach() {
  for (Part& part : parts_) RETURN_IF_ERROR(Release({&part, 1}));
  parts_.clear();
  return absl::OkStatus();
}

absl::StatusOr<OpenedData> FileSequence::Finish() && {
  if (!tables_.empty()) RETURN_IF_ERROR(TakeTables());
  if (series_) RETURN_IF_ERROR(TimeSeries());
  const std::vector<Range> chains =
      series_ ? std::vector{Range{0, std::ssize(parts_)}} : FindChains();
  for (const Range chain : chains) {
    RETURN_IF_ERROR(
        Release(std::span(parts_).subspan(chain.begin, chain.size())));
  }
  if (chains.empty()) RETURN_IF_ERROR(ReleaseEach());
  ASSIGN_OR_RETURN(Snapshots snapshots, std::move(done_).Join());
  return OpenedData{std::move(snapshots), std::move(files_),
                    std::move(warnings_)};
}

}  // namespace orrery
