#include "server/store/datasets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "core/base/status.h"
#include "core/formats/npy.h"
#include "proto/convert/convert.h"
#include "server/store/database.h"
#include "server/store/errors.h"
#include "server/store/names.h"

namespace orrery {
namespace {

using absl::StatusCode;

absl::StatusOr<int64_t> Find(SQLite::Database& db, const std::string& name,
                             v1::Dataset& metadata) {
  RETURN_IF_ERROR(CheckName("data set name", name));
  Query row(db, "SELECT id, metadata FROM datasets WHERE name = ?", name);
  if (!row.Next()) {
    return Error(StatusCode::kNotFound,
                 "there is no data set '{}'; `orrery data list` shows them all",
                 name);
  }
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

absl::Status CheckRoom(const std::filesystem::path& folder, uintmax_t bytes) {
  std::error_code unknown;  // Then all of the space counts as available.
  const uintmax_t available = std::filesystem::space(folder, unknown).available;
  if (bytes <= available) return absl::OkStatus();
  return Error(StatusCode::kResourceExhausted,
               "the data needs {} bytes, but the store's disk has {} free",
               bytes, available);
}

}  // namespace

DatasetStore::Draft::~Draft() {
  // What cannot be removed now is reclaimed once this process has ended.
  if (!published_) store_.Remove(id_).IgnoreError();
}

absl::StatusOr<Snapshots> DatasetStore::Draft::Read() const {
  return store_.Map(id_, metadata_);
}

absl::Status DatasetStore::Draft::Publish() {
  RETURN_IF_ERROR(file_->Sync());
  ASSIGN_OR_RETURN(const File folder, File::Open(store_.folder_, O_RDONLY));
  RETURN_IF_ERROR(folder.Sync());
  const auto publish = [&](SQLite::Database& db) -> absl::Status {
    RETURN_IF_ERROR(CheckFree(db, metadata_.name()));
    Query(db,
          "UPDATE datasets SET owner = NULL, name = ?, metadata = ?"
          " WHERE id = ?",
          metadata_.name(), metadata_, id_)
        .exec();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(store_.database_.Write(Survives::kPowerCut, publish));
  published_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<DatasetStore::Draft>> DatasetStore::Begin(
    const v1::Dataset& metadata) {
  const std::vector<Index> shape = {metadata.snapshots(),
                                    metadata.state_size()};
  RETURN_IF_ERROR(CheckRoom(folder_, shape[0] * shape[1] * sizeof(double)));
  int64_t id = 0;
  const auto reserve = [&](SQLite::Database& db) -> absl::Status {
    RETURN_IF_ERROR(CheckFree(db, metadata.name()));
    Query(db, "INSERT INTO datasets (owner) VALUES (?)", lease_.id()).exec();
    id = db.getLastInsertRowid();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(database_.Write(Survives::kCrash, reserve));
  std::unique_ptr<Draft> draft(new Draft(*this, id, metadata));
  ASSIGN_OR_RETURN(File file,
                   File::Open(PathOf(id), O_WRONLY | O_CREAT | O_TRUNC));
  draft->file_.emplace(std::move(file));
  RETURN_IF_ERROR(draft->Append(FormatNpyHeader(shape)));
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
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(id, Find(db, name, metadata));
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
  return Map(id, metadata);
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
  RETURN_IF_ERROR(database_.Write(Survives::kPowerCut, unpublish));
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

absl::StatusOr<Snapshots> DatasetStore::Map(int64_t id,
                                            const v1::Dataset& metadata) const {
  const absl::StatusOr<Bytes> bytes = MapFile(PathOf(id));
  const absl::StatusOr<StoredArray> array =
      bytes.ok() ? ParseNpy(*bytes) : bytes.status();
  if (!array.ok() || array->shape != std::vector{metadata.snapshots(),
                                                 metadata.state_size()}) {
    return Error(StatusCode::kDataLoss,
                 "the file of the data set '{}' is missing or damaged. Delete "
                 "the data set and add it again",
                 metadata.name());
  }
  ASSIGN_OR_RETURN(StateLayout layout, FromProto(metadata.layout()));
  std::vector<Trajectory> trajectories;
  Range rows;
  for (const v1::Trajectory& trajectory : metadata.trajectories()) {
    rows = {rows.end, rows.end + trajectory.snapshots()};
    trajectories.push_back({array->Sliced(0, rows).AsSource(0),
                            trajectory.source(), trajectory.first_row(),
                            std::max<Index>(1, trajectory.row_step())});
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

absl::Status DatasetStore::Remove(int64_t id) {
  if (unlink(PathOf(id).c_str()) != 0 && errno != ENOENT) {
    return FileError("remove", PathOf(id).native());
  }
  return database_.Write(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "DELETE FROM datasets WHERE id = ?", id).exec();
    return absl::OkStatus();
  });
}

}  // namespace orrery
