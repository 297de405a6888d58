// Opens users' files as Snapshots. docs/files.md gives the rules.

#ifndef ORRERY_CORE_FORMATS_OPEN_H_
#define ORRERY_CORE_FORMATS_OPEN_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/data/snapshots.h"
#include "core/formats/bytes.h"

namespace orrery {

// A Python slice with a positive step.
struct Slice {
  std::optional<Index> start = {};
  std::optional<Index> stop = {};
  Index step = 1;
  // In place of start or stop: from 0 to 100, and rounded to the nearest index.
  std::optional<double> start_percent = {};
  std::optional<double> stop_percent = {};

  // The indices that it spans among `length`, before the step is taken.
  Range Within(Index length) const;
};

// Parses START:STOP[:STEP], where any part may be left out, and START and STOP
// may be percentages, such as 80% or -20%.
absl::StatusOr<Slice> ParseSlice(std::string_view text);

// Each option applies to every file, and messages call it by its flag.
struct OpenOptions {
  // --rows, of each file or of files that are joined. A step multiplies dt.
  Slice rows = {};
  // --var. Several are joined into one state.
  std::vector<std::string> variables = {};
  // Without --var: what to read from a file that has them all, such as the
  // variables that a model was fitted to.
  std::vector<std::string> usual_variables = {};
  // --columns: names, or positions counted from 0.
  std::vector<std::string> columns = {};
  // --inputs. If the files have these as variables, they are read apart from
  // the state, even if --var or --columns name them too. Otherwise nothing
  // changes.
  std::vector<std::string> inputs = {};
  // --time-axis, counted from 0, or from the end if negative.
  std::optional<int> time_axis = {};
  // --dt: the time between the file's rows.
  std::optional<double> dt = {};
  // --missing interpolate.
  bool interpolate_missing = false;
  // Leaves a table's empty cells to whoever reads them, as the states of a plan
  // of future inputs are empty.
  bool allow_gaps = false;
  // A row of empty cells is a step too, unless the table has times.
  bool keep_empty_rows = false;
  // --resample: the even step to interpolate to.
  std::optional<double> resample = {};
  // --time: the column of a table that holds its times, or "none".
  std::string time = {};
  // --runs: the column of a table that changes where a new run starts, or
  // "none".
  std::string runs = {};
  // --missing-value: a number that stands for a missing value.
  std::optional<double> missing_value = {};
  // --series: each file is one snapshot.
  bool series = false;
  // --separate: files stay apart even where their times follow on.
  bool separate = false;

  // Mesh files are decoded as they are opened, which `progress` hears of. Only
  // the `needed` ones among the selected rows can be read afterwards.
  Slice needed = {};
  Progress progress = {};

  // For processes that each read a part, and cannot search all rows for the
  // mask. It is `mask`, or else that of the first row, and rows are checked
  // against it as they are read.
  bool presume_mask = false;
  std::optional<std::vector<Index>> mask = {};
};

// What was understood of one file.
struct FileSummary {
  std::string name;
  std::string format;  // Such as "NumPy .npy" or "NetCDF".
  // The variables that were read. Empty if the format does not name them.
  std::vector<std::string> variables;
  // The first of them as it is stored, and which of its axes is time.
  std::vector<Index> shape;
  std::string element_type;  // Such as "float32".
  int time_axis = 0;
  // The variable or column that gave dt, if one did.
  std::string time_source;
};

struct OpenedData {
  Snapshots snapshots;
  std::vector<FileSummary> files;
  std::vector<std::string> warnings;
  std::optional<Snapshots> inputs = {};  // Those that were read apart.
};

// Opens the files as trajectories of one system, each by what it holds and not
// by its extension. Files that follow on in time are one trajectory. Arrays
// stay in their files where they can, and Snapshots::CheckUnchanged tells
// whether those have been written to since. The first call installs a handler
// of SIGBUS, so that a file may even shrink. Opening does not read every value:
// Snapshots::CheckFinite finds an occasional NaN.
absl::StatusOr<OpenedData> OpenFiles(const std::vector<std::string>& paths,
                                     const OpenOptions& options = {});

// The same for bytes from a stranger, which no other library may parse: it
// takes only a .npy file or a text table. Messages call it `name`.
absl::StatusOr<OpenedData> OpenUpload(const Bytes& bytes,
                                      const std::string& name,
                                      const OpenOptions& options = {});

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_OPEN_H_
