#include "server/store/backup.h"

#include <fcntl.h>

#include <ctime>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "SQLiteCpp/Backup.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "archive.h"
#include "archive_entry.h"
#include "core/base/status.h"
#include "server/store/database.h"
#include "server/store/errors.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDatabaseName = "orrery.db";
constexpr int kPieceBytes = 1 << 20;
constexpr int kPagesPerStep = 1024;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;
// By their paths within a store.
using StoreFiles = std::map<std::string, Bytes>;

std::string DatasetEntry(int64_t id) {
  return fmt::format("datasets/{}.npy", id);
}

std::string ReasonOf(const Archive& zip) {
  const char* reason = archive_error_string(zip.get());
  return reason != nullptr ? reason : "it is cut short";
}

// Maps the data sets, which keeps them readable if they are deleted.
absl::Status TakeStock(SQLite::Database& db, DatasetStore& datasets,
                       StoreFiles& files, v1::BackupSummary& summary) {
  summary.set_models(db.execAndGet("SELECT count(*) FROM versions").getInt64());
  summary.set_bytes(db.execAndGet("PRAGMA page_count").getInt64() *
                    db.execAndGet("PRAGMA page_size").getInt64());
  Query row(db, "SELECT id, name FROM datasets WHERE name NOT NULL");
  while (row.Next()) {
    Bytes& bytes = files[DatasetEntry(row.Integer(0))];
    ASSIGN_OR_RETURN(bytes, datasets.MapWhole(row.Integer(0), row.Text(1)));
    summary.set_datasets(summary.datasets() + 1);
    summary.set_bytes(summary.bytes() + std::ssize(bytes.view));
  }
  return absl::OkStatus();
}

absl::Status CopyDatabase(SQLite::Database& db, const fs::path& path,
                          const Sink<v1::BackupResponse>& sink) {
  SQLite::Database copy(path.native(), SQLite::OPEN_READWRITE);
  copy.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  SQLite::Backup backup(copy, db);
  v1::BackupResponse nothing;  // Tells whether the caller is still there.
  nothing.set_data("");
  do {
    RETURN_IF_ERROR(sink(nothing));
    backup.executeStep(kPagesPerStep);
  } while (backup.getTotalPageCount() == 0 ||
           backup.getRemainingPageCount() > 0);
  return absl::OkStatus();
}

bool AddToZip(archive* zip, const std::string& name, std::string_view bytes) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
      archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0600);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), std::ssize(bytes));
  if (archive_write_header(zip, entry.get()) != ARCHIVE_OK) return false;
  for (size_t start = 0; start < bytes.size(); start += kPieceBytes) {
    const std::string_view piece = bytes.substr(start, kPieceBytes);
    if (archive_write_data(zip, piece.data(), piece.size()) < 0) return false;
  }
  return true;
}

absl::Status SendZip(const StoreFiles& files,
                     const Sink<v1::BackupResponse>& sink) {
  struct Receiver {
    const Sink<v1::BackupResponse>& sink;
    absl::Status status;
  } receiver = {sink, absl::OkStatus()};
  const auto write = [](archive*, void* context, const void* data,
                        size_t size) -> la_ssize_t {
    auto& to = *static_cast<Receiver*>(context);
    to.status.Update(Guarded([&] {
      v1::BackupResponse response;
      response.set_data(data, size);
      return to.sink(std::move(response));
    }));
    return to.status.ok() ? static_cast<la_ssize_t>(size) : -1;
  };
  const Archive zip(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(zip.get());
  // Floating-point values hardly compress.
  archive_write_zip_set_compression_store(zip.get());
  archive_write_set_bytes_per_block(zip.get(), kPieceBytes);
  archive_write_set_bytes_in_last_block(zip.get(), 1);
  bool ok = archive_write_open(zip.get(), &receiver, nullptr, write, nullptr) ==
            ARCHIVE_OK;
  for (const auto& [name, bytes] : files) {
    ok = ok && AddToZip(zip.get(), name, bytes.view);
  }
  if (ok && archive_write_close(zip.get()) == ARCHIVE_OK)
    return receiver.status;
  RETURN_IF_ERROR(receiver.status);
  return absl::InternalError("cannot write the backup: " + ReasonOf(zip));
}

absl::Status NotABackup(const fs::path& file, const std::string& reason) {
  return InvalidArgument("{} is not a whole backup from `orrery backup`: {}",
                         file.native(), reason);
}

// Only these names are unpacked, so nothing lands outside the store.
bool IsDatasetEntry(const std::string& name) {
  int64_t id = 0;
  return absl::SimpleAtoi(fs::path(name).stem().native(), &id) &&
         name == DatasetEntry(id);
}

// The library verifies the entry's CRC.
absl::Status UnpackEntry(const Archive& zip, const fs::path& from,
                         const File& to) {
  std::string piece(kPieceBytes, '\0');
  while (const la_ssize_t size =
             archive_read_data(zip.get(), piece.data(), piece.size())) {
    if (size < 0) return NotABackup(from, ReasonOf(zip));
    RETURN_IF_ERROR(to.Append({piece.data(), static_cast<size_t>(size)}));
  }
  return to.Sync();
}

absl::Status CheckNoStoreIn(const fs::path& directory) {
  if (!fs::exists(directory / kDatabaseName) &&
      !fs::exists(directory / "orrery.db-wal") &&
      !fs::exists(directory / "orrery.db-journal") &&
      fs::is_empty(directory / "datasets")) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kAlreadyExists,
               "{} already holds a store. Restore to a new directory, with "
               "--store",
               directory.native());
}

}  // namespace

