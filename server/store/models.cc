#include "server/store/models.h"

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "proto/convert/convert.h"
#include "server/store/contents.h"
#include "server/store/database.h"
#include "server/store/errors.h"
#include "server/store/jobs.h"
#include "server/store/lease.h"
#include "server/store/names.h"
#include "server/store/stamps.h"

namespace orrery {
namespace {

using absl::StatusCode;

constexpr size_t kMaxResolved = 4096;

// The content that a reference means.
absl::StatusOr<int64_t> Find(SQLite::Database& db, const std::string& text) {
  ASSIGN_OR_RETURN(const ModelReference reference, ModelReference::Parse(text));
  const std::string& name = reference.name;
  Query newest(db,
               "SELECT version FROM versions WHERE name = ?"
               " ORDER BY version DESC LIMIT 1",
               name);
  if (!newest.Next()) {
    return Error(StatusCode::kNotFound,
                 "there is no model '{}'; `orrery list` shows them all", name);
  }
  if (!reference.alias.empty()) return ReadAlias(db, name, reference.alias);
  absl::StatusOr<int64_t> content =
      ContentOf(db, name, reference.version.value_or(newest.Integer(0)));
  if (!reference.version || !absl::IsNotFound(content.status())) return content;
  return Error(StatusCode::kNotFound,
               "the model '{}' has no version {}; its newest is {}", name,
               *reference.version, newest.Integer(0));
}

void Publish(SQLite::Database& db, int64_t content, v1::Model& model) {
  Query next(db,
             "INSERT INTO models VALUES (?, 1) ON CONFLICT DO UPDATE"
             " SET last_version = last_version + 1 RETURNING last_version",
             model.name());
  next.Next();
  model.set_version(next.Integer(0));
  const std::string bytes = model.SerializeAsString();
  Query(db, "INSERT INTO versions VALUES (?, ?, ?, ?, ?)", model.name(),
        model.version(), content, Checksum(bytes), Blob{bytes})
      .exec();
  Query(db, "UPDATE contents SET owner = NULL WHERE id = ?", content).exec();
}

// Leaves out what may be large.
void Shorten(v1::Model& model) {
  model.clear_details();
  model.clear_data();
  model.clear_choices();
  model.clear_driven();
  model.clear_validation();
  model.mutable_layout()->clear_names();
  model.mutable_layout()->clear_units();
  model.mutable_layout()->clear_masked();
  model.mutable_layout()->clear_axes();
}

absl::StatusOr<std::vector<int64_t>> ChooseToDelete(
    SQLite::Database& db, const v1::DeleteModelRequest& request) {
  ASSIGN_OR_RETURN(const int64_t named, Find(db, request.model()));
  const bool one_version = request.model().find('@') != std::string::npos;
  if (one_version && request.all()) {
    return InvalidArgument("{} is one version; --all takes a name alone",
                           request.model());
  }
  if (one_version) return std::vector{named};
  if (!request.all()) {
    return InvalidArgument(
        "say which version to delete, as {}@VERSION, or pass --all",
        request.model());
  }
  std::vector<int64_t> contents;
  Query row(db, "SELECT version FROM versions WHERE name = ? ORDER BY version",
            request.model());
  while (row.Next()) {
    ASSIGN_OR_RETURN(contents.emplace_back(),
                     ContentOf(db, request.model(), row.Integer(0)));
  }
  return contents;
}

}  // namespace

absl::StatusOr<int64_t> ContentOf(SQLite::Database& db, const std::string& name,
                                  int64_t version) {
  Query row(db, "SELECT content FROM versions WHERE name = ? AND version = ?",
            name, version);
  if (!row.Next()) return absl::NotFoundError("the model's record is missing");
  // One flipped bit on the way would lead to another model, which is sound.
  Query back(db, "SELECT name, version FROM versions WHERE content = ?",
             row.Integer(0));
  if (back.Next() && back.Text(0) == name && back.Integer(1) == version)
    return row.Integer(0);
  return Error(StatusCode::kDataLoss, "the record of the model {} is damaged",
               ToUtf8(VersionName(name, version)));
}

absl::StatusOr<int64_t> ReadAlias(SQLite::Database& db, const std::string& name,
                                  const std::string& alias) {
  Query row(db,
            "SELECT version, checksum IS digest(name, alias, version)"
            " FROM aliases WHERE name = ? AND alias = ?",
            name, alias);
  if (!row.Next()) {
    return Error(StatusCode::kNotFound, "the model '{}' has no alias '{}'",
                 name, alias);
  }
  if (row.Integer(1) != 0) return ContentOf(db, name, row.Integer(0));
  return Error(StatusCode::kDataLoss,
               "the alias {}@{} is damaged. Set it again with `orrery alias`",
               name, alias);
}

absl::Status ReadVersion(SQLite::Database& db, int64_t content,
                         v1::Model& model) {
  Query row(db,
            "SELECT name, version, checksum, metadata FROM versions"
            " WHERE content = ?",
            content);
  if (!row.Next()) return absl::DataLossError("the model's record is missing");
  const bool sound = Checksum(row.Bytes(3)) == row.Integer(2) &&
                     row.Parse(3, model).ok() && model.name() == row.Text(0) &&
                     model.version() == row.Integer(1);
  model.set_name(row.Name(0));
  model.set_version(row.Integer(1));
  Query alias(db,
              "SELECT alias FROM aliases WHERE name = ? AND version = ?"
              " AND checksum = digest(name, alias, version) ORDER BY alias",
              model.name(), model.version());
  while (alias.Next()) model.add_aliases(alias.Text(0));
  if (sound) return absl::OkStatus();
  return Error(StatusCode::kDataLoss,
               "the stored model {} is corrupt: its checksum differs. Fit or "
               "import it again",
               VersionName(model.name(), model.version()));
}

absl::StatusOr<v1::Model> ModelStore::Add(v1::Model metadata,
                                          const NamedArrays& arrays,
                                          std::optional<int64_t> job) {
  RETURN_IF_ERROR(CheckName("model name", metadata.name()));
  int64_t content = 0;
  RETURN_IF_ERROR(database_.Write(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "INSERT INTO contents (owner) VALUES (?)", lease_.id()).exec();
    content = db.getLastInsertRowid();
    return absl::OkStatus();
  }));
  // What cannot be removed now is reclaimed once this process has ended.
  absl::Cleanup undo = [&] { RemoveContent(database_, content).IgnoreError(); };

  ASSIGN_OR_RETURN(const int64_t bytes,
                   WriteContent(database_, content, arrays));
  metadata.set_bytes(bytes);
  metadata.set_created(Now());
  metadata.clear_aliases();
  RETURN_IF_ERROR(
      database_.Write(Survives::kPowerCut, [&](SQLite::Database& db) {
        Publish(db, content, metadata);
        if (!job) return absl::OkStatus();
        return JobStore::Succeed(
            db, *job, VersionName(metadata.name(), metadata.version()));
      }));
  std::move(undo).Cancel();
  // Now, while there is room: a log that cannot be emptied hinders deleting.
  database_.EmptyLog();
  return metadata;
}

