#include "client/cli/archive_file.h"

#include <filesystem>
#include <utility>

#include "client/cli/state_file.h"
#include "core/base/status.h"
#include "core/formats/npz.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"

namespace orrery::cli {

absl::StatusOr<ArchiveFile> ArchiveFile::Create(
    const std::string& path, const std::vector<std::string>& inputs) {
  RETURN_IF_ERROR(CheckArchivePath(path, inputs));
  return ArchiveFile(path);
}

absl::Status ArchiveFile::Append(const std::string& name, v1::Tensor block) {
  AppendRows(std::move(block), tensors_[name]);
  return absl::OkStatus();
}

absl::Status ArchiveFile::Finish() {
  NamedArrays arrays;
  for (auto& [name, tensor] : tensors_) {
    ASSIGN_OR_RETURN(arrays[name], FromProto(std::exchange(tensor, {})));
  }
  return WriteNamedArrays(path_, arrays);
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

}  // namespace orrery::cli
