#include "server/store/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "server/store/errors.h"

namespace orrery {
namespace {

struct flock LockOn(int64_t byte) {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = byte;
  lock.l_len = 1;
  return lock;
}

}  // namespace

absl::StatusOr<File> File::Open(const std::filesystem::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) return FileError("open", path.native());
  return File(path, descriptor);
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status File::Append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) return FileError("write", path_.native());
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status File::Allocate(int64_t bytes) const {
  errno = posix_fallocate(descriptor_, 0, bytes);
  return errno == 0 ? absl::OkStatus() : FileError("write", path_.native());
}

absl::Status File::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus()
                                 : FileError("write", path_.native());
}

absl::StatusOr<bool> File::TryLock(int64_t byte) const {
  struct flock lock = LockOn(byte);
  if (fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  return FileError("lock", path_.native());
}

absl::Status File::Lock(int64_t byte) const {
  struct flock lock = LockOn(byte);
  return TEMP_FAILURE_RETRY(fcntl(descriptor_, F_OFD_SETLKW, &lock)) == 0
             ? absl::OkStatus()
             : FileError("lock", path_.native());
}

bool File::IsLockedByOther(int64_t byte, int64_t count) const {
  struct flock lock = LockOn(byte);
  lock.l_len = count;
  return fcntl(descriptor_, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

absl::Status SyncPath(const std::filesystem::path& path) {
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  return file.ok() ? file->Sync() : file.status();
}

}  // namespace orrery
