#include "server/store/backup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "archive.h"
#include "archive_entry.h"
#include "core/base/status.h"
#include "server/store/audit.h"
#include "server/store/database.h"
#include "server/store/errors.h"
#include "server/store/schema.h"
#include "server/store/zip_sender.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;

// The folder of a restore, before and after its commit.
constexpr const char* kRestoringName = "orrery.restoring";
constexpr const char* kRestoredName = "orrery.restored";
constexpr int kPieceBytes = 1 << 20;

std::string DatasetEntry(int64_t id) {
  return fmt::format("{}/{}", kDatasetsName, DatasetFileName(id));
}

// OK if the audit has found nothing.
absl::Status DamageIn(const Audit& audit) {
  if (audit.findings().empty()) return absl::OkStatus();
  const v1::Damage& first = audit.findings().front().damage;
  const size_t more = audit.findings().size() - 1;
  return Error(absl::StatusCode::kDataLoss, "{}{}{}",
               first.kind() == v1::Damage::MODEL ? first.name() + ": " : "",
               first.problem(),
               more == 0 ? "" : fmt::format(" (and {} more)", more));
}

// An empty database whose file has no name, so that no crash leaves it behind.
struct ScratchDatabase {
  std::unique_ptr<SQLite::Database> db;
  FileHandle file;
};

// It lies in the store if that has room for a copy, and else under TMPDIR.
absl::StatusOr<ScratchDatabase> MakeScratchFor(const Database& database) {
  const auto room = [&](const fs::path& folder) {
    return CheckRoom(folder, "a backup's copy of the database",
                     database.FileSize());
  };
  fs::path folder = database.directory();
  if (!database.writable().ok() || !room(folder).ok()) {
    folder = fs::temp_directory_path();
    RETURN_IF_ERROR(Within("TMPDIR can name another disk", room(folder)));
  }
  std::string path = folder / "orrery-backup-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return FileError("create", path);
  const absl::Cleanup unname = [&] { unlink(path.c_str()); };
  ScratchDatabase scratch;
  scratch.file.reset(fdopen(descriptor, "r"));
  if (scratch.file == nullptr) return FileError("open", path);
  scratch.db = OpenConnection(path, SQLite::OPEN_READWRITE);
  return scratch;
}

absl::Status SendDatabase(std::FILE* file, ZipSender& zip) {
  struct stat about = {};
  if (fstat(fileno(file), &about) != 0) return FileError("read", kDatabaseName);
  RETURN_IF_ERROR(zip.BeginFile(kDatabaseName, about.st_size));
  std::string piece(kPieceBytes, '\0');
  while (const size_t size = std::fread(piece.data(), 1, piece.size(), file))
    RETURN_IF_ERROR(zip.Append({piece.data(), size}));
  return std::ferror(file) == 0 ? absl::OkStatus()
                                : FileError("read", kDatabaseName);
}

absl::Status SendStore(Database& database, bool skip_damaged,
                       const Progress& progress,
                       const Sink<v1::BackupResponse>& sink) {
  ASSIGN_OR_RETURN(const ScratchDatabase copy, MakeScratchFor(database));
  Audit audit(progress, copy.db.get());
  v1::BackupResponse first;
  RETURN_IF_ERROR(database.Read([&](SQLite::Database& db) -> absl::Status {
    RETURN_IF_ERROR(database.WithoutWriters(
        [&] { return audit.Begin(db, database.directory() / kDatasetsName); }));
    if (!skip_damaged) {
      Query count(db,
                  "SELECT (SELECT count(*) FROM versions), count(name)"
                  " FROM datasets");
      count.Next();
      first.mutable_summary()->set_models(count.Integer(0));
      first.mutable_summary()->set_datasets(count.Integer(1));
      first.mutable_summary()->set_bytes(audit.bytes());
      RETURN_IF_ERROR(sink(first));
    }
    return audit.CheckDatabase(db);
  }));
  // What is sent cannot be taken back, so to skip a file, it is read twice.
  RETURN_IF_ERROR(
      audit.CheckFiles(skip_damaged ? Audit::kValues : Audit::kSizes));
  *first.mutable_summary() = audit.summary();
  RETURN_IF_ERROR(skip_damaged ? sink(first) : DamageIn(audit));

  // Floating-point values hardly compress.
  ZipSender zip(DataTo(sink), /*deflate=*/false, 0600);
  for (const auto& [record, bytes] : audit.sound_files()) {
    RETURN_IF_ERROR(
        zip.BeginFile(DatasetEntry(record.id), std::ssize(bytes.view)));
    RETURN_IF_ERROR(ReadDatasetFile(record, bytes, [&](std::string_view piece) {
      return zip.Append(piece);
    }));
  }
  RETURN_IF_ERROR(SendDatabase(copy.file.get(), zip));
  return zip.Finish();
}

