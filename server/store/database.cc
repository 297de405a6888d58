#include "server/store/database.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "server/store/errors.h"
#include "server/store/file.h"
#include "server/store/schema.h"
#include "server/store/space.h"

namespace orrery {
namespace {

constexpr int kBusyMilliseconds = 60'000;
constexpr int kCheckpointMilliseconds = 200;
constexpr size_t kMaxIdleConnections = 8;
// The pages that one transaction of Shrink moves. The few fit in the reserve.
constexpr int kManyPages = 512;
constexpr int kFewPages = 16;
// After shrinking by this many pages, it pays to wait for the room.
constexpr int64_t kPagesWorthWaiting = 64;

}  // namespace

std::string_view Query::Bytes(int column) {
  const SQLite::Column value = getColumn(column);
  const auto* data = static_cast<const char*>(value.getBlob());
  return {data, static_cast<size_t>(value.getBytes())};
}

absl::Status Query::Parse(int column, google::protobuf::MessageLite& message) {
  const std::string_view bytes = Bytes(column);
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kDataLoss, "the store holds a corrupt {}",
               message.GetTypeName());
}

void Query::Bind(int index, const Blob& blob) {
  bindNoCopy(index, blob.bytes.data(), static_cast<int>(blob.bytes.size()));
}

void Query::Bind(int index, const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  bind(index, bytes.data(), static_cast<int>(bytes.size()));
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(
    const std::filesystem::path& path, bool write_ahead_log) {
  // Made here to be private; SQLite gives its other files the same mode.
  if (!std::filesystem::exists(path)) {
    RETURN_IF_ERROR(File::Open(path, O_WRONLY | O_CREAT).status());
  }
  std::unique_ptr<Database> database(new Database(path, write_ahead_log));
  std::unique_ptr<SQLite::Database> connection = database->Connect();
  RETURN_IF_ERROR(Migrate(*connection, write_ahead_log));
  database->idle_.push_back(std::move(connection));
  return database;
}

absl::StatusOr<int64_t> Database::Generation() {
  return Guarded([&]() -> absl::StatusOr<int64_t> {
    const std::lock_guard lock(watcher_mutex_);
    if (data_version_ == nullptr) {
      watcher_ = Connect();
      data_version_ = std::make_unique<Query>(*watcher_, "PRAGMA data_version");
    }
    const absl::Cleanup unlock = [&] { data_version_->tryReset(); };
    data_version_->Next();
    return data_version_->Integer(0);
  });
}

absl::Status Database::Read(const Body& body) {
  return Transact("BEGIN", body);
}

absl::Status Database::Write(Survives survives, const Body& body) {
  const std::lock_guard lock(writer_mutex_);
  return Transact(survives == Survives::kCrash && write_ahead_log_
                      ? "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"
                      : "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
                  body);
}

absl::Status Database::WriteUrgently(Survives survives, const Body& body) {
  absl::Status status = Write(survives, body);
  if (!MayBeFullDisk(status)) return status;
  EmptyLog();
  status = Write(survives, body);
  if (!MayBeFullDisk(status)) return status;
  SpendReserve(directory());
  return Write(survives, body);
}

absl::Status Database::Shrink() {
  int64_t left = 0;
  int64_t most_free = 0;
  const auto move = [&](int pages) {
    return [&, pages](SQLite::Database& db) {
      left = db.execAndGet("PRAGMA freelist_count").getInt64();
      most_free = std::max(most_free, left);
      left -= pages;
      db.exec(fmt::format("PRAGMA incremental_vacuum({})", pages));
      return absl::OkStatus();
    };
  };
  do {
    absl::Status status = Write(Survives::kCrash, move(kManyPages));
    if (MayBeFullDisk(status))
      status = WriteUrgently(Survives::kCrash, move(kFewPages));
    RETURN_IF_ERROR(status);
  } while (left > 0);
  if (most_free >= kPagesWorthWaiting) EmptyLog();
  KeepReserve(directory());
  return absl::OkStatus();
}

int64_t Database::FileSize() const {
  return static_cast<int64_t>(std::filesystem::file_size(path_));
}

void Database::EmptyLog() {
  const std::lock_guard lock(writer_mutex_);
  // It gives up soon on a long reader. A later checkpoint then does the work.
  Guarded([&] {
    SQLite::Database(path_.native(), SQLite::OPEN_READWRITE,
                     kCheckpointMilliseconds)
        .exec("PRAGMA wal_checkpoint(TRUNCATE)");
    return absl::OkStatus();
  }).IgnoreError();
}

absl::StatusOr<std::vector<int64_t>> Database::Orphans(std::string_view table,
                                                       const Lease& lease) {
  const std::string sql =
      fmt::format("SELECT id, owner FROM {} WHERE owner NOT NULL", table);
  std::set<int64_t> dead;
  RETURN_IF_ERROR(Read([&](SQLite::Database& db) {
    for (Query row(db, sql.c_str()); row.Next();) {
      if (!lease.IsAlive(row.Integer(1))) dead.insert(row.Integer(1));
    }
    return absl::OkStatus();
  }));
  std::vector<int64_t> ids;
  if (dead.empty()) return ids;
  // An owner may have finished its work and left since the first reading.
  // Only what it still owns after its death is abandoned.
  RETURN_IF_ERROR(Read([&](SQLite::Database& db) {
    for (Query row(db, sql.c_str()); row.Next();) {
      if (dead.contains(row.Integer(1))) ids.push_back(row.Integer(0));
    }
    return absl::OkStatus();
  }));
  return ids;
}

std::unique_ptr<SQLite::Database> Database::Connect() {
  {
    const std::lock_guard lock(idle_mutex_);
    if (!idle_.empty()) {
      std::unique_ptr<SQLite::Database> connection = std::move(idle_.back());
      idle_.pop_back();
      return connection;
    }
  }
  auto connection = std::make_unique<SQLite::Database>(
      path_.native(), SQLite::OPEN_READWRITE, kBusyMilliseconds);
  // With secure_delete, which Debian turns on, deleting 1 GB writes 1 GB.
  connection->exec(
      "PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
      "PRAGMA journal_size_limit = 134217728");
  return connection;
}

absl::Status Database::Transact(const char* begin, const Body& body) {
  return Guarded([&] {
    // An exception closes the connection, which rolls back.
    std::unique_ptr<SQLite::Database> connection = Connect();
    connection->exec(begin);
    absl::Status status = body(*connection);
    connection->exec(status.ok() ? "COMMIT" : "ROLLBACK");
    const std::lock_guard lock(idle_mutex_);
    if (idle_.size() < kMaxIdleConnections) {
      idle_.push_back(std::move(connection));
    }
    return status;
  });
}

}  // namespace orrery
