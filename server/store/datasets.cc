#include "server/store/datasets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "core/base/status.h"
#include "core/formats/common/npy.h"
#include "proto/convert/convert.h"
#include "server/store/checked_file.h"
#include "server/store/database.h"
#include "server/store/errors.h"
#include "server/store/names.h"

namespace orrery {
namespace {

using absl::StatusCode;

absl::Status NoDataset(const std::string& name) {
  return Error(StatusCode::kNotFound,
               "there is no data set '{}'; `orrery data list` shows them all",
               name);
}

absl::StatusOr<int64_t> FindDataset(SQLite::Database& db,
                                    const std::string& name) {
  RETURN_IF_ERROR(CheckName("data set name", name));
  Query row(db, "SELECT id FROM datasets WHERE name = ?", name);
  if (!row.Next()) return NoDataset(name);
  return row.Integer(0);
}

absl::StatusOr<DatasetRecord> ReadNamed(SQLite::Database& db,
                                        const std::string& name,
                                        v1::Dataset& metadata) {
  ASSIGN_OR_RETURN(const int64_t id, FindDataset(db, name));
  ASSIGN_OR_RETURN(DatasetRecord record, ReadDataset(db, id, metadata));
  if (record.name == name) return record;
  return Error(StatusCode::kDataLoss,
               "the index of data sets is damaged at '{}'", name);
}

absl::Status CheckFree(SQLite::Database& db, const std::string& name) {
  if (!Query(db, "SELECT 1 FROM datasets WHERE name = ?", name).Next()) {
    return absl::OkStatus();
  }
  return Error(StatusCode::kAlreadyExists,
               "there is already a data set '{0}'. Choose another name, or "
               "delete it with `orrery data rm {0}`",
               name);
}

absl::Status Damaged(const std::string& name) {
  return Error(StatusCode::kDataLoss,
               "the file of the data set '{}' is missing or damaged. Delete "
               "the data set and add it again",
               name);
}

// The values in a data set's file, which follow its header.
Bytes ValuesIn(Bytes file, const v1::Dataset& metadata) {
  const size_t size =
      metadata.snapshots() * metadata.state_size() * sizeof(double);
  file.view.remove_prefix(file.view.size() - size);
  return file;
}

}  // namespace

std::string DatasetFileName(int64_t id) { return fmt::format("{}.npy", id); }

absl::StatusOr<Bytes> MapDatasetFile(const std::filesystem::path& path) {
  absl::StatusOr<Bytes> bytes = MapFile(path);
  if (bytes.ok()) return bytes;
  return Error(StatusCode::kResourceExhausted, "{}: {}", path.native(),
               std::string(bytes.status().message()));
}

absl::StatusOr<DatasetRecord> ReadDataset(SQLite::Database& db, int64_t id,
                                          v1::Dataset& metadata) {
  Query row(db,
            "SELECT name, metadata, checksums,"
            " checksum IS digest(id, name, metadata, checksums)"
            " FROM datasets WHERE id = ?",
            id);
  if (!row.Next()) return absl::DataLossError("a data set's record is missing");
  if (row.Integer(3) == 0 || !row.Parse(1, metadata).ok()) {
    return Error(StatusCode::kDataLoss,
                 "the record of the data set '{}' is damaged. Delete the data "
                 "set and add it again",
                 row.Name(0));
  }
  return DatasetRecord{id,
                       row.Text(0),
                       {metadata.snapshots(), metadata.state_size()},
                       std::string(row.Bytes(2))};
}

absl::Status CheckDatasetSize(const DatasetRecord& record, const Bytes& file) {
  const std::string header = FormatNpyHeader(record.shape);
  const size_t values = record.shape[0] * record.shape[1] * sizeof(double);
  return file.view.size() == header.size() + values &&
                 file.view.starts_with(header)
             ? absl::OkStatus()
             : Damaged(record.name);
}

absl::Status ReadDatasetFile(const DatasetRecord& record, const Bytes& file,
                             const Sink<std::string_view>& sink) {
  RETURN_IF_ERROR(CheckDatasetSize(record, file));
  const std::string header = FormatNpyHeader(record.shape);
  RETURN_IF_ERROR(sink(header));
  Bytes values = file;
  values.view.remove_prefix(header.size());
  CheckedFile checked(values, record.checksums, Damaged(record.name));
  for (Index start = 0; start < std::ssize(values.view); start += kPartBytes) {
    const std::string_view piece = values.view.substr(start, kPartBytes);
    RETURN_IF_ERROR(checked.Verify({start, start + std::ssize(piece)}));
    RETURN_IF_ERROR(sink(piece));
  }
  // A piece may have changed between its check and its copy.
  return file.CheckUnchanged().ok() ? absl::OkStatus() : Damaged(record.name);
}

DatasetStore::Draft::~Draft() {
  // What cannot be removed now is reclaimed once this process has ended.
  if (!published_) store_.Remove(id_, metadata_.name().empty()).IgnoreError();
}

absl::StatusOr<Snapshots> DatasetStore::Draft::Read() const {
  return store_.Map(id_, metadata_, std::nullopt);
}

absl::Status DatasetStore::Draft::Publish() {
  RETURN_IF_ERROR(file_->Sync());
  RETURN_IF_ERROR(SyncPath(store_.folder_));
  ASSIGN_OR_RETURN(const Bytes file, store_.MapWhole(id_, metadata_.name()));
  const std::string checksums = BlockChecksums(ValuesIn(file, metadata_).view);
  if (!file.CheckUnchanged().ok()) return Damaged(metadata_.name());
  const auto publish = [&](SQLite::Database& db) -> absl::Status {
    RETURN_IF_ERROR(CheckFree(db, metadata_.name()));
    Query(db,
          "UPDATE datasets SET owner = NULL, name = ?1, metadata = ?2,"
          " checksums = ?3, checksum = digest(id, ?1, ?2, ?3) WHERE id = ?4",
          metadata_.name(), metadata_, Blob{checksums}, id_)
        .exec();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(store_.database_.Write(Survives::kPowerCut, publish));
  published_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<DatasetStore::Draft>> DatasetStore::Begin(
    const v1::Dataset& metadata) {
  RETURN_IF_ERROR(database_.writable());
  const std::vector<Index> shape = {metadata.snapshots(),
                                    metadata.state_size()};
  RETURN_IF_ERROR(database_.Read(
      [&](SQLite::Database& db) { return CheckFree(db, metadata.name()); }));
  RETURN_IF_ERROR(CheckRoom(folder_, "the data",
                            shape[0] * shape[1] * Index{sizeof(double)}));
  int64_t id = 0;
  const auto claim = [&](SQLite::Database& db) {
    while (true) {
      Query(db, "INSERT INTO datasets (owner) VALUES (?)", lease_.id()).exec();
      id = db.getLastInsertRowid();
      // The row's removal takes its file, so it must not name a stranger.
      if (!std::filesystem::exists(PathOf(id))) return absl::OkStatus();
      Query(db, "DELETE FROM datasets WHERE id = ?", id).exec();
    }
  };
  // A file that outlives its row is never swept. For a temporary data set,
  // which a call is waiting for, that is a smaller harm than the wait.
  RETURN_IF_ERROR(database_.Write(
      metadata.name().empty() ? Survives::kCrash : Survives::kPowerCut, claim));
  std::unique_ptr<Draft> draft(new Draft(*this, id));
  draft->metadata_ = metadata;
  ASSIGN_OR_RETURN(File file,
                   File::Open(PathOf(id), O_WRONLY | O_CREAT | O_EXCL));
  draft->file_.emplace(std::move(file));
  RETURN_IF_ERROR(draft->Append(FormatNpyHeader(shape)));
  return draft;
}

absl::StatusOr<v1::Dataset> DatasetStore::Get(const std::string& name) {
  v1::Dataset metadata;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) {
    return ReadNamed(db, name, metadata).status();
  }));
  metadata.mutable_layout()->clear_mesh();
  return metadata;
}

