#include "core/formats/common/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "core/base/status.h"
#include "core/formats/common/backing.h"

namespace orrery {
namespace {

absl::Status TemporaryFailed() {
  return SystemError(
      "cannot write a temporary file (TMPDIR sets their folder)");
}

std::atomic<Index> bytes_in_memory = 0;

struct InMemory {
  explicit InMemory(Index size)
      : ration(bytes_in_memory, size, 2 * Spool::kMemoryBytes) {}

  Ration ration;
  std::string bytes;
};

// Whole pages of the shared file.
struct Stretch {
  std::shared_ptr<std::FILE> file;
  Range bytes;
};

// The file only grows, and what is given back becomes a hole. It is closed with
// its last stretch.
class SharedFile {
 public:
  absl::StatusOr<Stretch> Take(Index size) {
    const absl::MutexLock lock(&mutex_);
    std::shared_ptr<std::FILE> file = file_.lock();
    if (!file || end_ > kFullBytes) {
      ASSIGN_OR_RETURN(file, MakeTemporaryFile());
      file_ = file;
      end_ = 0;
    }
    const Index page = sysconf(_SC_PAGESIZE);
    const Index end = end_ + (size + page - 1) / page * page;
    if (ftruncate(fileno(file.get()), end) != 0) return TemporaryFailed();
    return Stretch{file, {std::exchange(end_, end), end}};
  }

 private:
  static constexpr Index kFullBytes = Index{64} << 30;

  absl::Mutex mutex_;
  std::weak_ptr<std::FILE> file_ ABSL_GUARDED_BY(mutex_);
  Index end_ ABSL_GUARDED_BY(mutex_) = 0;
};

class Room : public Backing {
 public:
  explicit Room(Stretch stretch)
      : Backing(stretch.bytes.size()), stretch_(std::move(stretch)) {}
  ~Room() override {
    fallocate(descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              stretch_.bytes.begin, size());
  }

  // Small arrays may be more than a process can map.
  bool stays_mapped() const override { return size() > Spool::kMemoryBytes; }

  absl::StatusOr<Mapping> Map() const override {
    return MapFrom(descriptor(), stretch_.bytes.begin, PROT_READ | PROT_WRITE);
  }

  absl::Status Reserve(Range bytes) const {
    errno = posix_fallocate(descriptor(), stretch_.bytes.begin + bytes.begin,
                            bytes.size());
    return errno == 0 ? absl::OkStatus() : TemporaryFailed();
  }

 private:
  int descriptor() const { return fileno(stretch_.file.get()); }

  Stretch stretch_;
};

absl::StatusOr<std::shared_ptr<char>> MakeScratchInFile(Index size) {
  ASSIGN_OR_RETURN(auto memory, MakeSparseScratch(size));
  RETURN_IF_ERROR(ReserveScratch(memory, {0, size}));
  return memory;
}

}  // namespace

absl::StatusOr<FileHandle> MakeTemporaryFile() {
  std::error_code error;
  const std::string folder = std::filesystem::temp_directory_path(error);
  FileHandle file = error ? nullptr : MakeUnlinkedFile(folder);
  if (!file) return TemporaryFailed();
  return file;
}

FileHandle MakeUnlinkedFile(const std::string& folder) {
  std::string path = std::filesystem::path(folder) / "orrery-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  unlink(path.c_str());
  return FileHandle(fdopen(descriptor, "w+"));
}

absl::StatusOr<std::shared_ptr<char>> MakeSparseScratch(Index size) {
  static auto* const shared = new SharedFile;
  ASSIGN_OR_RETURN(Stretch stretch, shared->Take(size));
  return std::make_shared<Room>(std::move(stretch))->Map();
}

absl::Status ReserveScratch(const std::shared_ptr<char>& sparse, Range bytes) {
  return static_cast<const Room&>(*Backing::Of(sparse)).Reserve(bytes);
}

absl::StatusOr<std::shared_ptr<char>> MakeScratch(Index size) {
  if (size > Spool::kMemoryBytes) return MakeScratchInFile(size);
  const auto kept = std::make_shared<InMemory>(size);
  if (size > 0 && !kept->ration.granted()) return MakeScratchInFile(size);
  kept->bytes.resize(size);
  return std::shared_ptr<char>(kept, kept->bytes.data());
}

absl::Status Spool::Append(std::string_view bytes) {
  buffer_.append(bytes);
  return std::ssize(buffer_) > kMemoryBytes ? Flush() : absl::OkStatus();
}

absl::Status Spool::Flush() {
  if (!file_) {
    ASSIGN_OR_RETURN(file_, MakeTemporaryFile());
  }
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), file_.get()) !=
          buffer_.size() ||
      std::fflush(file_.get()) != 0) {
    return TemporaryFailed();
  }
  buffer_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Bytes> Spool::Finish() && {
  if (file_) {
    RETURN_IF_ERROR(Flush());
    const size_t size = ftello(file_.get());
    void* start =
        mmap(nullptr, size, PROT_READ, MAP_SHARED, fileno(file_.get()), 0);
    if (start == MAP_FAILED) return SystemError("cannot map it into memory");
    return Bytes{{static_cast<char*>(start), size},
                 {start, [size](void* address) { munmap(address, size); }}};
  }
  const Index size = std::ssize(buffer_);
  const auto kept = std::make_shared<InMemory>(size);
  if (size > 0 && !kept->ration.granted()) {
    // The bytes are in memory already, and stay there if TMPDIR has no room.
    if (const auto room = MakeScratchInFile(size); room.ok()) {
      std::ranges::copy(buffer_, room->get());
      return Bytes{AsBytes(room->get(), size), *room};
    }
  }
  kept->bytes = std::move(buffer_);
  return Bytes{kept->bytes, kept};
}

}  // namespace orrery
