#ifndef ORRERY_CLIENT_CLI_REPORT_FILE_H_
#define ORRERY_CLIENT_CLI_REPORT_FILE_H_

#include <memory>
#include <string>
#include <vector>

#include "client/cli/session.h"
#include "core/formats/pending_file.h"

namespace orrery::cli {

// Fails, before any work is done, unless a report can be written to `path`.
absl::StatusOr<std::unique_ptr<PendingFile>> OpenReport(
    const std::string& path, const std::vector<std::string>& inputs);

// Has the service draw it, with a progress bar, and commits the file.
absl::Status WriteReport(Session& session, v1::ReportRequest request,
                         PendingFile& file);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_REPORT_FILE_H_
