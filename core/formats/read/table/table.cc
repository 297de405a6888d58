#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"
#include "core/formats/read/readers.h"
#include "core/formats/read/table/grid.h"
#include "core/formats/read/table/records.h"
#include "core/formats/read/table/runs.h"
#include "core/formats/read/table/structure.h"
#include "core/formats/read/table/time_columns.h"

namespace orrery {
namespace {

// Fails if a column holds anything but values of one kind.
absl::Status CheckColumn(const TableStructure& table, const Grid& grid, Index j,
                         std::string_view advice) {
  const ColumnTally& column = grid.columns[j];
  if (column.first_text.line != 0) {
    return InvalidArgument(
        "line {}, {}: '{}' is not a {}. {}", column.first_text.line,
        table.Describe(j), column.first_text.text,
        column.kind() > Cell::kNumber ? "date or time" : "number", advice);
  }
  if (column.counts[Cell::kNumber] > 0 &&
      column.counts[Cell::kDate] + column.counts[Cell::kClock] > 0) {
    return InvalidArgument("{} mixes numbers with dates or times. {}",
                           table.Describe(j), advice);
  }
  return absl::OkStatus();
}

// The column that the value of `flag` names, if it was given.
absl::StatusOr<std::optional<Index>> FindChoice(const TableStructure& table,
                                                const std::string& flag,
                                                const std::string& value) {
  if (value.empty()) return std::nullopt;
  if (value == "none") return ColumnChoices::kNoColumn;
  StateLayout layout;
  layout.shape = {table.width};
  layout.names = table.names;
  const auto found = FindColumns(layout, {value});
  if (!found.ok()) return Within(flag, found.status());
  return found->front();
}

// The columns of numbers, without those of labels, of notes and of nothing.
std::vector<Index> FindCandidates(const TableStructure& table, const Grid& grid,
                                  const ColumnChoices& choices,
                                  const NameIndex& needed,
                                  std::vector<std::string>& warnings) {
  std::vector<Index> candidates;
  std::vector<std::string> labels;
  std::vector<std::string> notes;
  for (Index j = 0; j < table.width; ++j) {
    const ColumnTally& column = grid.columns[j];
    const Index texts = column.counts[Cell::kText];
    if (j == choices.runs ||
        (column.filled_rows == 0 && (j == 0 || !table.IsNamed(j)))) {
      continue;
    }
    if (column.kind() == Cell::kText && 2 * column.damaged_numbers < texts) {
      labels.push_back(table.Describe(j));
    } else if (column.filled_rows > 0 &&
               !(table.IsNamed(j) && needed.Find(table.names[j])) &&
               column.filled_rows <= (texts > 0 ? 32 : 1) &&
               grid.rows() >= std::max<Index>(16, 2 * column.filled_rows)) {
      notes.push_back(table.Describe(j));
    } else {
      candidates.push_back(j);
    }
  }
  if (!labels.empty()) {
    warnings.push_back("text is left out: " + ListNames(labels));
  }
  if (!notes.empty()) {
    warnings.push_back("notes beside the first rows are left out: " +
                       ListNames(notes));
  }
  return candidates;
}

// Fails if the names show that time runs along the rows.
absl::Status CheckUpright(const TableStructure& table,
                          const ColumnChoices& choices) {
  const auto is_instant = [](const std::string& name) {
    const size_t equals = name.rfind("t=");
    return ParseCell(name).kind == Cell::kDate ||
           (equals != std::string::npos &&
            (equals == 0 || name[equals - 1] == ' ') &&
            ParseCell(name.substr(equals + 2)).has_value());
  };
  const std::vector<std::string>& names = table.names;
  if (choices.time) return absl::OkStatus();
  if (std::ranges::count_if(names, is_instant) >
      std::max<Index>(2, table.width / 2)) {
    const auto first = std::ranges::find_if(names, is_instant);
    return InvalidArgument(
        "its columns, from '{}' on, are named for times. To read each as a "
        "snapshot, pass --time-axis 1 --rows {}: and --dt",
        *first, first - names.begin());
  }
  const auto month = [&](size_t j, const char* name) {
    return j < names.size() && PlainName(names[j]).starts_with(name);
  };
  if (month(1, "jan") && month(2, "feb") && month(12, "dec")) {
    return InvalidArgument(
        "it has a row for each year and a column for each month. For a monthly "
        "series, save it with a row for each month. To take each year as one "
        "snapshot, pass --time 0");
  }
  return absl::OkStatus();
}

Variable MakeState(const TableStructure& table, const Grid& grid,
                   const TimeColumns& time) {
  Variable state = MakeVariable("", grid.values);
  state.names = table.names;
  state.column_angles = table.angles;
  state.time_axis = 0;
  state.state_columns = time.state;
  state.time_columns = time.columns;
  for (Index j = 0; j < table.width; ++j) {
    absl::Status fault = CheckColumn(
        table, grid, j, "Mend it, or choose other columns with --columns");
    if (!fault.ok()) state.column_faults[j] = std::move(fault);
    if (table.IsNamed(j) && !table.units[j].empty()) {
      state.column_units[table.names[j]] = table.units[j];
    }
  }
  return state;
}

Variable MakeTimes(const TableStructure& table, const Grid& grid,
                   TimeColumns time) {
  const absl::Status fault =
      CheckColumn(table, grid, time.source, "Mend it, or pass --dt");
  if (!fault.ok()) time.times = fault;
  const std::string name = table.Describe(time.source);
  Variable times = {.name = name, .shape = {grid.rows()}};
  if (time.times.ok()) {
    times = MakeVariable(name, *std::move(time.times));
  } else {  // An error only if the times are needed.
    times.load = [status = time.times.status()](int, Range) { return status; };
  }
  times.auxiliary = true;
  times.unit = time.unit;
  if (time.calendar) times.calendar = ToString(*time.calendar);
  return times;
}

}  // namespace

absl::StatusOr<Contents> ReadTable(const Bytes& bytes,
                                   const std::string& time_column,
                                   const std::string& runs_column,
                                   const std::vector<std::string>& needed,
                                   bool keep_empty_rows) {
  ASSIGN_OR_RETURN(const Bytes text, DecodeText(bytes));
  ASSIGN_OR_RETURN(const TableStructure table, FindStructure(text.view));
  ColumnChoices choices;
  ASSIGN_OR_RETURN(choices.time, FindChoice(table, "--time", time_column));
  ASSIGN_OR_RETURN(choices.runs, FindChoice(table, "--runs", runs_column));
  ASSIGN_OR_RETURN(Grid grid, ReadGrid(text.view, table));
  if (grid.rows() == 0) return InvalidArgument("it has no snapshots");
  if (choices.runs >= 0) RETURN_IF_ERROR(GatherRuns(grid, *choices.runs));
  Contents contents = {.format = "text table", .warnings = table.warnings};
  const std::vector<Index> candidates = FindCandidates(
      table, grid, choices, NameIndex(needed), contents.column_warnings);
  TimeColumns time = FindTimeColumns(table, grid, candidates, choices);
  if (keep_empty_rows && time.source < 0 && time.run_starts.empty()) {
    ASSIGN_OR_RETURN(grid,
                     ReadGrid(text.view, table, /*keep_empty_rows=*/true));
  }
  std::ranges::copy(grid.warnings, std::back_inserter(contents.warnings));
  std::ranges::copy(time.warnings, std::back_inserter(contents.warnings));
  std::ranges::copy(time.column_warnings,
                    std::back_inserter(contents.column_warnings));
  for (const std::string& name : table.names) {
    if (name.find("\uFFFD") == std::string::npos) continue;
    contents.warnings.push_back(fmt::format(
        "the name '{}' has signs in an encoding that cannot be told. To keep "
        "them, save it as UTF-8 (in Excel, \"CSV UTF-8\")",
        name));
    break;
  }
  contents.run_starts = std::move(time.run_starts);
  contents.missing_value = table.missing_value;

  Variable state = MakeState(table, grid, time);
  if (state.state_columns.empty()) {
    return InvalidArgument("it has no column of numbers besides its times");
  }
  state.doubt_about_columns = CheckUpright(table, choices);
  state.doubt_about_columns.Update(time.doubt);
  contents.variables.push_back(std::move(state));
  if (time.source >= 0) {
    contents.variables.push_back(MakeTimes(table, grid, std::move(time)));
    contents.variables[0].time_variable = contents.variables[1].name;
  } else if (table.dt) {
    contents.variables.push_back(MakeVariable("dt", std::vector{*table.dt}));
    contents.variables[1].auxiliary = true;
  }
  contents.lines = std::move(grid.lines);
  return contents;
}

}  // namespace orrery
