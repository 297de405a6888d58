// Transactions on a store's SQLite database, from any thread.

#ifndef ORRERY_SERVER_STORE_DATABASE_H_
#define ORRERY_SERVER_STORE_DATABASE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "SQLiteCpp/Database.h"
#include "SQLiteCpp/Statement.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message_lite.h"
#include "server/store/lease.h"

namespace orrery {

// Bytes to bind as a blob. They must outlive the statement.
struct Blob {
  std::string_view bytes;
};

// A statement with its parameters bound: integers, text, blobs or messages.
// Its methods throw, so use it only inside Database::Read or Write.
class Query : public SQLite::Statement {
 public:
  template <typename... Parameters>
  Query(SQLite::Database& db, const char* sql, const Parameters&... parameters)
      : SQLite::Statement(db, sql) {
    [[maybe_unused]] int index = 0;
    (Bind(++index, parameters), ...);
  }

  // Moves to the next row, if there is one.
  bool Next() { return executeStep(); }

  int64_t Integer(int column) { return getColumn(column).getInt64(); }
  std::string Text(int column) { return getColumn(column).getString(); }
  // Valid until the next row.
  std::string_view Bytes(int column);
  absl::Status Parse(int column, google::protobuf::MessageLite& message);

 private:
  void Bind(int index, int64_t value) { bind(index, value); }
  void Bind(int index, const std::string& text) { bind(index, text); }
  void Bind(int index, const Blob& blob);
  void Bind(int index, const google::protobuf::MessageLite& message);
};

// Every commit survives the death of the process.
enum class Survives {
  kCrash,
  // Also a power cut, as do all commits before it. This waits for the disk.
  kPowerCut,
};

class Database {
 public:
  using Body = std::function<absl::Status(SQLite::Database&)>;

  // Creates or migrates the file. Call it under LockForOpening.
  static absl::StatusOr<std::unique_ptr<Database>> Open(
      const std::filesystem::path& path, bool write_ahead_log);

  // A number that changes with every commit, of this process or another.
  absl::StatusOr<int64_t> Generation();

  // Runs `body` on one consistent state of the database. What it throws
  // becomes an error.
  absl::Status Read(const Body& body);
  // The same, and commits its changes unless it fails.
  absl::Status Write(Survives survives, const Body& body);
  // The same for a small change that must succeed on a full disk, such as a
  // deletion. `body` may run more than once.
  absl::Status WriteUrgently(Survives survives, const Body& body);

  // Gives the pages that deletions freed back to the disk.
  absl::Status Shrink();
  // Tries to move the write-ahead log into the database, and frees its room.
  void EmptyLog();

  std::filesystem::path directory() const { return path_.parent_path(); }
  int64_t FileSize() const;

  // The ids of a table's rows whose owner has died.
  absl::StatusOr<std::vector<int64_t>> Orphans(std::string_view table,
                                               const Lease& lease);

 private:
  Database(std::filesystem::path path, bool write_ahead_log)
      : path_(std::move(path)), write_ahead_log_(write_ahead_log) {}

  std::unique_ptr<SQLite::Database> Connect();
  absl::Status Transact(const char* begin, const Body& body);

  const std::filesystem::path path_;
  const bool write_ahead_log_;
  // Writers of this process queue here, as SQLite would make them sleep.
  std::mutex writer_mutex_;
  std::mutex idle_mutex_;
  std::vector<std::unique_ptr<SQLite::Database>> idle_;
  // Guards the two below: a connection that never writes, so that it notices
  // every commit, and its one query.
  std::mutex watcher_mutex_;
  std::unique_ptr<SQLite::Database> watcher_;
  std::unique_ptr<Query> data_version_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_DATABASE_H_
