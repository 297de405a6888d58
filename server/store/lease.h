#ifndef ORRERY_SERVER_STORE_LEASE_H_
#define ORRERY_SERVER_STORE_LEASE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/store/file.h"

namespace orrery {

// A process's claim on its unfinished work in a store: a lock on one random
// byte of the file `leases`. Unlike a process id, it is never reused and means
// the same in every container.
class Lease {
 public:
  static absl::StatusOr<Lease> Acquire(const std::filesystem::path& directory);

  // What rows of the database record as their owner.
  int64_t id() const { return id_; }

  bool IsAlive(int64_t owner) const {
    return owner == id_ || file_.IsLockedByOther(owner);
  }

 private:
  Lease(File file, int64_t id) : file_(std::move(file)), id_(id) {}

  File file_;
  int64_t id_;
};

// Keeps other processes from opening the store until the result is destroyed.
absl::StatusOr<File> LockForOpening(const std::filesystem::path& directory);

// Whether the directory is on a file system that several hosts mount.
bool IsOnNetwork(const std::filesystem::path& directory);

// Holds a store for `host` until the result is destroyed. Fails while a process
// of another host holds it. Call it under LockForOpening.
absl::StatusOr<File> HoldForHost(const std::filesystem::path& directory,
                                 const std::string& host, const Lease& lease);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_LEASE_H_