absl::Status NotABackup(const fs::path& file, const std::string& reason) {
  return InvalidArgument("{} is not a whole backup from `orrery backup`: {}",
                         file.native(), reason);
}

// Only these names are unpacked, so nothing lands outside the store.
bool IsStoreEntry(const std::string& name) {
  int64_t id = 0;
  return name == kDatabaseName ||
         (absl::SimpleAtoi(fs::path(name).stem().native(), &id) &&
          name == DatasetEntry(id));
}

absl::Status Unpack(const fs::path& file, const fs::path& folder,
                    bool skip_damaged, const Progress& progress) {
  const Archive zip(archive_read_new(), archive_read_free);
  // This reader needs the index at the file's end, so it notices a cut.
  archive_read_support_format_zip_seekable(zip.get());
  // A CRC condemns a whole file, where the audit finds the item.
  if (skip_damaged) archive_read_set_options(zip.get(), "zip:ignorecrc32");
  if (archive_read_open_filename(zip.get(), file.c_str(), kPieceBytes) !=
      ARCHIVE_OK) {
    return NotABackup(file, ReasonOf(zip));
  }
  const auto total = static_cast<double>(SizeOf(file));
  double done = 0;
  std::string piece(kPieceBytes, '\0');
  archive_entry* entry = nullptr;
  for (int result = ARCHIVE_OK;
       (result = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name =
        result == ARCHIVE_OK ? archive_entry_pathname(entry) : nullptr;
    if (name == nullptr) return NotABackup(file, ReasonOf(zip));
    if (!IsStoreEntry(name))
      return NotABackup(file, fmt::format("it holds '{:.100}'", name));
    ASSIGN_OR_RETURN(const File out,
                     File::Open(folder / name, O_WRONLY | O_CREAT | O_EXCL));
    while (const la_ssize_t size =
               archive_read_data(zip.get(), piece.data(), piece.size())) {
      if (size < 0) {
        return NotABackup(
            file, ReasonOf(zip) + ". --skip-damaged restores what is sound");
      }
      RETURN_IF_ERROR(out.Append({piece.data(), static_cast<size_t>(size)}));
      done += static_cast<double>(size);
      RETURN_IF_ERROR(
          progress.Report("unpacking", std::min(done / total, 1.0)));
    }
    RETURN_IF_ERROR(out.Sync());
  }
  return absl::OkStatus();
}

// Migrates and verifies an unpacked backup. To skip what is damaged, it
// replaces the database by a copy of the rest.
absl::StatusOr<v1::BackupSummary> VerifyUnpacked(const fs::path& file,
                                                 const fs::path& folder,
                                                 bool skip_damaged,
                                                 const Progress& progress) {
  const fs::path path = folder / kDatabaseName;
  const fs::path rest = folder / "rest.db";
  if (SizeOf(path) == 0) return NotABackup(file, "it has no orrery.db");
  auto db = OpenConnection(path, SQLite::OPEN_READWRITE);
  // Locking so needs no shared memory, which the file system may lack.
  db->exec(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
      "PRAGMA journal_mode = MEMORY");
  ASSIGN_OR_RETURN(const Schema schema, SchemaOf(*db));
  if (schema == Schema::kNone) return NotABackup(file, "its database is empty");
  Migrate(*db);
  std::unique_ptr<SQLite::Database> copy;
  if (skip_damaged) {
    RETURN_IF_ERROR(File::Open(rest, O_WRONLY | O_CREAT).status());
    copy = OpenConnection(rest, SQLite::OPEN_READWRITE);
  }
  Audit audit(progress, copy.get());
  RETURN_IF_ERROR(audit.Begin(*db, folder / kDatasetsName));
  RETURN_IF_ERROR(audit.CheckDatabase(*db));
  RETURN_IF_ERROR(audit.CheckFiles(Audit::kValues));
  db.reset();
  copy.reset();
  if (!skip_damaged) {
    if (audit.findings().empty()) return audit.summary();
    return Within(
        file.native() + " is damaged, and --skip-damaged restores the rest",
        DamageIn(audit));
  }
  fs::rename(rest, path);
  for (const Audit::Finding& finding : audit.findings()) {
    if (finding.damage.kind() == v1::Damage::DATASET)
      fs::remove(folder / DatasetEntry(finding.id));
  }
  return audit.summary();
}

absl::Status CheckNoStoreIn(const fs::path& directory) {
  const fs::path datasets = directory / kDatasetsName;
  bool used = fs::exists(datasets) && !fs::is_empty(datasets);
  for (const char* name :
       {kDatabaseName, "orrery.db-wal", "orrery.db-journal", kRestoredName}) {
    used = used || fs::exists(directory / name);
  }
  if (!used) return absl::OkStatus();
  return Error(absl::StatusCode::kAlreadyExists,
               "{} already holds a store. Restore to a new directory, with "
               "--store",
               directory.native());
}

}  // namespace

