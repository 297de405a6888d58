#include "core/formats/open.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/formats/common/input_file.h"
#include "core/formats/common/library_lock.h"
#include "core/formats/common/npy.h"
#include "core/formats/interpret/choose.h"
#include "core/formats/interpret/sequence.h"
#include "core/formats/mesh/open_meshes.h"
#include "core/formats/read/readers.h"

namespace orrery {
namespace {

using namespace std::string_view_literals;

enum class Format { kNpy, kTable, kNpz, kMatlab, kMatlab73, kNetcdf, kHdf5 };

bool IsHdf5(std::string_view bytes) {
  // The signature may follow a user's block of 512, 1024, ... bytes.
  for (size_t at = 0; at < bytes.size(); at = std::max<size_t>(512, 2 * at)) {
    if (bytes.substr(at).starts_with("\x89HDF\r\n")) return true;
  }
  return false;
}

Format Recognize(std::string_view bytes, const std::string& name) {
  if (bytes.starts_with(kNpyMagic)) return Format::kNpy;
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) {
    return Format::kNpz;
  }
  if (bytes.starts_with("CDF") && bytes.size() > 3 && bytes[3] <= 5) {
    return Format::kNetcdf;
  }
  const auto mark = bytes.size() < 128 ? ""sv : bytes.substr(124, 4);
  if (mark == "\0\1IM"sv || mark == "\1\0MI"sv ||
      (bytes.size() < 128 && bytes.starts_with("MATLAB ")))
    return Format::kMatlab;
  if (mark == "\0\2IM"sv || mark == "\2\0MI"sv) return Format::kMatlab73;
  if (IsHdf5(bytes)) return Format::kHdf5;
  // MATLAB 4 has no signature, but starts with a small binary number.
  if (absl::EndsWithIgnoreCase(name, ".mat") &&
      bytes.substr(0, 4).find('\0') != std::string_view::npos) {
    return Format::kMatlab;
  }
  return absl::EndsWithIgnoreCase(name, ".npy") ? Format::kNpy : Format::kTable;
}

absl::StatusOr<Contents> Read(Format format, const std::string& path,
                              const Bytes& bytes, const OpenOptions& options) {
  if (format != Format::kTable && !(options.time + options.runs).empty()) {
    return InvalidArgument(
        "--time and --runs name columns of a text table, which it is not");
  }
  switch (format) {
    case Format::kNpy:
      return ReadNpy(bytes);
    case Format::kTable:
      RETURN_IF_ERROR(CheckNotForeign(bytes.view));
      return ReadTable(bytes, options.time, options.runs,
                       options.usual_variables, options.keep_empty_rows);
    case Format::kNpz:
      return ReadNpz(bytes);
    case Format::kMatlab:
      return ReadMatlab(path, bytes);
    case Format::kMatlab73:
      return ReadMatlab73(path, bytes);
    case Format::kNetcdf:
      return ReadNetcdf(path, bytes);
    case Format::kHdf5:
      break;
  }
  return absl::EndsWithIgnoreCase(path, ".nc") ||
                 absl::EndsWithIgnoreCase(path, ".nc4") || HasNetcdfMark(path)
             ? ReadNetcdf(path, bytes)
             : ReadHdf5(path, bytes);
}

absl::Status CheckOptions(const OpenOptions& options) {
  for (const auto& [flag, step] : {std::pair("--dt", options.dt),
                                   std::pair("--resample", options.resample)}) {
    if (step && !(*step > 0 && std::isfinite(*step))) {
      return InvalidArgument("{} is {}, but must be positive and finite", flag,
                             *step);
    }
  }
  if (options.series && (options.separate || options.time_axis)) {
    return InvalidArgument(
        "--series makes one trajectory of whole files, so it cannot go with "
        "--separate or --time-axis");
  }
  if (options.rows.step < 1) {
    return InvalidArgument("the step of --rows is {}, but must be positive",
                           options.rows.step);
  }
  return absl::OkStatus();
}

// The files' states and, apart from them, the variables that are inputs.
class Sequences {
 public:
  Sequences(OpenOptions options, size_t files)
      : options_(std::move(options)), files_(files) {}

