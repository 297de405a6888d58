// Writes states to a file as they are computed.

#ifndef ORRERY_CORE_FORMATS_WRITER_H_
#define ORRERY_CORE_FORMATS_WRITER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/base/progress.h"
#include "core/data/layout.h"
#include "core/data/row_clock.h"

namespace orrery {

class StateSink;

struct WriteOptions {
  // The time of the first row (of each member), if there is no clock.
  double start_time = 0;
  // For an ensemble, (members, steps, state...): the rows of each member.
  std::optional<Index> steps_per_member = {};
  // The clock of the rows from each key on, the first of which is 0. A .csv or
  // .nc file counts all times as that one does.
  std::map<Index, RowClock> clocks = {};
  // For a .csv or .nc file whose rows are no times, but modes or the like: what
  // is known of each. The first names the dimension.
  std::vector<StateAxis> row_labels = {};
};

// Writes (rows, state...) in the format that the path's extension names, with
// NaN at masked points and complex values as such. The file has as many rows as
// were appended, and appears only when Finish succeeds.
class StateWriter {
 public:
  static absl::StatusOr<StateWriter> Create(const std::string& path,
                                            StateLayout layout,
                                            const WriteOptions& options = {});
  StateWriter(StateWriter&&) noexcept;
  StateWriter& operator=(StateWriter&&) noexcept;
  ~StateWriter();

  // `states` is (rows, layout.size()).
  absl::Status Append(ConstMatrixRef states);
  // A member that was cut short is filled up with NaN.
  absl::Status Finish(const Progress& progress = {});

  // Whether reading the file gives dt back.
  bool stores_dt() const;

 private:
  StateWriter(StateLayout layout, const WriteOptions& options,
              std::unique_ptr<StateSink> sink);

  StateLayout layout_;
  WriteOptions options_;
  std::unique_ptr<StateSink> sink_;
  Index rows_ = 0;
};

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_WRITER_H_