absl::Status SendBackup(Database& database, const v1::BackupRequest& request,
                        const Progress& progress,
                        const Sink<v1::BackupResponse>& sink) {
  absl::Status status = Guarded([&] {
    return SendStore(database, request.skip_damaged(), progress, sink);
  });
  if (!absl::IsDataLoss(status) || request.skip_damaged()) return status;
  return Error(status.code(),
               "the store is damaged: {}. `orrery verify` names all the "
               "damage, and --skip-damaged backs up the rest",
               std::string(status.message()));
}

absl::StatusOr<v1::BackupSummary> RestoreBackup(const fs::path& file,
                                                const fs::path& directory,
                                                bool skip_damaged,
                                                const Progress& progress) {
  RETURN_IF_ERROR(CheckNoStoreIn(directory));
  const fs::path folder = directory / kRestoringName;
  fs::remove_all(folder);
  const absl::Cleanup undo = [&] {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  };
  for (const fs::path& path : {folder, folder / kDatasetsName}) {
    if (mkdir(path.c_str(), 0700) != 0)
      return FileError("create", path.native());
  }
  RETURN_IF_ERROR(Unpack(file, folder, skip_damaged, progress));
  ASSIGN_OR_RETURN(v1::BackupSummary summary,
                   VerifyUnpacked(file, folder, skip_damaged, progress));
  for (const fs::path& path :
       {folder / kDatabaseName, folder / kDatasetsName, folder}) {
    RETURN_IF_ERROR(SyncPath(path));
  }
  fs::rename(folder, directory / kRestoredName);
  RETURN_IF_ERROR(SyncPath(directory));
  SyncPath(directory / "..").IgnoreError();
  RETURN_IF_ERROR(FinishRestore(directory));
  return summary;
}

absl::Status FinishRestore(const fs::path& directory) {
  const fs::path folder = directory / kRestoredName;
  if (fs::exists(directory / kDatabaseName)) {
    rmdir(folder.c_str());
    return absl::OkStatus();
  }
  if (fs::exists(directory / kRestoringName)) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "a restore to {0} was interrupted. Run `orrery restore` "
                 "again, or delete {0}/{1} to start an empty store",
                 directory.native(), kRestoringName);
  }
  // The database goes last, as it makes the directory a store.
  for (const char* name : {kDatasetsName, kDatabaseName}) {
    const fs::path target = directory / name;
    const bool moved = fs::exists(target) && !fs::is_empty(target);
    if (moved || !fs::exists(folder / name)) continue;
    fs::rename(folder / name, target);
    RETURN_IF_ERROR(SyncPath(directory));
  }
  rmdir(folder.c_str());
  return absl::OkStatus();
}

}  // namespace orrery
