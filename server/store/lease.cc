#include "server/store/lease.h"

#include <fcntl.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>

#include "core/base/status.h"

namespace orrery {
namespace {

// Byte 0 of `leases` is the opening lock. Owners lie above it.
constexpr int64_t kOpeningByte = 0;
constexpr int64_t kMaxOwner = int64_t{1} << 62;

// The f_type of statfs(2).
constexpr std::array<uint32_t, 8> kNetworkFileSystems = {
    0x00006969,  // NFS
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00C36400,  // Ceph
    0x5346414F,  // AFS
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB 2
};

absl::StatusOr<File> OpenLeases(const std::filesystem::path& directory) {
  return File::Open(directory / "leases", O_RDWR | O_CREAT);
}

}  // namespace

absl::StatusOr<Lease> Lease::Acquire(const std::filesystem::path& directory) {
  ASSIGN_OR_RETURN(File file, OpenLeases(directory));
  std::random_device random;
  const int64_t id =
      std::uniform_int_distribution<int64_t>(1, kMaxOwner)(random);
  RETURN_IF_ERROR(file.Lock(id));
  return Lease(std::move(file), id);
}

absl::StatusOr<File> LockForOpening(const std::filesystem::path& directory) {
  ASSIGN_OR_RETURN(File file, OpenLeases(directory));
  RETURN_IF_ERROR(file.Lock(kOpeningByte));
  return file;
}

bool IsOnNetwork(const std::filesystem::path& directory) {
  struct statfs info = {};
  return statfs(directory.c_str(), &info) == 0 &&
         std::ranges::count(kNetworkFileSystems,
                            static_cast<uint32_t>(info.f_type)) > 0;
}

absl::StatusOr<File> HoldForHost(const std::filesystem::path& directory,
                                 const std::string& host, const Lease& lease) {
  const std::filesystem::path path = directory / "host";
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDWR | O_CREAT));
  std::string holder;
  std::getline(std::ifstream(path), holder);
  if (holder != host) {
    if (file.IsLockedByOther(0, /*count=*/0)) {
      return Error(absl::StatusCode::kFailedPrecondition,
                   "the store {} is on a network file system and in use on "
                   "the host {}. Run `orrery serve` there and use --server, "
                   "or choose another --store",
                   directory.native(), holder);
    }
    ASSIGN_OR_RETURN(const File record, File::Open(path, O_WRONLY | O_TRUNC));
    RETURN_IF_ERROR(record.Append(host + "\n"));
  }
  RETURN_IF_ERROR(file.Lock(lease.id()));
  return file;
}

}  // namespace orrery
