#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/data/select.h"
#include "core/formats/common/timeline.h"
#include "core/formats/conform.h"
#include "core/formats/interpret/interpret.h"
#include "core/formats/interpret/missing.h"
#include "core/formats/interpret/missing_codes.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// Opening must not read a large array whole, so only the rows with its first
// values are searched for missing-value codes.
constexpr Index kMostValuesToSearch = Index{1} << 18;

// The runs of a table among `rows` of its rows from `first` on.
std::vector<Range> RunsAmong(const std::vector<Index>& starts, Index first,
                             Index rows) {
  std::vector<Range> runs = {{0, rows}};
  for (const Index start : starts) {
    if (start <= first || start >= first + rows) continue;
    runs.back().end = start - first;
    runs.push_back({start - first, rows});
  }
  return runs;
}

class Builder {
 public:
  Builder(LoadedRun recording, const Contents& contents,
          const OpenOptions& options, std::vector<std::string>& warnings)
      : recording_(std::move(recording)),
        layout_(recording_.layout),
        contents_(contents),
        options_(options),
        warnings_(warnings),
        stretches_(RunsAmong(recording_.time.axis == 0 ? contents.run_starts
                                                       : std::vector<Index>(),
                             recording_.first_row, recording_.source->rows())) {
  }

  absl::StatusOr<Snapshots> Build(const std::string& name) {
    RETURN_IF_ERROR(SettleTime());

    // Tables and data to be mended are read whole anyway.
    const bool presume = options_.presume_mask && contents_.lines.empty() &&
                         !options_.interpolate_missing && !options_.resample;
    RETURN_IF_ERROR(DropMissingCodes(presume));
    ASSIGN_OR_RETURN(
        recording_.source,
        presume
            ? PresumeMask(
                  recording_.source, options_.mask,
                  NameRow(0) + (contents_.files.empty() ? " of " + name : ""),
                  layout_)
            : RemoveMasked(recording_.source, layout_));
    if (!layout_.masked.empty() && layout_.shape.size() == 1 &&
        !layout_.names.empty()) {
      Warn("{} has no values and is left out",
           layout_.DescribePoint(layout_.masked[0]));
    }
    // Here a gap can be named by its line, or before resampling spreads it.
    const bool cheap =
        !contents_.lines.empty() ||
        (!guessed_.empty() && RowsToSearch() == recording_.source->rows());
    if (!options_.interpolate_missing &&
        (options_.resample || (cheap && !options_.allow_gaps))) {
      RETURN_IF_ERROR(CheckFinite());
    }
    if (!guessed_.empty()) Warn("{}", guessed_);
    for (const Range stretch : stretches_) {
      RETURN_IF_ERROR(AddStretch(stretch, name));
    }
    if (filled_ > 0) Warn("missing values were interpolated: {}", filled_);
    if (options_.resample) ReportResampling();
    if (options_.resample) layout_.dt = options_.resample;
    if (layout_.dt) *layout_.dt *= static_cast<double>(options_.rows.step);
    return Snapshots::Create(layout_, std::move(trajectories_));
  }

