#include "core/formats/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/base/status.h"

namespace orrery {
namespace {

constexpr std::string_view kTemporaryFailed =
    "cannot write a temporary file (TMPDIR sets their folder)";

absl::StatusOr<std::shared_ptr<char>> Map(std::FILE* file, Index size,
                                          int protection) {
  void* address = mmap(nullptr, size, protection, MAP_SHARED, fileno(file), 0);
  if (address == MAP_FAILED) return SystemError("cannot map it into memory");
  return std::shared_ptr<char>(static_cast<char*>(address),
                               [size](char* start) { munmap(start, size); });
}

absl::StatusOr<Bytes> MapForReading(std::FILE* file, Index size) {
  if (size == 0) return Bytes{};
  ASSIGN_OR_RETURN(const auto memory, Map(file, size, PROT_READ));
  return Bytes{AsBytes(memory.get(), size), memory};
}

absl::StatusOr<FileHandle> MakeUnlinkedFile() {
  std::error_code error;
  std::string path =
      std::filesystem::temp_directory_path(error) / "orrery-XXXXXX";
  const int descriptor = error ? -1 : mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return SystemError(kTemporaryFailed);
  unlink(path.c_str());
  return FileHandle(fdopen(descriptor, "w+"));
}

absl::StatusOr<Bytes> Drain(std::FILE* pipe) {
  Spool spool;
  std::string block(1 << 16, '\0');
  while (const size_t size = std::fread(block.data(), 1, block.size(), pipe)) {
    RETURN_IF_ERROR(spool.Append({block.data(), size}));
  }
  return std::move(spool).Finish();
}

}  // namespace

absl::Status SystemError(std::string_view what) {
  const int number = errno;
  absl::StatusCode code = absl::StatusCode::kInternal;
  if (number == ENOENT || number == ENOTDIR || number == EISDIR ||
      number == EACCES || number == EROFS || number == ENAMETOOLONG) {
    code = absl::StatusCode::kInvalidArgument;
  } else if (number == ENOSPC || number == EDQUOT || number == ENOMEM) {
    code = absl::StatusCode::kResourceExhausted;
  }
  return Error(code, "{}: {}", what, std::generic_category().message(number));
}

absl::Status Within(std::string_view context, const absl::Status& status) {
  return Error(status.code(), "{}: {}", context, std::string(status.message()));
}

absl::StatusOr<Bytes> MapFile(const std::string& path) {
  const FileHandle file(std::fopen(path.c_str(), "re"));
  struct stat about = {};
  if (!file || fstat(fileno(file.get()), &about) != 0) {
    return SystemError("cannot open it");
  }
  if (S_ISFIFO(about.st_mode)) return Drain(file.get());
  if (!S_ISREG(about.st_mode)) {
    return InvalidArgument("it is a folder or a device, not a file");
  }
  return MapForReading(file.get(), about.st_size);
}

absl::Status Spool::Append(std::string_view bytes) {
  buffer_.append(bytes);
  return std::ssize(buffer_) > kMemoryBytes ? Flush() : absl::OkStatus();
}

absl::Status Spool::Flush() {
  if (!file_) {
    ASSIGN_OR_RETURN(file_, MakeUnlinkedFile());
  }
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), file_.get()) !=
          buffer_.size() ||
      std::fflush(file_.get()) != 0) {
    return SystemError(kTemporaryFailed);
  }
  buffer_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Bytes> Spool::Finish() && {
  if (!file_) {
    const auto kept = std::make_shared<const std::string>(std::move(buffer_));
    return Bytes{*kept, kept};
  }
  RETURN_IF_ERROR(Flush());
  return MapForReading(file_.get(), ftello(file_.get()));
}

absl::StatusOr<std::shared_ptr<char>> MakeScratch(Index size) {
  if (size <= Spool::kMemoryBytes) {
    const auto kept = std::make_shared<std::string>(size, '\0');
    return std::shared_ptr<char>(kept, kept->data());
  }
  ASSIGN_OR_RETURN(const SparseScratch scratch, SparseScratch::Create(size));
  RETURN_IF_ERROR(scratch.Reserve({0, size}));
  return scratch.memory_;
}

absl::StatusOr<SparseScratch> SparseScratch::Create(Index size) {
  SparseScratch scratch;
  ASSIGN_OR_RETURN(scratch.file_, MakeUnlinkedFile());
  if (ftruncate(fileno(scratch.file_.get()), size) != 0) {
    return SystemError(kTemporaryFailed);
  }
  ASSIGN_OR_RETURN(scratch.memory_,
                   Map(scratch.file_.get(), size, PROT_READ | PROT_WRITE));
  return scratch;
}

absl::Status SparseScratch::Reserve(Range bytes) const {
  errno = posix_fallocate(fileno(file_.get()), bytes.begin, bytes.size());
  return errno == 0 ? absl::OkStatus() : SystemError(kTemporaryFailed);
}

}  // namespace orrery
