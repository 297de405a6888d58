#include "client/cli/output_files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "client/cli/progress_bar.h"
#include "client/cli/text.h"
#include "core/base/status.h"
#include "core/formats/pending_file.h"
#include "core/formats/places.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"

namespace orrery::cli {

namespace {

absl::StatusOr<StateWriter> CreateWhole(const std::string& path,
                                        const std::vector<std::string>& inputs,
                                        StateLayout layout,
                                        const WriteOptions& options) {
  RETURN_IF_ERROR(CheckNotAnInput(path, inputs));
  layout.masked.clear();
  return StateWriter::Create(path, std::move(layout), options);
}

}  // namespace

bool IsVtkName(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".vtu") ||
         absl::EndsWithIgnoreCase(path, ".pvd");
}

absl::StatusOr<v1::Model> GetModelFor(const Client& client,
                                      const std::string& model,
                                      const std::vector<std::string>& outputs) {
  ASSIGN_OR_RETURN(v1::Model found, client.GetModel(model));
  if (found.layout().fields().empty() ||
      std::ranges::none_of(outputs, IsVtkName))
    return found;
  v1::Mesh mesh;
  RETURN_IF_ERROR(client
                      .GetMesh(FullName(found),
                               [&](const std::string& name, v1::Tensor array) {
                                 (*mesh.mutable_arrays())[name] =
                                     std::move(array);
                                 return absl::OkStatus();
                               })
                      .status());
  found.mutable_layout()->set_mesh(mesh.SerializeAsString());
  return found;
}

absl::StatusOr<StateWriter> CreateStateFile(
    const std::string& path, const std::vector<std::string>& inputs,
    const v1::Layout& layout, const WriteOptions& options) {
  ASSIGN_OR_RETURN(StateLayout whole, FromProto(layout));
  return CreateWhole(path, inputs, std::move(whole), options);
}

v1::Layout LayoutOfRuns(const v1::Model& model, int64_t every) {
  v1::Layout layout = model.layout();
  const double rows = static_cast<double>(model.lag()) *
                      static_cast<double>(std::max<int64_t>(1, every));
  if (layout.has_dt() || rows > 1)
    layout.set_dt((layout.has_dt() ? layout.dt() : 1) * rows);
  return layout;
}

absl::StatusOr<WriteOptions> TimesOfRuns(const v1::Model& model,
                                         const std::optional<RowClock>& start,
                                         int64_t every, double lags) {
  StateLayout layout;
  if (model.layout().has_dt()) layout.dt = model.layout().dt();
  layout.time_unit = model.layout().time_unit();
  every = std::max<int64_t>(1, every);
  const double rows = lags * static_cast<double>(model.lag());
  WriteOptions options = {layout.step() * rows * static_cast<double>(every)};
  if (const auto clock = ClockOfRun(start, layout, rows, every))
    options.clocks[0] = *clock;
  return options;
}

absl::Status AppendStates(const v1::Tensor& block, StateWriter& writer) {
  ASSIGN_OR_RETURN(const Matrix states, ToMatrix(block));
  return states.size() == 0 ? absl::OkStatus() : writer.Append(states);
}

absl::StatusOr<NpzWriter> CreateArchive(
    const std::string& path, const std::vector<std::string>& inputs) {
  if (!absl::EndsWithIgnoreCase(path, ".npz")) {
    return InvalidArgument(
        "the name {} must end in .npz, as it holds several arrays", path);
  }
  RETURN_IF_ERROR(CheckNotAnInput(path, inputs));
  return NpzWriter::Create(path);
}

absl::Status AppendArray(const std::string& name, const v1::Tensor& block,
                         NpzWriter& archive) {
  ASSIGN_OR_RETURN(const Array rows, FromProto(block));
  return archive.Append(name, rows);
}

bool NamesItsValues(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".csv") ||
         absl::EndsWithIgnoreCase(path, ".nc") || IsVtkName(path);
}

absl::StatusOr<PartsWriter> PartsWriter::Create(
    const std::string& path, const std::vector<std::string>& inputs,
    std::vector<Part> parts, const v1::Layout& layout,
    const WriteOptions& options) {
  PartsWriter writer;
  if (absl::EndsWithIgnoreCase(path, ".npz")) {
    ASSIGN_OR_RETURN(writer.archive_, CreateArchive(path, inputs));
    return writer;
  }
  if (!NamesItsValues(path)) {
    return InvalidArgument(
        "the name {} must end in .npz, .nc, .csv, .vtu or .pvd, as it holds "
        "several arrays",
        path);
  }
  std::vector<std::string> names;
  for (const Part& part : parts)
    names.insert(names.end(), part.names.begin(), part.names.end());
  ASSIGN_OR_RETURN(StateLayout one, FromProto(layout));
  if (IsVtkName(path)) {
    ASSIGN_OR_RETURN(one, AsMesh(std::move(one)));
  }
  ASSIGN_OR_RETURN(writer.table_,
                   CreateWhole(path, inputs, one.Stacked(names), options));
  writer.parts_ = std::move(parts);
  return writer;
}

absl::Status PartsWriter::Append(const std::string& name,
                                 const v1::Tensor& block) {
  if (archive_) return AppendArray(name, block, *archive_);
  if (!table_ || std::ranges::count(parts_, name, &Part::array) == 0)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const Matrix part, ToMatrix(block));
  if (rows_.size() > 0 && rows_.rows() != part.rows())
    return absl::InternalError("the parts of a result differ in length");
  rows_.conservativeResize(part.rows(), rows_.cols() + part.cols());
  rows_.rightCols(part.cols()) = part;
  if (name != parts_.back().array) return absl::OkStatus();
  return table_->Append(std::exchange(rows_, {}));
}

absl::Status PartsWriter::Finish() {
  ProgressBar bar;
  if (archive_) return archive_->Finish(bar.AsProgress());
  return table_ ? table_->Finish(bar.AsProgress()) : absl::OkStatus();
}

absl::Status CheckDistinct(const std::string& output,
                           const std::string& other) {
  namespace fs = std::filesystem;
  if (output.empty() || other.empty() ||
      fs::weakly_canonical(fs::absolute(output)) !=
          fs::weakly_canonical(fs::absolute(other))) {
    return absl::OkStatus();
  }
  return InvalidArgument("two outputs are both {}: give each a file of its own",
                         output);
}

absl::StatusOr<std::unique_ptr<PendingFile>> OpenReport(
    const std::string& path, const std::vector<std::string>& inputs) {
  if (!absl::EndsWithIgnoreCase(path, ".html") &&
      !absl::EndsWithIgnoreCase(path, ".htm")) {
    return InvalidArgument("-o is '{}', but a report's name must end in .html",
                           path);
  }
  RETURN_IF_ERROR(CheckNotAnInput(path, inputs));
  return PendingFile::Create(path);
}

absl::Status WriteReport(Session& session, v1::ReportRequest request,
                         PendingFile& file) {
  request.set_seed(session.options().seed.value_or(0));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ProgressBar bar;
  RETURN_IF_ERROR(client.Report(request, [&](const v1::ReportResponse& part) {
    return part.has_working()
               ? bar.Update(part.working().stage(), part.working().fraction())
               : file.Append(part.data());
  }));
  return file.Commit();
}

}  // namespace orrery::cli
