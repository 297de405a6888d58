// The files that commands write: states, archives and reports.

#ifndef ORRERY_CLIENT_CLI_OUTPUT_FILES_H_
#define ORRERY_CLIENT_CLI_OUTPUT_FILES_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/session.h"
#include "core/base/status.h"
#include "core/formats/npz.h"
#include "core/formats/pending_file.h"
#include "core/formats/writer.h"
#include "core/model/calibration.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/tensor.pb.h"

namespace orrery::cli {

// Whether the name ends in .vtu or .pvd.
bool IsVtkName(const std::string& path);

// The model, with its mesh in its layout if one of the `outputs` needs that.
absl::StatusOr<v1::Model> GetModelFor(const Client& client,
                                      const std::string& model,
                                      const std::vector<std::string>& outputs);

// Starts a file for states as the service returns them: whole, with NaN at the
// masked points. Refuses to replace one of `inputs`.
absl::StatusOr<StateWriter> CreateStateFile(
    const std::string& path, const std::vector<std::string>& inputs,
    const v1::Layout& layout, const WriteOptions& options = {});

// The layout of a model's forecasts, with the dt of every `every`-th step. An
// `every` below 1 counts as 1.
v1::Layout LayoutOfRuns(const v1::Model& model, int64_t every);

// The options that give those forecasts their times: on the clock of their
// `start` if it has one, or else counted from it. A step is `lags` of the
// model's.
absl::StatusOr<WriteOptions> TimesOfRuns(const v1::Model& model,
                                         const std::optional<RowClock>& start,
                                         int64_t every, double lags = 1);

absl::Status AppendStates(const v1::Tensor& block, StateWriter& writer);

// Starts a file of named arrays. Fails unless the path ends in .npz and is none
// of `inputs`.
absl::StatusOr<NpzWriter> CreateArchive(const std::string& path,
                                        const std::vector<std::string>& inputs);

absl::Status AppendArray(const std::string& name, const v1::Tensor& block,
                         NpzWriter& archive);

// Whether it is a .csv, .nc or VTK file, whose columns or variables have names.
bool NamesItsValues(const std::string& path);

// Writes several states for each time, such as the ends of an interval: side by
// side in a file that names its values, or else as the arrays of an .npz.
class PartsWriter {
 public:
  // An array of the service's, and the name of each state in one of its rows.
  struct Part {
    std::string array;
    std::vector<std::string> names;
  };

  static absl::StatusOr<PartsWriter> Create(
      const std::string& path, const std::vector<std::string>& inputs,
      std::vector<Part> parts, const v1::Layout& layout,
      const WriteOptions& options);

  // The parts of a block come in their order. An .npz keeps other arrays too.
  absl::Status Append(const std::string& name, const v1::Tensor& block);
  absl::Status Finish();

 private:
  std::vector<Part> parts_;
  std::optional<NpzWriter> archive_;
  std::optional<StateWriter> table_;
  Matrix rows_;  // The parts so far of the block under way.
};

// The file of --interval.
inline absl::StatusOr<PartsWriter> CreateInterval(
    const std::string& path, const std::vector<std::string>& inputs,
    const v1::Layout& layout, const WriteOptions& options) {
  return PartsWriter::Create(path, inputs,
                             {{"lower", {"lower"}}, {"upper", {"upper"}}},
                             layout, options);
}

// Gives a request a level if and only if there is a file for its `interval`.
template <typename Request>
absl::Status SettleLevel(const std::string& interval, Request& request) {
  if (interval.empty() && request.has_level())
    return InvalidArgument("--level needs --interval FILE");
  if (!interval.empty() && !request.has_level()) request.set_level(kUsualLevel);
  return absl::OkStatus();
}

// Fails if two outputs of one command are the same file.
absl::Status CheckDistinct(const std::string& output, const std::string& other);

// Fails, before any work is done, unless a report can be written to `path`.
absl::StatusOr<std::unique_ptr<PendingFile>> OpenReport(
    const std::string& path, const std::vector<std::string>& inputs);

// Has the service draw it, with a progress bar, and commits the file.
absl::Status WriteReport(Session& session, v1::ReportRequest request,
                         PendingFile& file);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_OUTPUT_FILES_H_
