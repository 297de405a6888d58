// The verbs that go through a model's program for the C runtime. `data`
// conforms to the model.

#ifndef ORRERY_SERVER_SERVICE_PROGRAMS_H_
#define ORRERY_SERVER_SERVICE_PROGRAMS_H_

#include <optional>
#include <vector>

#include "orrery/v1/export.pb.h"
#include "server/service/verbs.h"

namespace orrery {

absl::StatusOr<v1::ExportSummary> RunExportProgram(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::ExportProgramRequest& request,
    const Sink<std::string_view>& sink);

// `admit` hears of the bytes of values in the result, before the work starts.
using AdmitResult = std::function<absl::Status(double bytes)>;

absl::StatusOr<v1::DerivativeSummary> RunLinearize(
    const ServedModel& served, const Snapshots& data,
    const v1::LinearizeRequest& request, std::vector<Trajectory> future_inputs,
    const AdmitResult& admit, const Progress& progress, const TensorSink& sink);

// `weights` are those of the request's data sets, if it names any.
absl::StatusOr<v1::DerivativeSummary> RunDifferentiate(
    const ServedModel& served, const Snapshots& data,
    const v1::DifferentiateRequest& request,
    std::vector<Trajectory> future_inputs,
    const std::optional<Snapshots>& weights, const Limits& limits,
    const AdmitResult& admit, const Progress& progress, const TensorSink& sink);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_PROGRAMS_H_
