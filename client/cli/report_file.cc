#include "client/cli/report_file.h"

#include "absl/strings/match.h"
#include "client/cli/progress_bar.h"
#include "core/base/status.h"

namespace orrery::cli {

absl::StatusOr<std::unique_ptr<PendingFile>> OpenReport(
    const std::string& path, const std::vector<std::string>& inputs) {
  if (!absl::EndsWithIgnoreCase(path, ".html") &&
      !absl::EndsWithIgnoreCase(path, ".htm")) {
    return InvalidArgument("-o is '{}', but a report's name must end in .html",
                           path);
  }
  RETURN_IF_ERROR(CheckNotAnInput(path, inputs));
  return PendingFile::Create(path);
}

absl::Status WriteReport(Session& session, v1::ReportRequest request,
                         PendingFile& file) {
  request.set_seed(session.options().seed.value_or(0));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ProgressBar bar;
  RETURN_IF_ERROR(client.Report(request, [&](const v1::ReportResponse& part) {
    return part.has_working()
               ? bar.Update(part.working().stage(), part.working().fraction())
               : file.Append(part.data());
  }));
  return file.Commit();
}

}  // namespace orrery::cli
