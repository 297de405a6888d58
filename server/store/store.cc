#include "server/store/store.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/formats/bytes.h"
#include "server/store/backup.h"
#include "server/store/database.h"
#include "server/store/errors.h"
#include "server/store/space.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;

constexpr size_t kTokenBytes = 32;

absl::Status MakePrivateDirectory(const fs::path& path) {
  std::error_code ignored;  // The mkdir below fails too, and says why.
  fs::create_directories(path.parent_path(), ignored);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return FileError("create the store", path.native());
  }
  if (!fs::is_directory(path, ignored)) {
    return InvalidArgument("the store {} is not a directory", path.native());
  }
  return absl::OkStatus();
}

// Returns the absolute path.
absl::StatusOr<fs::path> MakeStoreDirectory(const fs::path& directory) {
  // Without a final slash, whose parent_path would be the directory itself.
  fs::path root = (fs::absolute(directory) / "").parent_path();
  RETURN_IF_ERROR(MakePrivateDirectory(root));
  return root;
}

absl::StatusOr<std::unique_ptr<Database>> OpenDatabase(const fs::path& root,
                                                       bool write_ahead_log) {
  const auto open = [&] {
    return Database::Open(root / "orrery.db", write_ahead_log);
  };
  absl::StatusOr<std::unique_ptr<Database>> database = Guarded(open);
  if (database.ok()) KeepReserve(root);
  if (!MayBeFullDisk(database.status())) return database;
  SpendReserve(root);
  return open();
}

std::string HostName() {
  utsname names = {};
  uname(&names);
  return names.nodename;
}

absl::Status GenerateToken(const fs::path& path) {
  std::string secret(kTokenBytes, '\0');
  if (getentropy(secret.data(), secret.size()) != 0) {
    return FileError("generate", path.native());
  }
  ASSIGN_OR_RETURN(const File file, File::Open(path.native() + ".new",
                                               O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(file.Append(absl::BytesToHexString(secret) + "\n"));
  RETURN_IF_ERROR(file.Sync());
  return std::rename(file.path().c_str(), path.c_str()) == 0
             ? absl::OkStatus()
             : FileError("write", path.native());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const fs::path& directory) {
  return Guarded([&]() -> absl::StatusOr<std::unique_ptr<Store>> {
    ASSIGN_OR_RETURN(const fs::path root, MakeStoreDirectory(directory));
    ASSIGN_OR_RETURN(const File opening, LockForOpening(root));
    ASSIGN_OR_RETURN(Lease lease, Lease::Acquire(root));
    // The write-ahead log needs shared memory, which hosts don't have.
    const bool local = !IsOnNetwork(root);
    std::optional<File> host_lock;
    if (!local) {
      ASSIGN_OR_RETURN(File held, HoldForHost(root, HostName(), lease));
      host_lock.emplace(std::move(held));
    }
    ASSIGN_OR_RETURN(std::unique_ptr<Database> database,
                     OpenDatabase(root, local));
    RETURN_IF_ERROR(MakePrivateDirectory(root / "datasets"));
    std::unique_ptr<Store> store(new Store(
        root, std::move(lease), std::move(host_lock), std::move(database)));
    // A full disk must not keep the owner from reading or deleting.
    store->Reclaim().IgnoreError();
    return store;
  });
}

Store::Store(const fs::path& directory, Lease lease,
             std::optional<File> host_lock, std::unique_ptr<Database> database)
    : directory_(directory),
      lease_(std::move(lease)),
      host_lock_(std::move(host_lock)),
      database_(std::move(database)),
      models_(*database_, lease_),
      datasets_(directory / "datasets", *database_, lease_),
      jobs_(*database_, lease_) {}

Store::~Store() = default;

absl::Status Store::Backup(const Sink<v1::BackupResponse>& sink) {
  return SendBackup(*database_, datasets_, sink);
}

absl::Status Store::Restore(const fs::path& backup, const fs::path& directory) {
  return Guarded([&]() -> absl::Status {
    if (!fs::is_regular_file(backup)) {
      return Error(absl::StatusCode::kNotFound, "there is no file {}",
                   backup.native());
    }
    ASSIGN_OR_RETURN(const fs::path root, MakeStoreDirectory(directory));
    ASSIGN_OR_RETURN(const File opening, LockForOpening(root));
    RETURN_IF_ERROR(MakePrivateDirectory(root / "datasets"));
    return UnpackBackup(backup, root);
  });
}

absl::Status Store::Reclaim() {
  RETURN_IF_ERROR(datasets_.Reclaim());
  RETURN_IF_ERROR(models_.Reclaim());
  return jobs_.Reclaim();
}

absl::StatusOr<std::string> Store::Token() {
  ASSIGN_OR_RETURN(const File opening, LockForOpening(directory_));
  const fs::path path = TokenPath(directory_);
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    RETURN_IF_ERROR(GenerateToken(path));
  }
  return ReadToken(path);
}

absl::Status Store::Announce(const std::string& address) {
  return database_->WriteUrgently(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "REPLACE INTO servers VALUES (?, ?)", address, lease_.id())
        .exec();
    return absl::OkStatus();
  });
}

absl::Status Store::Withdraw() {
  return database_->WriteUrgently(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "DELETE FROM servers WHERE owner = ?", lease_.id()).exec();
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> Store::IsServedAt(const std::string& address) {
  bool served = false;
  RETURN_IF_ERROR(database_->Read([&](SQLite::Database& db) {
    Query row(db, "SELECT owner FROM servers WHERE address = ?", address);
    served = row.Next() && lease_.IsAlive(row.Integer(0));
    return absl::OkStatus();
  }));
  return served;
}

absl::StatusOr<std::string> ReadToken(const fs::path& path) {
  const absl::StatusOr<Bytes> bytes = MapFile(path);
  if (!bytes.ok()) return Within(path.native(), bytes.status());
  std::string token(bytes->view);
  absl::StripAsciiWhitespace(&token);
  if (token.empty()) {
    return InvalidArgument("the token file {} is empty", path.native());
  }
  return token;
}

}  // namespace orrery
