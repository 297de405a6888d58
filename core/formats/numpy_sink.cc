#include <utility>

#include "core/base/status.h"
#include "core/formats/npy.h"
#include "core/formats/npz.h"
#include "core/formats/pending_file.h"
#include "core/formats/sink.h"

namespace orrery {
namespace {

// Writes a .npy file, and for an archive packs that at the end.
class NumpySink : public StateSink {
 public:
  NumpySink(SinkSpec spec, bool archive, std::unique_ptr<PendingFile> file)
      : spec_(std::move(spec)), archive_(archive), file_(std::move(file)) {}

  static SinkOr Create(const SinkSpec& spec, bool archive) {
    ASSIGN_OR_RETURN(auto file, PendingFile::Create(spec.path));
    RETURN_IF_ERROR(file->Append(Header(spec, 0)));
    return std::make_unique<NumpySink>(spec, archive, std::move(file));
  }

  absl::Status Append(const Matrix& fields) override {
    return file_->Append(AsBytes(fields.data(), fields.size()));
  }

  absl::Status Finish(Index rows) override {
    RETURN_IF_ERROR(file_->RewriteStart(Header(spec_, rows)));
    if (!archive_) return file_->Commit();
    ASSIGN_OR_RETURN(const Bytes data, MapFile(file_->temporary_path()));
    std::map<std::string, std::vector<std::string_view>> arrays = {
        {"data", {data.view}}};
    const std::string scalar = FormatNpyHeader({});
    const StateLayout& layout = spec_.layout;
    const std::string names = FormatNpyTexts(layout.names, /*list=*/true);
    const std::string unit = FormatNpyTexts({layout.time_unit}, /*list=*/false);
    if (layout.dt) arrays["dt"] = {scalar, AsBytes(&*layout.dt, 1)};
    if (!layout.names.empty()) arrays[kNpzColumns] = {names};
    if (!layout.time_unit.empty()) arrays[kNpzTimeUnit] = {unit};
    RETURN_IF_ERROR(WriteNpz(spec_.path, arrays));
    file_.reset();
    return absl::OkStatus();
  }

  bool stores_dt() const override { return archive_; }

 private:
  static std::string Header(const SinkSpec& spec, Index rows) {
    return FormatNpyHeader(spec.Shape(rows),
                           spec.layout.complex ? "<c16" : "<f8");
  }

  SinkSpec spec_;
  bool archive_;
  std::unique_ptr<PendingFile> file_;
};

}  // namespace

SinkOr MakeNpySink(const SinkSpec& spec) {
  return NumpySink::Create(spec, /*archive=*/false);
}

SinkOr MakeNpzSink(const SinkSpec& spec) {
  return NumpySink::Create(spec, /*archive=*/true);
}

}  // namespace orrery
