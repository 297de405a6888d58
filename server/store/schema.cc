#include "server/store/schema.h"

#include <array>

#include "SQLiteCpp/Transaction.h"
#include "core/base/status.h"

namespace orrery {
namespace {

// Migration i leads from schema version i to i + 1. Add to the end, and never
// edit one that was released. An `owner` is a Lease's id, and `metadata` is a
// serialized message of the API.
constexpr std::array kMigrations = {R"sql(
  -- The arrays of one version. It has an owner while they are being written or
  -- removed, and none while a version points to it.
  CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER);
  CREATE TABLE arrays (
    content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    name TEXT NOT NULL,
    metadata BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (content, name)) WITHOUT ROWID;
  CREATE TABLE chunks (
    content INTEGER NOT NULL REFERENCES contents,
    array TEXT NOT NULL,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (content, array, start));

  -- A name outlives its versions, so that no number is used twice.
  CREATE TABLE models (
    name TEXT PRIMARY KEY,
    last_version INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE versions (
    name TEXT NOT NULL REFERENCES models,
    version INTEGER NOT NULL,
    content INTEGER NOT NULL UNIQUE REFERENCES contents,
    checksum INTEGER NOT NULL,
    metadata BLOB NOT NULL,
    PRIMARY KEY (name, version));
  CREATE TABLE aliases (
    name TEXT NOT NULL,
    alias TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (name, alias),
    FOREIGN KEY (name, version) REFERENCES versions ON DELETE CASCADE)
    WITHOUT ROWID;

  -- Has an owner and no name while its file is being written or removed.
  CREATE TABLE datasets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER,
    name TEXT UNIQUE,
    metadata BLOB,
    checksums BLOB);

  -- Has an owner until it ends.
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER,
    request_id TEXT UNIQUE,
    request_hash INTEGER NOT NULL,
    metadata BLOB NOT NULL);

  CREATE TABLE servers (
    address TEXT PRIMARY KEY,
    owner INTEGER NOT NULL) WITHOUT ROWID;
)sql"};

}  // namespace

absl::Status Migrate(SQLite::Database& db, bool write_ahead_log) {
  const size_t version = db.execAndGet("PRAGMA user_version").getUInt();
  if (version > kMigrations.size()) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "{} has schema version {}, but this program knows only up to "
                 "{}. Use a newer Orrery",
                 db.getFilename(), version, kMigrations.size());
  }
  if (version == 0) {
    // Large pages read arrays three times as fast. An empty database has
    // nothing to lose, so it is set up without waiting for the disk.
    db.exec(
        "PRAGMA page_size = 65536; PRAGMA auto_vacuum = INCREMENTAL;"
        "PRAGMA synchronous = OFF");
  }
  db.exec(write_ahead_log ? "PRAGMA journal_mode = WAL"
                          : "PRAGMA journal_mode = DELETE");
  for (size_t done = version; done < kMigrations.size(); ++done) {
    SQLite::Transaction transaction(db);
    db.exec(kMigrations.at(done));
    db.exec(fmt::format("PRAGMA user_version = {}", done + 1));
    transaction.commit();
  }
  return absl::OkStatus();
}

}  // namespace orrery
