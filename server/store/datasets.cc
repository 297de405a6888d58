#include "server/store/datasets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "core/base/status.h"
#include "core/formats/npy.h"
#include "proto/convert/convert.h"
#include "server/store/checked_file.h"
#include "server/store/database.h"
#include "server/store/errors.h"
#include "server/store/names.h"
#include "server/store/space.h"

namespace orrery {
namespace {

using absl::StatusCode;

absl::Status NoDataset(const std::string& name) {
  return Error(StatusCode::kNotFound,
               "there is no data set '{}'; `orrery data list` shows them all",
               name);
}

absl::StatusOr<int64_t> Find(SQLite::Database& db, const std::string& name,
                             v1::Dataset& metadata) {
  RETURN_IF_ERROR(CheckName("data set name", name));
  Query row(db, "SELECT id, metadata FROM datasets WHERE name = ?", name);
  if (!row.Next()) return NoDataset(name);
  RETURN_IF_ERROR(row.Parse(1, metadata));
  return row.Integer(0);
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

DatasetStore::Draft::~Draft() {
  // What cannot be removed now is reclaimed once this process has ended.
  if (!published_) store_.Remove(id_).IgnoreError();
}

absl::StatusOr<Snapshots> DatasetStore::Draft::Read() const {
  return store_.Map(id_, metadata_, std::nullopt);
}

absl::Status DatasetStore::Draft::Publish() {
  RETURN_IF_ERROR(file_->Sync());
  RETURN_IF_ERROR(SyncPath(store_.folder_));
  ASSIGN_OR_RETURN(const Bytes file, store_.MapWhole(id_, metadata_.name()));
  const std::string checksums = BlockChecksums(ValuesIn(file, metadata_).view);
  const auto publish = [&](SQLite::Database& db) -> absl::Status {
    RETURN_IF_ERROR(CheckFree(db, metadata_.name()));
    Query(db,
          "UPDATE datasets SET owner = NULL, name = ?, metadata = ?,"
          " checksums = ? WHERE id = ?",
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
  RETURN_IF_ERROR(database_.Read(
      [&](SQLite::Database& db) { return CheckFree(db, metadata.name()); }));
  const std::vector<Index> shape = {metadata.snapshots(),
                                    metadata.state_size()};
  ASSIGN_OR_RETURN(
      std::unique_ptr<Draft> draft,
      BeginScratch("the data", shape[0] * shape[1] * Index{sizeof(double)}));
  draft->metadata_ = metadata;
  RETURN_IF_ERROR(draft->Append(FormatNpyHeader(shape)));
  return draft;
}

absl::StatusOr<std::unique_ptr<DatasetStore::Draft>> DatasetStore::BeginScratch(
    std::string_view what, int64_t bytes) {
  RETURN_IF_ERROR(CheckRoom(folder_, what, bytes));
  int64_t id = 0;
  RETURN_IF_ERROR(database_.Write(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "INSERT INTO datasets (owner) VALUES (?)", lease_.id()).exec();
    id = db.getLastInsertRowid();
    return absl::OkStatus();
  }));
  std::unique_ptr<Draft> draft(new Draft(*this, id));
  ASSIGN_OR_RETURN(File file,
                   File::Open(PathOf(id), O_WRONLY | O_CREAT | O_TRUNC));
  draft->file_.emplace(std::move(file));
  return draft;
}

absl::StatusOr<v1::Dataset> DatasetStore::Get(const std::string& name) {
  v1::Dataset metadata;
  RETURN_IF_ERROR(database_.Read(
      [&](SQLite::Database& db) { return Find(db, name, metadata).status(); }));
  return metadata;
}

absl::StatusOr<Snapshots> DatasetStore::Open(const std::string& name) {
  v1::Dataset metadata;
  int64_t id = 0;
  std::string checksums;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(id, Find(db, name, metadata));
    Query row(db, "SELECT checksums FROM datasets WHERE id = ?", id);
    row.Next();
    checksums = row.Bytes(0);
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
    ASSIGN_OR_RETURN(const int64_t current, Find(db, name, metadata));
    return current == id ? absl::OkStatus() : NoDataset(name);
  }));
  return snapshots;
}

absl::StatusOr<v1::ListDatasetsResponse> DatasetStore::List(
    const v1::ListDatasetsRequest& request) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  v1::ListDatasetsResponse page;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    Query row(db,
              "SELECT name, metadata FROM datasets WHERE name >= ?"
              " ORDER BY name",
              request.page_token());
    while (row.Next()) {
      if (page.datasets_size() == size) {
        page.set_next_page_token(row.Text(0));
        break;
      }
      v1::Dataset dataset;
      RETURN_IF_ERROR(row.Parse(1, dataset));
      dataset.mutable_layout()->clear_names();
      dataset.mutable_layout()->clear_masked();
      dataset.mutable_layout()->clear_axes();
      dataset.clear_trajectories();
      *page.add_datasets() = dataset;
    }
    return absl::OkStatus();
  }));
  return page;
}

absl::Status DatasetStore::Delete(const std::string& name) {
  int64_t id = 0;
  const auto unpublish = [&](SQLite::Database& db) -> absl::Status {
    v1::Dataset metadata;
    ASSIGN_OR_RETURN(id, Find(db, name, metadata));
    Query(db, "UPDATE datasets SET owner = ?, name = NULL WHERE id = ?",
          lease_.id(), id)
        .exec();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(database_.WriteUrgently(Survives::kPowerCut, unpublish));
  Remove(id).IgnoreError();
  return absl::OkStatus();
}

absl::Status DatasetStore::Reclaim() {
  ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                   database_.Orphans("datasets", lease_));
  for (const int64_t id : ids) RETURN_IF_ERROR(Remove(id));
  return absl::OkStatus();
}

std::filesystem::path DatasetStore::PathOf(int64_t id) const {
  return folder_ / fmt::format("{}.npy", id);
}

absl::StatusOr<Bytes> DatasetStore::MapWhole(int64_t id,
                                             const std::string& name) const {
  if (std::error_code ignored; !std::filesystem::exists(PathOf(id), ignored))
    return Damaged(name);
  absl::StatusOr<Bytes> bytes = MapFile(PathOf(id));
  if (bytes.ok()) return bytes;
  return Error(StatusCode::kResourceExhausted, "the data set '{}': {}", name,
               std::string(bytes.status().message()));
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

absl::Status DatasetStore::Remove(int64_t id) {
  if (unlink(PathOf(id).c_str()) != 0 && errno != ENOENT) {
    return FileError("remove", PathOf(id).native());
  }
  KeepReserve(database_.directory());
  return database_.WriteUrgently(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "DELETE FROM datasets WHERE id = ?", id).exec();
    return absl::OkStatus();
  });
}

}  // namespace orrery
