// A store: one directory that holds models, data sets and jobs.
// docs/store.md describes its files and its schema.

#ifndef ORRERY_SERVER_STORE_STORE_H_
#define ORRERY_SERVER_STORE_STORE_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "orrery/v1/backup.pb.h"
#include "proto/wire/stream.h"
#include "server/store/datasets.h"
#include "server/store/jobs.h"
#include "server/store/lease.h"
#include "server/store/models.h"

namespace orrery {

// Any number of threads and processes may use one store.
class Store {
 public:
  // Creates the store if need be, and clears away what dead processes left.
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const std::filesystem::path& directory);
  ~Store();

  // Sends the store as it is now, while others go on using it.
  absl::Status Backup(const Sink<v1::BackupResponse>& sink);
  // Makes a store from what Backup sent. Refuses to replace one.
  static absl::Status Restore(const std::filesystem::path& backup,
                              const std::filesystem::path& directory);

  ModelStore& models() { return models_; }
  DatasetStore& datasets() { return datasets_; }
  JobStore& jobs() { return jobs_; }

  absl::Status Reclaim();

  // Where a store keeps its token, once a server has needed one.
  static std::filesystem::path TokenPath(
      const std::filesystem::path& directory) {
    return directory / "token";
  }
  // The store's token, generated on first use.
  absl::StatusOr<std::string> Token();

  // Records that this process serves the store at an address that it has
  // bound. Withdraw the record before giving the address up.
  absl::Status Announce(const std::string& address);
  absl::Status Withdraw();
  // Whether a live process has announced that address.
  absl::StatusOr<bool> IsServedAt(const std::string& address);

 private:
  Store(const std::filesystem::path& directory, Lease lease,
        std::optional<File> host_lock, std::unique_ptr<Database> database);

  const std::filesystem::path directory_;
  const Lease lease_;
  const std::optional<File> host_lock_;
  const std::unique_ptr<Database> database_;
  ModelStore models_;
  DatasetStore datasets_;
  JobStore jobs_;
};

// The token in a file, without the white space around it.
absl::StatusOr<std::string> ReadToken(const std::filesystem::path& path);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_STORE_H_