absl::StatusOr<Snapshots> DatasetStore::Open(const std::string& name) {
  v1::Dataset metadata;
  int64_t id = 0;
  std::string checksums;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(DatasetRecord record, ReadNamed(db, name, metadata));
    id = record.id;
    checksums = std::move(record.checksums);
    return absl::OkStatus();
  }));
  // Its rows are now counted in the data set, not in the files they came from.
  for (int t = 0; t < metadata.trajectories_size(); ++t) {
    v1::Trajectory& trajectory = *metadata.mutable_trajectories(t);
    trajectory.set_source(
        metadata.trajectories_size() == 1
            ? fmt::format("dataset:{}", name)
            : fmt::format("dataset:{} (trajectory {})", name, t));
    trajectory.clear_first_row();
    trajectory.clear_row_step();
  }
  absl::StatusOr<Snapshots> snapshots = Map(id, metadata, std::move(checksums));
  if (snapshots.ok()) return snapshots;
  // Its file is rightly gone if it was deleted just now.
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t current, FindDataset(db, name));
    return current == id ? absl::OkStatus() : NoDataset(name);
  }));
  return snapshots;
}

absl::StatusOr<v1::ListDatasetsResponse> DatasetStore::List(
    const v1::ListDatasetsRequest& request) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  v1::ListDatasetsResponse page;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    // This reads the index alone, so that no unreadable row stops it.
    Query row(db, "SELECT name, id FROM datasets WHERE name >= ? ORDER BY name",
              request.page_token());
    while (row.Next()) {
      if (page.datasets_size() == size) {
        page.set_next_page_token(row.Name(0));
        break;
      }
      v1::Dataset dataset;
      const absl::Status read = Guarded(
          [&] { return ReadDataset(db, row.Integer(1), dataset).status(); });
      if (absl::IsDataLoss(read)) {
        dataset.Clear();
        dataset.set_name(row.Name(0));
        dataset.set_error(std::string(read.message()));
      } else {
        RETURN_IF_ERROR(read);
      }
      dataset.mutable_layout()->clear_names();
      dataset.mutable_layout()->clear_masked();
      dataset.mutable_layout()->clear_axes();
      dataset.mutable_layout()->clear_mesh();
      dataset.clear_trajectories();
      *page.add_datasets() = dataset;
    }
    return absl::OkStatus();
  }));
  return page;
}

