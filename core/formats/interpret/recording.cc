#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/common/units.h"
#include "core/formats/conform.h"
#include "core/formats/interpret/interpret.h"
#include "core/formats/interpret/missing.h"

namespace orrery {
namespace {

absl::StatusOr<LoadedRun> LoadOne(const Contents& contents,
                                  const Variable& variable,
                                  const OpenOptions& options,
                                  std::vector<std::string>& warnings) {
  LoadedRun recording;
  ASSIGN_OR_RETURN(recording.time,
                   ChooseTimeAxis(contents, variable, options.time_axis));
  const int axis = recording.time.axis;
  if (variable.count() == 0) {
    return InvalidArgument("it has no {}: its shape is {}",
                           variable.shape[axis] == 0 ? "snapshots" : "values",
                           FormatShape(variable.shape));
  }
  const Range rows = options.rows.Within(variable.shape[axis]);
  if (rows.size() == 0) {
    return InvalidArgument("--rows leaves no snapshots of its {}",
                           variable.shape[axis]);
  }
  ASSIGN_OR_RETURN(const StoredArray array, variable.load(axis, rows));
  recording.source = array.AsSource(axis);
  recording.first_row = rows.begin;
  recording.stored_cols = recording.source->cols();
  StateLayout& layout = recording.layout;
  layout.shape = variable.shape;
  layout.shape.erase(layout.shape.begin() + axis);
  if (variable.describe_axes) {
    layout.quantity = Printable(variable.name);
    layout.unit = variable.value_unit;
    layout.axes = variable.describe_axes();
    layout.axes.erase(layout.axes.begin() + axis);
  }
  // MATLAB has no arrays of one axis: a series is a row or a column.
  if (!contents.time_comes_first && layout.points() == 1) layout.shape.clear();
  if (axis == 0 && !layout.shape.empty() &&
      std::ssize(variable.names) == layout.shape[0]) {
    layout.names = variable.names;
    layout.units = variable.column_units;
    layout.angles = variable.column_angles;
  }
  if (!array.type.complex) return recording;
  ASSIGN_OR_RETURN(const SourcePtr real,
                   RealIfRoundOff(recording.source, array.type.epsilon()));
  layout.complex = real == nullptr;
  if (real) {
    recording.source = real;
    warnings.emplace_back(
        "an imaginary part that is only round-off was dropped");
  }
  return recording;
}

// Stacks parts of one shape along a new first axis, and others in a flat row.
absl::StatusOr<LoadedRun> JoinVariables(const std::vector<LoadedRun>& parts,
                                        const std::vector<std::string>& names) {
  LoadedRun joined = parts[0];
  StateLayout& layout = joined.layout;
  bool alike = true;
  for (const LoadedRun& part : parts) {
    layout.complex = layout.complex || part.layout.complex;
    alike = alike && part.layout.shape == layout.shape;
    if (!SameUnit(part.layout.unit, layout.unit)) layout.unit.clear();
  }
  Stitcher stitcher;
  Index points = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    SourcePtr source = parts[i].source;
    if (source->rows() != joined.source->rows() ||
        parts[i].first_row != joined.first_row) {
      return InvalidArgument(
          "'{}' and '{}' cannot be joined: they differ in their number of "
          "snapshots",
          names[0], names[i]);
    }
    if (layout.complex && !parts[i].layout.complex) {
      source = WithZeroImaginary(source);
    }
    stitcher.Add(source, {0, source->cols()});
    points += parts[i].layout.points();
  }
  joined.source = std::move(stitcher).Finish();
  layout.names = alike ? names : std::vector<std::string>{};
  for (size_t i = 0; i < layout.names.size() && layout.unit.empty(); ++i) {
    if (!parts[i].layout.unit.empty())
      layout.units[names[i]] = parts[i].layout.unit;
  }
  layout.quantity.clear();
  if (!alike) {
    layout.shape.clear();
    layout.axes.clear();
    for (const LoadedRun& part : parts)
      layout.variable_points.push_back(part.layout.points());
  }
  layout.shape.insert(layout.shape.begin(), alike ? std::ssize(parts) : points);
  return joined;
}

// Numbers count all of a table's columns, as other tools' do. Whoever counts
// only the state's would get the times in their model.
absl::Status CheckNoTimeByNumber(const Variable& variable,
                                 const std::vector<std::string>& given,
                                 const std::vector<Index>& columns) {
  for (size_t i = 0; i < given.size(); ++i) {
    const Index column = columns[i];
    if (!variable.time_columns.contains(column) ||
        given[i] != std::to_string(column)) {
      continue;
    }
    return InvalidArgument(
        "--columns counts all of its columns from 0, and column {} holds its "
        "times or row numbers; the state starts at column {}. To make it part "
        "of the state all the same, choose it by a name in a header",
        column, variable.state_columns.front());
  }
  return absl::OkStatus();
}

absl::Status SelectColumns(const Variable& variable, const OpenOptions& options,
                           LoadedRun& recording) {
  // What a table knows of its columns does not hold if time runs along them.
  const bool upright = recording.time.axis == 0;
  std::vector<Index> columns;
  if (upright) columns = variable.state_columns;
  if (!options.columns.empty()) {
    ASSIGN_OR_RETURN(columns, FindColumns(recording.layout, options.columns));
    if (upright)
      RETURN_IF_ERROR(CheckNoTimeByNumber(variable, options.columns, columns));
  } else if (upright) {
    RETURN_IF_ERROR(variable.doubt_about_columns);
  }
  if (columns.empty()) return absl::OkStatus();
  for (const Index column : columns) {
    const auto fault = variable.column_faults.find(column);
    if (upright && fault != variable.column_faults.end()) return fault->second;
  }
  ASSIGN_OR_RETURN(const Snapshots all,
                   Snapshots::Create(recording.layout, {{recording.source}}));
  ASSIGN_OR_RETURN(const Snapshots kept, KeepColumns(all, columns));
  recording.source = kept.trajectories()[0].source;
  recording.layout = kept.layout();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LoadedRun> LoadRun(const Contents& contents, const Run& run,
                                  const OpenOptions& options,
                                  std::vector<std::string>& warnings) {
  std::vector<LoadedRun> parts;
  for (const Variable* variable : run) {
    ASSIGN_OR_RETURN(parts.emplace_back(),
                     LoadOne(contents, *variable, options, warnings));
  }
  const std::vector<std::string>& names = VariablesToRead(contents, options);
  ASSIGN_OR_RETURN(LoadedRun recording,
                   parts.size() == 1 ? parts[0] : JoinVariables(parts, names));
  recording.layout.variables = names;
  // One of several cells or structs does not stand for them all.
  if (const std::string& own = run[0]->name;
      names.empty() && !own.empty() &&
      own.find_first_of("({") == std::string::npos) {
    recording.layout.variables = {own};
  }
  RETURN_IF_ERROR(SelectColumns(*run[0], options, recording));
  return recording;
}

}  // namespace orrery
