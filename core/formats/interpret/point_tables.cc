#include "core/formats/interpret/point_tables.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/status.h"
#include "core/data/stitch.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"

namespace orrery {
namespace {

// Some columns of a table, laid end to end as one row.
class ColumnsAsRow : public Source {
 public:
  ColumnsAsRow(SourcePtr table, std::vector<Index> columns)
      : table_(std::move(table)), columns_(std::move(columns)) {}

  Index rows() const override { return 1; }
  Index cols() const override { return table_->rows() * std::ssize(columns_); }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    const Index points = table_->rows();
    Matrix part;
    for (Index at = cols.begin; at < cols.end && rows.size() > 0;
         at += part.rows()) {
      const Index column = columns_[at / points];
      const Index first = at % points;
      part.resize(std::min(points - first, cols.end - at), 1);
      RETURN_IF_ERROR(table_->Read({first, first + part.rows()},
                                   {column, column + 1}, part));
      out.middleCols(at - cols.begin, part.rows()) = part.transpose();
    }
    return absl::OkStatus();
  }

 private:
  SourcePtr table_;
  std::vector<Index> columns_;
};

absl::StatusOr<Matrix> ValuesOfTable(const Variable& table) {
  ASSIGN_OR_RETURN(const std::vector<double> values, table.LoadValues());
  return Matrix(Matrix::Map(values.data(), table.shape[0], table.shape[1]));
}

bool SameColumn(const Matrix& a, const Matrix& b, Index j) {
  const auto x = a.col(j).array();
  const auto y = b.col(j).array();
  return (x == y || (x.isNaN() && y.isNaN())).all();
}

bool IsUniform(const Matrix& table, Index j) {
  const auto x = table.col(j).array();
  return (x == x(0)).all() || x.isNaN().all();
}

std::string ColumnName(const Variable& table, Index j) {
  return table.names.empty() ? "" : table.names[j];
}

std::string DescribeTableColumn(const Variable& table, Index j) {
  const std::string name = ColumnName(table, j);
  return name.empty() ? fmt::format("column {}", j) : "column '" + name + "'";
}

}  // namespace

absl::StatusOr<bool> AreSnapshotTables(const Contents& a, const Contents& b) {
  const Variable& table = a.variables[0];
  if (table.shape != b.variables[0].shape ||
      table.names != b.variables[0].names) {
    return false;
  }
  ASSIGN_OR_RETURN(const Matrix first, ValuesOfTable(table));
  ASSIGN_OR_RETURN(const Matrix second, ValuesOfTable(b.variables[0]));
  const Variable* times =
      table.time_variable.empty() ? nullptr : a.Find(table.time_variable);
  bool differ = false;
  std::vector<Index> coordinates;
  std::optional<Index> shared;
  for (Index j = 0; j < first.cols(); ++j) {
    const std::string name = ColumnName(table, j);
    if (IsUniform(first, j)) {
      differ = differ || !SameColumn(first, second, j);
    } else if (times != nullptr && table.time_columns.contains(j) &&
               (!times->unit.empty() ||
                ClassifyTimeName(name) != TimeName::kNo)) {
      return false;
    } else if (!SameColumn(first, second, j)) {
      differ = true;
    } else if (IsCoordinateName(name)) {
      coordinates.push_back(j);
    } else if (std::ranges::count(table.state_columns, j) > 0) {
      shared = shared.value_or(j);
    }
  }
  if (!differ) return false;
  if (!coordinates.empty()) {
    // An instrument may count its samples under the name X.
    const auto x = first.col(coordinates[0]);
    if (coordinates.size() > 1 || x(1) != x(0) + 1 ||
        x(x.size() - 1) != x(0) + static_cast<double>(x.size() - 1)) {
      return true;
    }
    shared = coordinates[0];
  } else if (!shared || first.rows() < 4 ||
             (times != nullptr && a.run_starts.empty())) {
    return false;
  }
  return InvalidArgument(
      "{} is the same in both, so their rows may be points and not times. Pass "
      "--series if each file is one snapshot, or --separate if each is a run",
      DescribeTableColumn(table, *shared));
}

std::string PointTables::NameOf(Index column) const {
  return ColumnName(first_, column);
}

absl::Status PointTables::Add(const Contents& table, const std::string& name) {
  const Variable& own = table.variables[0];
  ASSIGN_OR_RETURN(const Matrix values, ValuesOfTable(own));
  if (empty()) {
    first_ = own;
    missing_value_ = table.missing_value;
    first_values_ = values;
    columns_.resize(values.cols());
  } else if (own.shape != first_.shape || own.names != first_.names) {
    return InvalidArgument(
        "the snapshots of a series need the same points and columns, but it "
        "has {} rows of {} columns ({}), and {} has {} of {} ({})",
        own.shape[0], own.shape[1], ListNames(own.names), tables_[0].name,
        first_.shape[0], first_.shape[1], ListNames(first_.names));
  }
  for (Index j = 0; j < values.cols(); ++j) {
    Column& column = columns_[j];
    if (own.column_faults.contains(j)) {
      if (std::ranges::count(own.state_columns, j) > 0 ||
          (!empty() && !column.text)) {
        return own.column_faults.at(j);
      }
      column.text = true;
    }
    if (column.changed_in.empty() && !SameColumn(first_values_, values, j)) {
      column.changed_in = name;
    }
    column.uniform = column.uniform && IsUniform(values, j);
    if (column.uniform) column.values.push_back(values(0, j));
  }
  ASSIGN_OR_RETURN(const StoredArray array, own.LoadAll());
  tables_.push_back({array.AsSource(0), name});
  return absl::OkStatus();
}

