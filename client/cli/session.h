#ifndef ORRERY_CLIENT_CLI_SESSION_H_
#define ORRERY_CLIENT_CLI_SESSION_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/backend.h"
#include "client/cli/options.h"
#include "proto/convert/json.h"

namespace orrery::cli {

// What one command runs in: its options, its service and its output.
class Session {
 public:
  explicit Session(GlobalOptions options) : options_(std::move(options)) {}

  const GlobalOptions& options() const { return options_; }

  // The first call opens the store, or prepares the connection to --server.
  absl::StatusOr<Client> Connect();
  // See Backend::Share.
  absl::StatusOr<std::string> Share(const Snapshots& snapshots);

  // Prints a warning at once, and keeps it for the result's "warnings".
  void Warn(const std::string& warning);
  template <typename Warnings>
  void WarnAll(const Warnings& warnings) {
    for (const std::string& warning : warnings) Warn(warning);
  }

  // Prints the command's result, in the form that the user chose.
  void Print(Json result, const std::string& text) const;

  // Makes the exit status 3.
  void MarkDiverged() { diverged_ = true; }
  bool diverged() const { return diverged_; }

 private:
  GlobalOptions options_;
  std::unique_ptr<Backend> backend_;
  std::vector<std::string> warnings_;
  bool diverged_ = false;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SESSION_H_
