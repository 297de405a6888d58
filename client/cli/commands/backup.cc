// backup and restore. docs/durability.md describes them.

#include <filesystem>

#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "core/base/status.h"
#include "core/formats/pending_file.h"
#include "server/store/store.h"

namespace orrery::cli {
namespace {

class Backup : public Command {
  Usage Describe() override {
    return {"backup",
            "Write every model and data set of the store to a file",
            "orrery backup monday.zip",
            {{"FILE", &file_, "A zip file, for `orrery restore`", kRequired}}};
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
    session.Print({{"models", summary.models()},
                   {"datasets", summary.datasets()},
                   {"output", file_}},
                  fmt::format("Wrote {} (model versions: {}, data sets: {})\n",
                              file_, summary.models(), summary.datasets()));
    return absl::OkStatus();
  }

  static absl::StatusOr<v1::BackupSummary> Receive(const Client& client,
                                                   PendingFile& file) {
    ProgressBar bar;
    v1::BackupSummary summary;
    int64_t received = 0;
    RETURN_IF_ERROR(
        client.Backup([&](const v1::BackupResponse& part) -> absl::Status {
          if (part.has_summary()) summary = part.summary();
          RETURN_IF_ERROR(file.Append(part.data()));
          received += std::ssize(part.data());
          return bar.Update("backing up", std::min(received, summary.bytes()),
                            summary.bytes());
        }));
    return summary;
  }

  std::string file_;
};

class Restore : public Command {
  Usage Describe() override {
    return {"restore",
            "Make a new store from a backup",
            "orrery restore monday.zip --store ./models",
            {{"FILE", &file_, "From `orrery backup`", kRequired}}};
  }

  absl::Status Run(Session& session) override {
    if (!session.options().server.empty()) {
      return InvalidArgument(
          "restore makes a store on this machine, so it takes no --server or "
          "ORRERY_SERVER. Run it on the server's machine, with --store");
    }
    ASSIGN_OR_RETURN(const auto directory, session.options().StoreDirectory());
    RETURN_IF_ERROR(Store::Restore(file_, directory));
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const auto models, client.ListModels());
    ASSIGN_OR_RETURN(const auto datasets, client.ListDatasets());
    session.Print(
        {{"models", models.models_size()},
         {"datasets", datasets.datasets_size()},
         {"store", directory.native()}},
        fmt::format("Restored {} (model versions: {}, data sets: {})\n",
                    directory.native(), models.models_size(),
                    datasets.datasets_size()));
    return absl::OkStatus();
  }

  std::string file_;
};

}  // namespace

void AddBackupCommands(Commands& commands) {
  commands.push_back(std::make_unique<Backup>());
  commands.push_back(std::make_unique<Restore>());
}

}  // namespace orrery::cli
