#ifndef ORRERY_SERVER_STORE_FILE_H_
#define ORRERY_SERVER_STORE_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace orrery {

// An open file that only its owner may read.
class File {
 public:
  // `flags` are those of open(2).
  static absl::StatusOr<File> Open(const std::filesystem::path& path,
                                   int flags);

  File(File&& other) noexcept
      : path_(std::move(other.path_)),
        descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }

  absl::Status Append(std::string_view bytes) const;
  // Takes room on the disk for that many bytes.
  absl::Status Allocate(int64_t bytes) const;
  // Waits until what was written is on the disk.
  absl::Status Sync() const;

  // Locks on single bytes, which need not exist. The kernel releases them when
  // this object is destroyed or the process dies.
  absl::StatusOr<bool> TryLock(int64_t byte) const;
  // Waits for the lock.
  absl::Status Lock(int64_t byte) const;
  // Whether another File, of any process, holds one of `count` locks from
  // `byte` on; a count of 0 has no end. True if in doubt.
  bool IsLockedByOther(int64_t byte, int64_t count = 1) const;

 private:
  File(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  int descriptor_;
};

// Waits until a file, or the names in a directory, are on the disk.
absl::Status SyncPath(const std::filesystem::path& path);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_FILE_H_