  absl::Status Add(Contents contents, const std::string& name) {
    if (!states_) Begin(contents);
    if (inputs_) {
      RETURN_IF_ERROR(inputs_->Add(contents, name));
      std::erase_if(contents.variables,
                    [&](const Variable& one) { return IsInput(one.name); });
    }
    return states_->Add(std::move(contents), name);
  }

  absl::StatusOr<OpenedData> Finish() && {
    if (!states_) return InvalidArgument("no data file is given");
    ASSIGN_OR_RETURN(OpenedData opened, std::move(*states_).Finish());
    if (!inputs_) return opened;
    ASSIGN_OR_RETURN(OpenedData inputs, std::move(*inputs_).Finish());
    opened.inputs = std::move(inputs.snapshots);
    return opened;
  }

 private:
  bool IsInput(const std::string& name) const {
    return std::ranges::count(options_.inputs, name) > 0;
  }

  void Begin(const Contents& first) {
    if (!options_.inputs.empty() && first.lines.empty() &&
        ChooseRuns(first, options_.inputs).ok()) {
      for (auto* names :
           {&options_.variables, &options_.usual_variables, &options_.columns})
        std::erase_if(*names, std::bind_front(&Sequences::IsInput, this));
      input_options_ = options_;
      input_options_.variables = options_.inputs;
      input_options_.columns.clear();
      input_options_.time_axis.reset();
      inputs_.emplace(input_options_, files_);
    }
    states_.emplace(options_, files_);
  }

  OpenOptions options_;
  OpenOptions input_options_;
  size_t files_;
  std::optional<FileSequence> states_;
  std::optional<FileSequence> inputs_;
};

absl::Status AddFile(const absl::StatusOr<Bytes>& mapped,
                     const std::string& name, const OpenOptions& options,
                     bool upload, Sequences& sequence) {
  if (!mapped.ok()) return Within(name, mapped.status());
  const Bytes& bytes = *mapped;
  const auto file = InputFile::Of(bytes);
  std::optional<LibraryLock> lock;
  const auto read = [&]() -> absl::StatusOr<Contents> {
    if (bytes.view.empty()) return InvalidArgument("it is empty");
    const Format format = Recognize(bytes.view, name);
    if (upload && format > Format::kTable) {
      return InvalidArgument(
          "an upload must be a .npy file or a text table. `orrery data add` "
          "sends the other formats");
    }
    if (format >= Format::kMatlab) {
      if (!file) {
        return InvalidArgument(
            "a pipe can carry only NumPy files and text. Save it to a file");
      }
      lock.emplace();
    }
    return Read(format, name, bytes, options);
  };
  absl::StatusOr<Contents> contents = read();
  absl::Status added = contents.ok() ? sequence.Add(*std::move(contents), name)
                                     : Within(name, contents.status());
  const absl::Status same = file ? file->CheckAtPath() : absl::OkStatus();
  return same.ok() ? added : Within(name, same);
}

}  // namespace

absl::StatusOr<OpenedData> OpenFiles(const std::vector<std::string>& paths,
                                     const OpenOptions& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  if (std::ranges::any_of(paths, IsMeshPath)) return OpenMeshes(paths, options);
  Sequences sequence(options, paths.size());
  for (const std::string& path : paths) {
    RETURN_IF_ERROR(AddFile(InputFile::Open(path, InputFile::kUser), path,
                            options, /*upload=*/false, sequence));
  }
  return std::move(sequence).Finish();
}

absl::StatusOr<OpenedData> OpenUpload(const Bytes& bytes,
                                      const std::string& name,
                                      const OpenOptions& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  Sequences sequence(options, 1);
  RETURN_IF_ERROR(AddFile(bytes, name, options, /*upload=*/true, sequence));
  return std::move(sequence).Finish();
}

}  // namespace orrery
