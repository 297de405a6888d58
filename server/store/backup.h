// A backup is a zip file of a store's database and data sets, as they were at
// one moment. It leaves out the tokens.

#ifndef ORRERY_SERVER_STORE_BACKUP_H_
#define ORRERY_SERVER_STORE_BACKUP_H_

#include <filesystem>

#include "absl/status/status.h"
#include "orrery/v1/backup.pb.h"
#include "proto/wire/stream.h"
#include "server/store/datasets.h"

namespace orrery {

// The database is first copied within the store, so that a slow receiver holds
// no transaction open.
absl::Status SendBackup(Database& database, DatasetStore& datasets,
                        const Sink<v1::BackupResponse>& sink);

// Unpacks all of a backup, or nothing, into a directory that holds no store.
// Call it under LockForOpening.
absl::Status UnpackBackup(const std::filesystem::path& file,
                          const std::filesystem::path& directory);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_BACKUP_H_
