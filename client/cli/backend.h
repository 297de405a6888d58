// What commands talk to: a server, or the same service in this process.

#ifndef ORRERY_CLIENT_CLI_BACKEND_H_
#define ORRERY_CLIENT_CLI_BACKEND_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/options.h"
#include "client/cpp/client.h"
#include "core/data/snapshots.h"

namespace orrery::cli {

class Backend {
 public:
  static absl::StatusOr<std::unique_ptr<Backend>> Open(
      const GlobalOptions& options);
  virtual ~Backend() = default;

  virtual const Client& client() const = 0;

  // Makes snapshots a temporary data set, and returns its name. A server gets a
  // copy; the embedded service reads them in place.
  virtual absl::StatusOr<std::string> Share(const Snapshots& snapshots) = 0;
  // The reverse: a copy of a server's data set, or the store's own file.
  virtual absl::StatusOr<Snapshots> Fetch(
      const v1::DownloadDatasetRequest& request) = 0;
};

// Copies snapshots to a data set, with a progress bar.
absl::StatusOr<v1::Dataset> Upload(const Client& client,
                                   const std::string& name,
                                   const Snapshots& snapshots);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_BACKEND_H_