absl::StatusOr<int64_t> ModelStore::Resolve(const std::string& reference) {
  ASSIGN_OR_RETURN(const int64_t generation, database_.Generation());
  {
    const absl::MutexLock lock(&mutex_);
    if (generation != generation_ || resolved_.size() >= kMaxResolved)
      resolved_.clear();
    generation_ = generation;
    if (const auto found = resolved_.find(reference); found != resolved_.end())
      return found->second;
  }
  // This sees `generation` or a later one, which the next call would notice.
  int64_t id = 0;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(id, Find(db, reference));
    return absl::OkStatus();
  }));
  const absl::MutexLock lock(&mutex_);
  if (generation == generation_) resolved_[reference] = id;
  return id;
}

absl::StatusOr<v1::Model> ModelStore::Get(const std::string& reference) {
  v1::Model model;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t content, Find(db, reference));
    return ReadVersion(db, content, model);
  }));
  return model;
}

absl::StatusOr<StoredModel> ModelStore::Load(const std::string& reference) {
  StoredModel model;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(model.id, Find(db, reference));
    RETURN_IF_ERROR(ReadVersion(db, model.id, model.metadata));
    ASSIGN_OR_RETURN(model.arrays,
                     ReadContent(db, model.id, model.metadata.bytes()));
    return absl::OkStatus();
  }));
  return model;
}

