#ifndef ORRERY_CLIENT_CLI_ARCHIVE_FILE_H_
#define ORRERY_CLIENT_CLI_ARCHIVE_FILE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "orrery/v1/tensor.pb.h"

namespace orrery::cli {

// An .npz file of named results that arrive in blocks of rows.
class ArchiveFile {
 public:
  // See CheckArchivePath.
  static absl::StatusOr<ArchiveFile> Create(
      const std::string& path, const std::vector<std::string>& inputs);

  absl::Status Append(const std::string& name, v1::Tensor block);
  // The file appears only now.
  absl::Status Finish();

 private:
  explicit ArchiveFile(std::string path) : path_(std::move(path)) {}

  std::string path_;
  std::map<std::string, v1::Tensor> tensors_;
};

// Fails if two outputs of one command are the same file.
absl::Status CheckDistinct(const std::string& output, const std::string& other);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_ARCHIVE_FILE_H_
