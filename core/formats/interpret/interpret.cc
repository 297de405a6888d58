#include "core/formats/interpret/interpret.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"

namespace orrery {

FileSummary Summarize(const Contents& contents, const std::string& name,
                      const Run& run, const TimeAxis& time) {
  FileSummary summary;
  summary.name = name;
  summary.format = contents.format;
  for (const Variable* variable : run) {
    if (variable->name.empty()) continue;
    summary.variables.push_back(Printable(variable->name, 200));
  }
  summary.shape = run[0]->shape;
  summary.element_type = run[0]->type.name();
  summary.time_axis = time.axis;
  const Variable* source = time.times != nullptr ? time.times : time.step;
  if (source != nullptr) summary.time_source = Printable(source->name, 200);
  return summary;
}

std::vector<std::string> WarningsAbout(const Contents& contents,
                                       const OpenOptions& options) {
  std::vector<std::string> warnings = contents.warnings;
  if (!contents.unread.empty()) {
    warnings.push_back("this cannot be read, and is passed over: " +
                       ListNames(contents.unread));
  }
  if (options.columns.empty()) {
    std::ranges::copy(contents.column_warnings, std::back_inserter(warnings));
  }
  return warnings;
}

void MarkSnapshots(Contents& contents, const OpenOptions& options) {
  const auto is_snapshot = [&](const Variable& one) {
    return !one.time_axis && (options.series || !one.time_variable.empty());
  };
  if (options.time_axis ||
      std::ranges::none_of(contents.variables, is_snapshot)) {
    return;
  }
  const auto runs = ChooseRuns(contents, options);
  if (!runs.ok()) return;
  for (const Run& run : *runs) {
    for (const Variable* chosen : run) {
      if (!is_snapshot(*chosen)) continue;
      Variable snapshot = AsSnapshot(*chosen);
      if (const Variable* time = FindSnapshotTime(contents, *chosen)) {
        snapshot.time_variable = time->name;
      }
      contents.variables[chosen - contents.variables.data()] =
          std::move(snapshot);
    }
  }
}

absl::StatusOr<OpenedData> Interpret(const Contents& contents,
                                     const std::string& name,
                                     const OpenOptions& options) {
  ASSIGN_OR_RETURN(const auto runs, ChooseRuns(contents, options));
  std::vector<std::string> warnings = WarningsAbout(contents, options);
  std::vector<Snapshots> parts;
  FileSummary summary;
  for (const Run& run : runs) {
    const auto open = [&]() -> absl::StatusOr<Snapshots> {
      ASSIGN_OR_RETURN(LoadedRun recording,
                       LoadRun(contents, run, options, warnings));
      if (parts.empty())
        summary = Summarize(contents, name, run, recording.time);
      return MakeTrajectories(
          std::move(recording), contents,
          runs.size() == 1 ? name : name + ":" + Printable(run[0]->name),
          options, warnings);
    };
    auto part = open();
    if (!part.ok()) {
      return runs.size() == 1 ? part.status()
                              : Within(Printable(run[0]->name), part.status());
    }
    parts.push_back(*std::move(part));
  }
  warnings.erase(std::unique(warnings.begin(), warnings.end()), warnings.end());
  for (std::string& warning : warnings) warning.insert(0, name + ": ");
  ASSIGN_OR_RETURN(Snapshots snapshots, Join(parts));
  return OpenedData{
      std::move(snapshots), {std::move(summary)}, std::move(warnings)};
}

}  // namespace orrery
