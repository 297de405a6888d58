// What the streams of all calls send beside their arrays.

#ifndef ORRERY_SERVER_SERVICE_REPLIES_H_
#define ORRERY_SERVER_SERVICE_REPLIES_H_

#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/data/snapshots.h"
#include "proto/wire/stream.h"
#include "server/service/throttled_progress.h"

namespace orrery {

// Ends a verb's stream with its summary, unless a file that it read has
// changed.
template <typename Response, typename Summary>
absl::Status SendSummary(absl::StatusOr<Summary> summary,
                         const Sink<Response>& sink,
                         const Snapshots* read = nullptr) {
  if (read != nullptr) RETURN_IF_ERROR(read->CheckUnchanged());
  Response response;
  ASSIGN_OR_RETURN(*response.mutable_summary(), std::move(summary));
  return sink(std::move(response));
}

// Tells a stream's reader how the work goes. `sink` must outlive the result.
template <typename Response>
Progress ProgressTo(const Sink<Response>& sink) {
  return Throttled([&sink](std::string_view stage, double fraction) {
    Response response;
    response.mutable_working()->set_stage(std::string(stage));
    response.mutable_working()->set_fraction(fraction);
    return sink(std::move(response)).ok();
  });
}

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_REPLIES_H_