// On a regular grid, each coordinate holds its value for as many rows as the
// faster ones take to go through all of theirs.
void PointTables::DescribeGrid(StateLayout& layout) const {
  const Index points = first_values_.rows();
  std::map<Index, Index, std::greater<>> by_period;
  for (Index j = 0; j < std::ssize(columns_); ++j) {
    const Column& column = columns_[j];
    if (column.uniform || !column.changed_in.empty() ||
        !IsCoordinateName(NameOf(j))) {
      continue;
    }
    const auto x = first_values_.col(j);
    const auto next = std::find_if(x.begin() + 1, x.end(),
                                   [&](double value) { return value != x(0); });
    if (!by_period.emplace(next - x.begin(), j).second) return;
  }
  std::vector<Index> shape = {layout.shape[0]};
  std::vector<StateAxis> axes;
  Index cycle = points;
  for (const auto& [period, j] : by_period) {
    if (cycle % period != 0) return;
    std::vector<double> places;
    for (Index i = 0; i < points; ++i) {
      if (i < cycle && i % period == 0) places.push_back(first_values_(i, j));
      if (first_values_(i, j) != places[i % cycle / period]) return;
    }
    if (!std::ranges::is_sorted(places) &&
        !std::ranges::is_sorted(places, std::greater<>())) {
      return;
    }
    shape.push_back(std::ssize(places));
    Variable coordinates = MakeVariable("", std::move(places));
    if (first_.column_units.contains(NameOf(j)))
      coordinates.value_unit = first_.column_units.at(NameOf(j));
    axes.push_back(DescribeAxis(NameOf(j), &coordinates));
    cycle = period;
  }
  if (axes.empty() || cycle != 1) return;
  layout.shape = std::move(shape);
  layout.axes = std::move(axes);
}

void PointTables::DescribeCloud(StateLayout& layout) const {
  Matrix points = Matrix::Zero(first_values_.rows(), 3);
  bool spread = false;
  for (Index j = 0, axis = 0; j < std::ssize(columns_) && axis < 3; ++j) {
    const Column& column = columns_[j];
    if (column.text || !column.changed_in.empty() ||
        !IsCoordinateName(NameOf(j)))
      continue;
    points.col(axis++) = first_values_.col(j);
    spread = spread || !column.uniform;
  }
  // Points that lack a coordinate have no mesh.
  if (spread)
    layout.mesh =
        Mesh::Take({{"mesh_points", ToArray(points)}}).value_or(nullptr);
  for (size_t i = 0; layout.mesh && i < layout.names.size(); ++i)
    layout.fields.push_back({layout.names[i]});
}

absl::StatusOr<PointTables::Series> PointTables::Finish(
    const std::vector<std::string>& columns,
    std::vector<std::string>& warnings) && {
  const bool any_changes = std::ranges::any_of(
      columns_, [](const Column& one) { return !one.changed_in.empty(); });
  RowTimes clock;
  std::vector<Index> chosen;
  std::vector<std::string> steady;
  std::optional<Index> moving;
  for (Index j = 0; j < std::ssize(columns_); ++j) {
    const Column& column = columns_[j];
    const bool changes = !column.changed_in.empty();
    const TimeName time = ClassifyTimeName(NameOf(j));
    if (column.text) continue;
    if (IsCoordinateName(NameOf(j))) {
      if (changes) moving = moving.value_or(j);
    } else if (column.uniform && time > TimeName::kIfEven) {
      if (changes && (clock.times.empty() || time == TimeName::kYes))
        clock = {column.values, TimeUnitIn(NameOf(j))};
    } else if (changes || !any_changes) {
      chosen.push_back(j);
    } else {
      steady.push_back(DescribeTableColumn(first_, j));
    }
  }
  StateLayout layout;
  if (!columns.empty()) {
    layout.shape = {std::ssize(columns_)};
    layout.names = first_.names;
    ASSIGN_OR_RETURN(chosen, FindColumns(layout, columns));
  } else if (chosen.empty() && !moving) {
    return InvalidArgument("{} has no column of values besides its coordinates",
                           tables_[0].name);
  } else if (!steady.empty()) {
    warnings.push_back(
        "what is the same in every file is left out, unless --columns names "
        "it: " +
        ListNames(steady));
  }
  if (moving && std::ranges::count(chosen, *moving) == 0) {
    return InvalidArgument(
        "{} differs between {} and {}, so their rows are not the same points. "
        "Sort them alike or, if the points move, make it part of the state "
        "with --columns",
        DescribeTableColumn(first_, *moving), tables_[0].name,
        columns_[*moving].changed_in);
  }
  layout = {};
  layout.shape = {std::ssize(chosen), first_values_.rows()};
  for (const Index j : chosen) {
    if (!first_.names.empty()) layout.names.push_back(NameOf(j));
    if (first_.column_units.contains(NameOf(j)))
      layout.units[NameOf(j)] = first_.column_units.at(NameOf(j));
  }
  DescribeGrid(layout);
  if (layout.axes.empty()) DescribeCloud(layout);
  for (Trajectory& table : tables_) {
    table.source = std::make_shared<ColumnsAsRow>(table.source, chosen);
  }
  ASSIGN_OR_RETURN(Snapshots snapshots,
                   Snapshots::Create(std::move(layout), std::move(tables_)));
  return Series{std::move(snapshots), std::move(clock), missing_value_};
}

}  // namespace orrery