absl::StatusOr<v1::ListModelsResponse> ModelStore::List(
    const v1::ListModelsRequest& request) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  ModelReference first;
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(first, ModelReference::Parse(request.page_token()));
  }
  v1::ListModelsResponse page;
  RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) {
    // This reads the index alone, so that no unreadable row stops it.
    Query row(db,
              "SELECT name, version FROM versions"
              " WHERE (name, version) >= (?, ?) ORDER BY name, version",
              first.name, first.version.value_or(0));
    while (row.Next()) {
      if (page.models_size() == size) {
        page.set_next_page_token(VersionName(row.Name(0), row.Integer(1)));
        break;
      }
      v1::Model model;
      const absl::Status read = Guarded([&]() -> absl::Status {
        ASSIGN_OR_RETURN(const int64_t content,
                         ContentOf(db, row.Text(0), row.Integer(1)));
        return ReadVersion(db, content, model);
      });
      model.set_name(row.Name(0));
      model.set_version(row.Integer(1));
      if (!read.ok()) model.add_warnings(std::string(read.message()));
      Shorten(model);
      *page.add_models() = model;
    }
    return absl::OkStatus();
  }));
  return page;
}

absl::StatusOr<v1::Model> ModelStore::SetAlias(
    const v1::SetAliasRequest& request) {
  RETURN_IF_ERROR(CheckName("alias", request.alias()));
  v1::Model model;
  const auto set = [&](SQLite::Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t content, Find(db, request.model()));
    Query(db,
          "REPLACE INTO aliases SELECT name, ?1, version,"
          " digest(name, ?1, version) FROM versions WHERE content = ?2",
          request.alias(), content)
        .exec();
    return ReadVersion(db, content, model);
  };
  RETURN_IF_ERROR(database_.Write(Survives::kPowerCut, set));
  return model;
}

absl::StatusOr<v1::DeleteModelResponse> ModelStore::Delete(
    const v1::DeleteModelRequest& request) {
  v1::DeleteModelResponse response;
  std::vector<int64_t> contents;
  const auto unpublish = [&](SQLite::Database& db) -> absl::Status {
    response.Clear();
    ASSIGN_OR_RETURN(contents, ChooseToDelete(db, request));
    for (const int64_t content : contents) {
      v1::Model model;
      ReadVersion(db, content, model).IgnoreError();
      const std::string name = VersionName(model.name(), model.version());
      if (!model.aliases().empty() && !request.force()) {
        return Error(StatusCode::kFailedPrecondition,
                     "the alias '{}' points to {}. Move it, or pass --force",
                     model.aliases(0), name);
      }
      Query(db, "DELETE FROM versions WHERE content = ?", content).exec();
      Query(db, "UPDATE contents SET owner = ? WHERE id = ?", lease_.id(),
            content)
          .exec();
      response.add_deleted(name);
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(database_.WriteUrgently(Survives::kPowerCut, unpublish));
  for (const int64_t content : contents) {
    RemoveContent(database_, content).IgnoreError();
  }
  return response;
}

absl::Status ModelStore::DeleteDamagedAlias(const std::string& reference) {
  const std::string name = reference.substr(0, reference.find('@'));
  const std::string alias = reference.substr(name.size() + 1);
  return database_.WriteUrgently(
      Survives::kPowerCut, [&](SQLite::Database& db) {
        if (ReadAlias(db, name, alias).ok()) return absl::OkStatus();
        Query(db, "DELETE FROM aliases WHERE name = ? AND alias = ?", name,
              alias)
            .exec();
        return absl::OkStatus();
      });
}

absl::Status ModelStore::Reclaim() {
  // One flipped bit gives a row an owner, so that alone condemns nothing.
  ASSIGN_OR_RETURN(
      const std::vector<int64_t> contents,
      database_.Orphans("SELECT id, owner FROM contents WHERE owner NOT NULL"
                        " AND id NOT IN (SELECT content FROM versions)",
                        lease_));
  for (const int64_t content : contents) {
    RETURN_IF_ERROR(RemoveContent(database_, content));
  }
  return absl::OkStatus();
}

}  // namespace orrery