absl::Status DatasetStore::Delete(const std::string& name) {
  int64_t id = 0;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(id, FindDataset(db, name));
    return absl::OkStatus();
  }));
  const absl::Status status = Delete(id);
  return absl::IsNotFound(status) ? NoDataset(name) : status;
}

absl::Status DatasetStore::Delete(int64_t id) {
  const auto unpublish = [&](SQLite::Database& db) {
    return Query(db,
                 "UPDATE datasets SET owner = ?, name = NULL"
                 " WHERE id = ? AND (name NOT NULL OR owner IS NULL)",
                 lease_.id(), id)
                       .exec() > 0
               ? absl::OkStatus()
               : absl::NotFoundError("the data set has just been deleted");
  };
  RETURN_IF_ERROR(database_.WriteUrgently(Survives::kPowerCut, unpublish));
  Remove(id).IgnoreError();
  return absl::OkStatus();
}

absl::Status DatasetStore::Reclaim() {
  // One flipped bit gives a row an owner, so that alone condemns nothing.
  ASSIGN_OR_RETURN(
      const std::vector<int64_t> ids,
      database_.Orphans("SELECT id, owner FROM datasets NOT INDEXED"
                        " WHERE owner NOT NULL AND name IS NULL",
                        lease_));
  for (const int64_t id : ids) RETURN_IF_ERROR(Remove(id));
  return absl::OkStatus();
}

std::filesystem::path DatasetStore::PathOf(int64_t id) const {
  return folder_ / DatasetFileName(id);
}

absl::StatusOr<Bytes> DatasetStore::MapWhole(int64_t id,
                                             const std::string& name) const {
  if (std::error_code ignored; !std::filesystem::exists(PathOf(id), ignored))
    return Damaged(name);
  return MapDatasetFile(PathOf(id));
}

absl::StatusOr<Snapshots> DatasetStore::Map(
    int64_t id, const v1::Dataset& metadata,
    std::optional<std::string> checksums) const {
  ASSIGN_OR_RETURN(const Bytes bytes, MapWhole(id, metadata.name()));
  const std::vector<Index> shape = {metadata.snapshots(),
                                    metadata.state_size()};
  const absl::StatusOr<StoredArray> array = ParseNpy(bytes);
  if (!array.ok() || array->shape != shape ||
      !bytes.view.starts_with(FormatNpyHeader(shape))) {
    return Damaged(metadata.name());
  }
  const auto checked =
      checksums ? std::make_shared<CheckedFile>(ValuesIn(bytes, metadata),
                                                *std::move(checksums),
                                                Damaged(metadata.name()))
                : nullptr;
  return FromProto(metadata, [&](Range rows) {
    std::shared_ptr<const Source> source = array->Sliced(0, rows).AsSource(0);
    return checked ? Verifying(std::move(source), checked, rows.begin) : source;
  });
}

absl::Status DatasetStore::Remove(int64_t id, bool temporary) {
  if (unlink(PathOf(id).c_str()) != 0 && errno != ENOENT) {
    return FileError("remove", PathOf(id).native());
  }
  if (!temporary) RETURN_IF_ERROR(SyncPath(folder_));
  KeepReserve(database_.directory());
  return database_.WriteUrgently(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "DELETE FROM datasets WHERE id = ?", id).exec();
    return absl::OkStatus();
  });
}

}  // namespace orrery
