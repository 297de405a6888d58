#include "server/store/space.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/status.h"
#include "server/store/file.h"

namespace orrery {
namespace {

constexpr int64_t kReserveBytes = 4 << 20;

}  // namespace

absl::Status CheckRoom(const std::filesystem::path& folder,
                       std::string_view what, int64_t bytes) {
  std::error_code unknown;  // Then all of the space counts as available.
  const uintmax_t available = std::filesystem::space(folder, unknown).available;
  const uintmax_t needed = bytes + kReserveBytes;
  if (needed <= available) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "{} needs {} bytes, but the store's disk has {} free", what,
               needed, available);
}

void KeepReserve(const std::filesystem::path& directory) {
  const std::filesystem::path path = directory / "reserve";
  std::error_code absent;
  if (std::filesystem::file_size(path, absent) == kReserveBytes) return;
  if (!CheckRoom(directory, "", kReserveBytes).ok()) return;
  const absl::StatusOr<File> file = File::Open(path, O_WRONLY | O_CREAT);
  if (!file.ok() || !file->Allocate(kReserveBytes).ok())
    SpendReserve(directory);
}

void SpendReserve(const std::filesystem::path& directory) {
  unlink((directory / "reserve").c_str());
}

}  // namespace orrery
