#ifndef ORRERY_CLIENT_CLI_SESSION_H_
#define ORRERY_CLIENT_CLI_SESSION_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/backend.h"
#include "client/cli/options.h"
#include "core/formats/open.h"
#include "proto/convert/json.h"

namespace orrery::cli {

// Other processes that read the data files too, as the ranks of orrery-mpi do.
class Readers {
 public:
  virtual ~Readers() = default;

  // As OpenFiles.
  virtual absl::StatusOr<OpenedData> Open(const std::vector<std::string>& paths,
                                          const OpenOptions& options,
                                          const GlobalOptions& global) = 0;
  // Adds what they did to the command's result, in both its forms.
  virtual void Describe(Json& result, std::string& text) = 0;
};

// What one command runs in: its options, its service and its output.
class Session {
 public:
  explicit Session(GlobalOptions options, Readers* readers = nullptr)
      : options_(std::move(options)), readers_(readers) {}

  const GlobalOptions& options() const { return options_; }
  // Null if this process reads alone.
  Readers* readers() const { return readers_; }

  // The first call opens the store, or prepares the connection to --server.
  absl::StatusOr<Client> Connect();
  // See Backend::Share.
  absl::StatusOr<std::string> Share(const Snapshots& snapshots);
  // See Backend::Fetch.
  absl::StatusOr<Snapshots> Fetch(const v1::DownloadDatasetRequest& request);

  // Prints a warning at once, and keeps it for the result's "warnings".
  void Warn(const std::string& warning);
  template <typename Warnings>
  void WarnAll(const Warnings& warnings) {
    for (const std::string& warning : warnings) Warn(warning);
  }

  // Prints the command's result, in the form that the user chose.
  void Print(Json result, std::string text) const;

  // Makes the exit status 3.
  void MarkDiverged() { diverged_ = true; }
  bool diverged() const { return diverged_; }

 private:
  GlobalOptions options_;
  Readers* readers_;
  std::unique_ptr<Backend> backend_;
  std::vector<std::string> warnings_;
  bool diverged_ = false;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SESSION_H_
