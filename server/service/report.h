// Report, written once for all families.

#ifndef ORRERY_SERVER_SERVICE_REPORT_H_
#define ORRERY_SERVER_SERVICE_REPORT_H_

#include <memory>
#include <optional>
#include <vector>

#include "orrery/v1/report.pb.h"
#include "proto/wire/stream.h"
#include "server/service/models.h"

namespace orrery {

// A model to draw.
struct ReportedModel {
  std::shared_ptr<const ServedModel> served;
  v1::Model metadata;
  // The request's data, made to conform. All models of a report have it, or
  // none.
  std::optional<Snapshots> data;
};

// Sends the file in pieces.
absl::Status SendReport(const std::vector<ReportedModel>& models,
                        const Families& families,
                        const v1::ReportRequest& request,
                        const Progress& progress,
                        const Sink<v1::ReportResponse>& sink);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_REPORT_H_
