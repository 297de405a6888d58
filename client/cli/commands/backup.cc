// verify, backup and restore. docs/store.md describes them.

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/base/status.h"
#include "core/formats/pending_file.h"
#include "server/store/store.h"

namespace orrery::cli {
namespace {

using Damages = google::protobuf::RepeatedPtrField<v1::Damage>;

// A line for each, such as "damaged: model wake@2: ...".
std::string DescribeDamage(std::string_view fate, const Damages& damages) {
  std::string text;
  for (const v1::Damage& damage : damages) {
    const std::string kind =
        damage.kind() == v1::Damage::DATASET
            ? "data set"
            : absl::AsciiStrToLower(v1::Damage::Kind_Name(damage.kind()));
    text += fmt::format("{}: {} {}: {}\n", fate, kind, damage.name(),
                        damage.problem());
  }
  return text;
}

// Prints what a backup or a restored store holds. `done` is "Wrote" or the
// like, and `key` names `place` in the JSON.
void PrintSummary(const Session& session, const v1::BackupSummary& summary,
                  std::string_view done, const char* key,
                  const std::string& place) {
  session.Print({{"models", summary.models()},
                 {"datasets", summary.datasets()},
                 {"skipped", ToJson(summary)["skipped"]},
                 {key, place}},
                fmt::format("{}{} {} (model versions: {}, data sets: {})\n",
                            DescribeDamage("skipped", summary.skipped()), done,
                            place, summary.models(), summary.datasets()));
}

class Verify : public Command {
  Usage Describe() override {
    return {"verify",
            "Check everything in the store, and name what is damaged",
            "orrery verify",
            {{"--remove-damaged",
              Into(request_, &v1::VerifyRequest::set_remove_damaged),
              "Delete every damaged item"}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Verification found, Ask(client));
    for (const std::string& file : found.unknown_files()) {
      session.Warn(fmt::format(
          "the store's file {} belongs to no data set, and is left alone",
          file));
    }
    session.Print(
        ToJson(found),
        fmt::format("{}{}Checked {}, {} and {} ({}){}\n",
                    DescribeDamage("damaged", found.damaged()),
                    DescribeDamage("removed", found.removed()),
                    Counted(found.models(), "model version"),
                    Counted(found.datasets(), "data set"),
                    Counted(found.jobs(), "job"), FormatBytes(found.bytes()),
                    found.damaged().empty() && found.removed().empty()
                        ? ": all sound"
                        : ""));
    if (found.damaged().empty()) return absl::OkStatus();
    const bool broken =
        std::ranges::count(found.damaged(), v1::Damage::DATABASE,
                           &v1::Damage::kind) > 0;
    return absl::DataLossError(
        broken ? "the store's database is damaged, so nothing can be removed "
                 "safely. Save the rest with `orrery backup --skip-damaged`, "
                 "and restore that to a new directory"
               : "the store is damaged. Restore a backup, or delete these "
                 "items with `orrery verify --remove-damaged`");
  }

  absl::StatusOr<v1::Verification> Ask(const Client& client) const {
    ProgressBar bar;
    return client.Verify(request_, [&](const v1::Working& working) {
      return bar.Update(working.stage(), working.fraction());
    });
  }

  v1::VerifyRequest request_;
};

class Backup : public Command {
  Usage Describe() override {
    return {"backup",
            "Write every model and data set of the store to a file",
            "orrery backup monday.zip",
            {{"FILE", &file_, "A zip file, for `orrery restore`", kRequired},
             {"--skip-damaged",
              Into(request_, &v1::BackupRequest::set_skip_damaged),
              "Leave damaged items out, where they would fail the backup"}}};
  }

  absl::Status Run(Session& session) override {
    namespace fs = std::filesystem;
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    if (const auto store = session.options().StoreDirectory(); store.ok()) {
      RETURN_IF_ERROR(CheckNotAnInput(file_, {*store / "orrery.db"}));
    }
    ASSIGN_OR_RETURN(const auto file, PendingFile::Create(file_));
    std::error_code no_modes;  // As on a FAT disk.
    fs::permissions(file->temporary_path(),
                    fs::perms::owner_read | fs::perms::owner_write, no_modes);
    ASSIGN_OR_RETURN(const v1::BackupSummary summary, Receive(client, *file));
    // It may replace the only other backup, so it reaches the disk first.
    RETURN_IF_ERROR(file->RewriteStart(""));
    RETURN_IF_ERROR(SyncPath(file->temporary_path()));
    RETURN_IF_ERROR(file->Commit());
    // Not every folder that takes a file can be opened.
    SyncPath(fs::absolute(file_).parent_path()).IgnoreError();
    PrintSummary(session, summary, "Wrote", "output", file_);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::BackupSummary> Receive(const Client& client,
                                            PendingFile& file) const {
    ProgressBar bar;
    v1::BackupSummary summary;
    int64_t received = 0;
    const auto take = [&](const v1::BackupResponse& part) -> absl::Status {
      if (part.has_summary()) summary = part.summary();
      RETURN_IF_ERROR(file.Append(part.data()));
      received += std::ssize(part.data());
      if (received == 0) return bar.Update("verifying", 0.0);
      return bar.Update("backing up", std::min(received, summary.bytes()),
                        summary.bytes());
    };
    RETURN_IF_ERROR(client.Backup(take, request_));
    return summary;
  }

  std::string file_;
  v1::BackupRequest request_;
};

class Restore : public Command {
  Usage Describe() override {
    return {"restore",
            "Make a new store from a backup",
            "orrery restore monday.zip --store ./models",
            {{"FILE", &file_, "From `orrery backup`", kRequired},
             {"--skip-damaged", &skip_damaged_,
              "Leave damaged items out, where they would fail the restore"}}};
  }

  absl::Status Run(Session& session) override {
    if (!session.options().server.empty()) {
      return InvalidArgument(
          "restore makes a store on this machine, so it takes no --server or "
          "ORRERY_SERVER. Run it on the server's machine, with --store");
    }
    ASSIGN_OR_RETURN(const auto directory, session.options().StoreDirectory());
    ASSIGN_OR_RETURN(const v1::BackupSummary summary, RestoreTo(directory));
    PrintSummary(session, summary, "Restored", "store", directory);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::BackupSummary> RestoreTo(
      const std::filesystem::path& directory) const {
    ProgressBar bar;
    return Store::Restore(file_, directory, skip_damaged_, bar.AsProgress());
  }

  std::string file_;
  bool skip_damaged_ = false;
};

}  // namespace

Commands BackupCommands() { return Make<Verify, Backup, Restore>(); }

}  // namespace orrery::cli
