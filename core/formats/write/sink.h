// What StateWriter needs of an output format.

#ifndef ORRERY_CORE_FORMATS_WRITE_SINK_H_
#define ORRERY_CORE_FORMATS_WRITE_SINK_H_

#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/pending_file.h"
#include "core/formats/writer.h"

namespace orrery {

// Consecutive rows of one member of an ensemble, or of the only run.
struct MemberRows {
  Index member = 0;
  Range steps;
  Index offset = 0;  // Among the rows that were split.
};

struct SinkSpec {
  std::shared_ptr<PendingFile> file;
  StateLayout layout;
  WriteOptions options;  // With a clock.

  // The shape of the whole array once it has that many rows.
  std::vector<Index> Shape(Index rows) const;
  // Which of its axes is time.
  size_t RowAxis() const { return options.steps_per_member ? 1 : 0; }
  // The rows that a format with chunks should keep in one.
  Index ChunkRows() const;
  // What the times are counted in.
  const RowClock& clock() const { return options.clocks.begin()->second; }
  double TimeOf(Index step) const;
  // Where `count` rows go that follow the first `written`.
  std::vector<MemberRows> SplitByMember(Index written, Index count) const;
};

class StateSink {
 public:
  explicit StateSink(SinkSpec spec) : spec_(std::move(spec)) {}
  virtual ~StateSink() = default;

  virtual absl::Status Open() { return absl::OkStatus(); }
  // `fields` has a column for every point, masked or not (two if complex).
  virtual absl::Status Append(Index written, const Matrix& fields) = 0;
  // Commits the file.
  virtual absl::Status Finish(Index rows, const Progress& progress) = 0;
  virtual bool stores_dt() const { return true; }

 protected:
  const SinkSpec& spec() const { return spec_; }
  PendingFile& file() const { return *spec_.file; }

 private:
  SinkSpec spec_;
};

std::unique_ptr<StateSink> MakeNpySink(const SinkSpec& spec);
std::unique_ptr<StateSink> MakeNpzSink(const SinkSpec& spec);
std::unique_ptr<StateSink> MakeCsvSink(const SinkSpec& spec);
std::unique_ptr<StateSink> MakeHdf5Sink(const SinkSpec& spec);
std::unique_ptr<StateSink> MakeNetcdfSink(const SinkSpec& spec);
std::unique_ptr<StateSink> MakeVtuSink(const SinkSpec& spec);
std::unique_ptr<StateSink> MakePvdSink(const SinkSpec& spec);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_WRITE_SINK_H_