absl::Status SendBackup(Database& database, DatasetStore& datasets,
                        const Sink<v1::BackupResponse>& sink) {
  ASSIGN_OR_RETURN(std::unique_ptr<DatasetStore::Draft> copy,
                   datasets.BeginScratch("a backup's copy of the database",
                                         database.FileSize()));
  StoreFiles files;
  RETURN_IF_ERROR(database.Read([&](SQLite::Database& db) -> absl::Status {
    // The reading starts while writers wait, so that every data set it sees
    // still has its file.
    v1::BackupResponse first;
    RETURN_IF_ERROR(database.Write(Survives::kCrash, [&](SQLite::Database&) {
      return TakeStock(db, datasets, files, *first.mutable_summary());
    }));
    RETURN_IF_ERROR(sink(std::move(first)));
    return CopyDatabase(db, copy->path(), sink);
  }));
  ASSIGN_OR_RETURN(files[kDatabaseName], MapFile(copy->path()));
  copy.reset();
  return SendZip(files, sink);
}

absl::Status UnpackBackup(const fs::path& file, const fs::path& directory) {
  RETURN_IF_ERROR(CheckNoStoreIn(directory));
  const Archive zip(archive_read_new(), archive_read_free);
  // This reader needs the index at the file's end, so it notices a cut.
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_filename(zip.get(), file.c_str(), kPieceBytes) !=
      ARCHIVE_OK) {
    return NotABackup(file, ReasonOf(zip));
  }
  // The database gets its name last, which makes the directory a store.
  const fs::path database = directory / "orrery.db.new";
  fs::remove(database);
  std::vector<fs::path> written;
  absl::Cleanup undo = [&] {
    std::error_code ignored;
    for (const fs::path& path : written) fs::remove(path, ignored);
  };
  archive_entry* entry = nullptr;
  for (int result = ARCHIVE_OK;
       (result = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name =
        result == ARCHIVE_OK ? archive_entry_pathname(entry) : nullptr;
    if (name == nullptr) return NotABackup(file, ReasonOf(zip));
    const bool is_dataset = IsDatasetEntry(name);
    if (!is_dataset && name != std::string_view(kDatabaseName))
      return NotABackup(file, fmt::format("it holds '{:.100}'", name));
    ASSIGN_OR_RETURN(const File out,
                     File::Open(is_dataset ? directory / name : database,
                                O_WRONLY | O_CREAT | O_EXCL));
    written.push_back(out.path());
    RETURN_IF_ERROR(UnpackEntry(zip, file, out));
  }
  if (!fs::exists(database)) return NotABackup(file, "it has no orrery.db");
  RETURN_IF_ERROR(SyncPath(directory / "datasets"));
  fs::rename(database, directory / kDatabaseName);
  std::move(undo).Cancel();
  return SyncPath(directory);
}

}  // namespace orrery
