// What a reader finds in a file. Readers only list and load; what to take, and
// what it means, is decided once for all formats.

#ifndef ORRERY_CORE_FORMATS_READ_VARIABLE_H_
#define ORRERY_CORE_FORMATS_READ_VARIABLE_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/layout.h"
#include "core/data/row_clock.h"
#include "core/formats/common/stored_array.h"

namespace orrery {

// The times of some snapshots.
struct RowTimes {
  std::vector<double> times = {};
  std::string unit = {};
  // As a Variable's.
  double epoch = 0;
  std::string calendar = {};
  ElementType type = {};

  // What they are counted in and from, without a start or a step.
  RowClock Base() const;
};

// A numeric array in a file.
struct Variable {
  // With its groups, structs or cells: "run/u", "Theta1.time", "x{2}".
  std::string name = {};
  std::vector<Index> shape = {};
  ElementType type = {};
  // The indices `range` of one axis, and all of the others, with NaN for what
  // is missing. Not safe to call from several threads.
  std::function<absl::StatusOr<StoredArray>(int axis, Range range)> load = {};

  // The rest is what only some formats know.
  std::optional<int> time_axis = {};
  // The variable that holds the time of each snapshot. Without a time axis,
  // the whole array is one snapshot.
  std::string time_variable = {};
  // Coordinates, bounds and the like, which are state only if asked for.
  bool auxiliary = false;
  // For a variable of times: its unit, and what turns a value into that unit.
  std::string unit = {};
  double unit_factor = 1;
  // When its count starts, in seconds of its calendar. Only dates have one.
  double epoch = 0;
  std::string calendar = {};

  // For pictures: the unit of the values, and each axis of `shape` or none.
  std::string value_unit = {};
  std::function<std::vector<StateAxis>()> describe_axes = {};

  // The names along the first axis of the state.
  std::vector<std::string> names = {};
  std::map<std::string, std::string> column_units = {};  // By those names.
  std::map<std::string, Turn> column_angles = {};
  // The columns that are state, if not all are.
  std::vector<Index> state_columns = {};
  // Those that tell time or count rows.
  std::set<Index> time_columns = {};
  // Why the user must choose the columns.
  absl::Status doubt_about_columns = {};
  // Why a column cannot be state.
  std::map<Index, absl::Status> column_faults = {};

  Index count() const;
  absl::StatusOr<StoredArray> LoadAll() const;
  absl::StatusOr<std::vector<double>> LoadValues() const;
  // Some entries of a vector of times.
  absl::StatusOr<RowTimes> LoadTimes(Range rows) const;
};

// A variable whose values are at hand.
Variable MakeVariable(std::string name, const StoredArray& array);
Variable MakeVariable(std::string name, std::vector<double> values);

// The whole array as one snapshot: with a time axis of length 1 in front.
Variable AsSnapshot(const Variable& variable);

// An axis, with the values of `coordinates` if that is not null and has them.
StateAxis DescribeAxis(const std::string& name, const Variable* coordinates);

// Deflate cannot shrink anything to less than a 1032nd.
inline constexpr Index kMaxCompression = 2000;

// Fails if the variable's shape cannot come out of `held` bytes of a file.
absl::Status CheckClaim(const Variable& variable, Index held,
                        Index compression = kMaxCompression);

struct Contents {
  std::string format = {};
  std::vector<Variable> variables = {};
  // What else it holds that may be data, but cannot be read.
  std::vector<std::string> unread = {};
  // Whether time is the first axis unless something shows otherwise.
  bool time_comes_first = true;
  // The line of a text file on which each row stands, counted from 1.
  std::vector<Index> lines = {};
  // If it is several files that were joined: the one that starts at each row.
  std::map<Index, std::string> files = {};
  // In a table of several runs, the first row of each but the first.
  std::vector<Index> run_starts = {};
  // The number that a table says it writes for a missing value.
  std::optional<double> missing_value = {};
  std::vector<std::string> warnings = {};
  // Warnings about the choice of columns, for when the user has made none.
  std::vector<std::string> column_warnings = {};

  // Null if there is none of that name.
  const Variable* Find(std::string_view name) const;
};

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_VARIABLE_H_