 private:
  template <typename... Args>
  void Warn(fmt::format_string<Args...> format, Args&&... args) {
    warnings_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  std::string NameRow(Index row) const {
    row += recording_.first_row;
    const std::string line =
        row < std::ssize(contents_.lines) && recording_.time.axis == 0
            ? fmt::format(" (line {})", contents_.lines[row])
            : "";
    if (contents_.files.empty()) return fmt::format("row {}{}", row, line);
    const auto& [start, file] = *std::prev(contents_.files.upper_bound(row));
    return fmt::format("row {}{} of {}", row - start, line, file);
  }

  Index RowsToSearch() const {
    const Index rows = recording_.source->rows();
    if (!contents_.lines.empty()) return rows;
    return std::clamp<Index>(kMostValuesToSearch / recording_.stored_cols, 1,
                             rows);
  }

  // Makes NaN of the codes that are named, and of those that stand out.
  // Processes that each read a part could not agree on the latter, so the one
  // that finds the mask only warns of those in its row.
  absl::Status DropMissingCodes(bool in_parts) {
    SourcePtr& source = recording_.source;
    if (options_.missing_value && std::isnan(*options_.missing_value)) {
      return absl::OkStatus();
    }
    for (const auto code : {options_.missing_value, contents_.missing_value}) {
      if (code) source = WithoutCodes(source, {{*code, {0, source->cols()}}});
    }
    if (in_parts && options_.mask) return absl::OkStatus();
    const bool table = !contents_.lines.empty();

    ASSIGN_OR_RETURN(
        const std::vector<MissingCode> codes,
        FindMissingCodes(*SliceRows(source, {0, in_parts ? 1 : RowsToSearch()}),
                         table));
    if (codes.empty()) return absl::OkStatus();
    if (in_parts) {
      Warn(
          "{0:.9g} looks like a code for a missing value, but is read as a "
          "number. If it is one, pass --missing-value {0:.9g}",
          codes[0].value);
      return absl::OkStatus();
    }
    source = WithoutCodes(source, codes);
    std::set<std::string> shown;
    for (const MissingCode& code : codes) {
      shown.insert(fmt::format("{:.7g}", code.value));
    }
    guessed_ = fmt::format(
        "{} is taken for a missing value. If it is a true one, pass "
        "--missing-value nan",
        fmt::join(shown, " or "));
    return absl::OkStatus();
  }

  // --resample is advised only where it keeps most of the rows.
  absl::Status ExplainStall(Range run, Index row) const {
    const std::string seen = fmt::format(
        "time {} at {}, from {:.12g} to {:.12g}",
        times_[row] < times_[row - 1] ? "runs backwards" : "stands still",
        NameRow(row), times_[row - 1], times_[row]);
    const Index kept = std::ssize(SurvivingRows(TimesOf(run)));
    if (3 * kept > 2 * run.size()) {
      return InvalidArgument(
          "{}, as after a restart. Pass --resample DT to keep the later rows, "
          "{} of {}, or choose one run with --rows",
          seen, kept, run.size());
    }
    return InvalidArgument(
        "{}, and {} of {} rows are followed by their own time or an earlier "
        "one. If the rows follow each other evenly, pass --dt. {}",
        seen, run.size() - kept, run.size(),
        contents_.lines.empty()
            ? "If they are several runs, choose one with --rows"
            : "If they are of several runs or places, name the column that "
              "tells them apart with --runs. If another column has the times, "
              "name it with --time");
  }

  std::span<const double> TimesOf(Range rows) const {
    if (times_.empty()) return {};
    return std::span(times_).subspan(rows.begin, rows.size());
  }

  absl::Status Explain(const TimeFault& fault, Range run) const {
    const TimeFault::Kind kind = fault.kind;
    const Index row = run.begin + fault.row;
    const double usual = fault.usual_step;
    if (kind == TimeFault::kMissing) {
      return InvalidArgument("the time of {} is missing or not finite",
                             NameRow(row));
    }
    if (kind == TimeFault::kReversed) {
      return InvalidArgument(
          "its rows run from the newest to the oldest. Sort them by rising "
          "time");
    }
    if (kind == TimeFault::kNotRising) return ExplainStall(run, row);
    return InvalidArgument(
        "its time steps are uneven: the step to {} is {:g}, where the usual "
        "one is {:g}. Pass --resample DT, such as --resample {:.3g}, to "
        "interpolate to even steps",
        NameRow(row), times_[row] - times_[row - 1], usual, usual);
  }

  // Takes dt and the gaps from the file's times, or dt from its scalar.
  absl::Status ReadTime() {
    const Variable* times = recording_.time.times;
    const Variable* source = times != nullptr ? times : recording_.time.step;
    if (source == nullptr) return absl::OkStatus();
    const Index first = recording_.first_row;
    ASSIGN_OR_RETURN(
        RowTimes clock,
        source->LoadTimes(
            times == nullptr
                ? Range{0, 1}
                : Range{first, first + recording_.source->rows()}));
    std::vector<double>& values = clock.times;
    layout_.time_unit = source->unit;
    if (times == nullptr) {
      if (!(values[0] > 0 && std::isfinite(values[0]))) {
        return InvalidArgument("its dt is {}, but must be positive. Pass --dt",
                               values[0]);
      }
      layout_.dt = values[0];
      return absl::OkStatus();
    }
    times_ = std::move(values);
    clock_ = clock.Base();
    // Counts too large for a double were taken from their first.
    if (!clock_->calendar && clock.epoch != 0) clock_.reset();
    if (options_.resample && options_.dt) return absl::OkStatus();
    return CutRunsAtGaps(times->type.epsilon());
  }

  // Finds the dt that all runs share.
  absl::Status CutRunsAtGaps(double epsilon) {
    std::vector<Range> stretches;
    std::optional<Index> first_gap;
    StateLayout shared;
    for (const Range run : stretches_) {
      const Timeline timeline = FindTimeline(TimesOf(run), epsilon);
      const std::optional<TimeFault>& fault = timeline.fault;
      // Resampling mends steps that are uneven or run backwards.
      if (fault && (!options_.resample || fault->kind < TimeFault::kNotRising))
        return Explain(*fault, run);
      if (options_.resample) continue;
      StateLayout own;
      own.dt = timeline.dt;
      own.time_unit = shared.time_unit = layout_.time_unit;
      if (!shared.dt) shared.dt = own.dt;
      if (own.dt && !SameStep(shared, own)) {
        return InvalidArgument(
            "the run from {} has steps of {:g}, but an earlier one of {:g}. "
            "Pass --resample DT to interpolate all to one step",
            NameRow(run.begin), own.step(), shared.step());
      }
      for (const Range part : timeline.stretches) {
        if (part.begin > 0 && !first_gap) first_gap = run.begin + part.begin;
        stretches.push_back({run.begin + part.begin, run.begin + part.end});
      }
    }
    if (options_.resample) return absl::OkStatus();
    layout_.dt = shared.dt;
    stretches_ = std::move(stretches);
    if (first_gap) {
      Warn("gaps in time split it into {} trajectories; the first is before {}",
           stretches_.size(), NameRow(*first_gap));
    }
    return absl::OkStatus();
  }

  absl::Status SettleTime() {
    absl::Status status = ReadTime();
    if (options_.dt) {
      StateLayout given;
      given.dt = options_.dt;
      if (!status.ok()) {
        Warn("--dt {:g} overrules the file, although {}", given.step(),
             std::string(status.message()));
      } else if (layout_.dt && !SameStep(layout_, given)) {
        Warn("--dt {:g} overrules the file's dt of {:g}", given.step(),
             layout_.step());
        layout_.time_unit.clear();
      }
      if (!status.ok() || options_.resample ||
          (layout_.dt && !SameStep(layout_, given))) {
        times_.clear();
        clock_.reset();
      }
      layout_.dt = options_.dt;
    } else if (!status.ok()) {
      return status;
    }
    if (!options_.resample || !times_.empty()) return absl::OkStatus();
    if (!layout_.dt) {
      return InvalidArgument(
          "--resample needs the times of its rows, or --dt for even ones");
    }
    for (Index row = 0; row < recording_.source->rows(); ++row) {
      times_.push_back(static_cast<double>(row) * *layout_.dt);
    }
    return absl::OkStatus();
  }

  absl::Status CheckFinite() const {
    const Index step = options_.resample ? 1 : options_.rows.step;
    absl::Status fault;
    RETURN_IF_ERROR(ForEachBlock(
        *SliceRows(recording_.source, {0, recording_.source->rows()}, step),
        [&](Index first, const Matrix& block) {
          for (Index k = 0; k < block.size() && fault.ok(); ++k) {
            if (std::isfinite(block.data()[k])) continue;
            fault = NotFinite(NameRow((first + k / block.cols()) * step),
                              layout_.DescribeValue(k % block.cols()),
                              block.data()[k]);
          }
          return fault.ok();
        }));
    if (fault.ok() || guessed_.empty()) return fault;
    return InvalidArgument("{}. Here {}", std::string(fault.message()),
                           guessed_);
  }

  // Keeps the rows that the step of --rows takes, from `first` on.
  void Add(Trajectory whole, Index first, std::span<const double> times,
           std::optional<double> dt) {
    if (clock_) whole.clock = clock_->SetTo(times, dt);
    const Index step = options_.rows.step;
    trajectories_.push_back(
        SelectRows(whole, {first, whole.source->rows()}, step));
    trajectories_.back().row_step = step;  // Even if one row is left.
  }

  absl::Status AddStretch(Range rows, const std::string& name) {
    SourcePtr source = SliceRows(recording_.source, rows);
    const std::span<const double> times = TimesOf(rows);
    if (options_.interpolate_missing) {
      ASSIGN_OR_RETURN(source, FillGaps(*source, times, filled_));
    }
    const Index step = options_.rows.step;
    if (!options_.resample) {
      const Index skipped = (step - rows.begin % step) % step;
      if (skipped >= rows.size()) return absl::OkStatus();
      Add({source, name, recording_.first_row + rows.begin}, skipped, times,
          layout_.dt);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const auto parts,
                     Resample(*source, times, *options_.resample));
    for (const Resampled& part : parts) {
      resampled_ += part.source->rows();
      Add({part.source, name + " (resampled)"}, 0, {&part.start, 1},
          options_.resample);
      if (auto& clock = trajectories_.back().clock) clock->months = 0;
    }
    replaced_ += rows.size() - std::ssize(SurvivingRows(times));
    return absl::OkStatus();
  }

  void ReportResampling() {
    const Index rows = recording_.source->rows();
    if (replaced_ > 0) {
      Warn(
          "--resample drops {} of {} rows: where time stands still or runs "
          "backwards, the later rows replace the earlier",
          replaced_, rows);
    }
    if (2 * resampled_ < rows - replaced_) {
      Warn("--resample {:g} makes {} rows of {}, without averaging them",
           *options_.resample, resampled_, rows - replaced_);
    }
    if (trajectories_.size() > stretches_.size()) {
      Warn("gaps in time split it into {} trajectories", trajectories_.size());
    }
  }

  LoadedRun recording_;
  StateLayout layout_;
  const Contents& contents_;
  const OpenOptions& options_;
  std::vector<std::string>& warnings_;
  std::vector<double> times_;  // One for each row, or none.
  std::optional<RowClock>
      clock_;  // What they count in, if they are the file's.
  std::vector<Range> stretches_;
  std::vector<Trajectory> trajectories_;
  std::string guessed_;  // What to say of codes that only their values show.
  Index filled_ = 0;
  Index replaced_ = 0;   // The rows that resampling drops,
  Index resampled_ = 0;  // and those that it makes.
};

}  // namespace

absl::StatusOr<Snapshots> MakeTrajectories(LoadedRun recording,
                                           const Contents& contents,
                                           const std::string& name,
                                           const OpenOptions& options,
                                           std::vector<std::string>& warnings) {
  return Builder(std::move(recording), contents, options, warnings).Build(name);
}

}  // namespace orrery
