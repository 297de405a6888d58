// What can be done with a stored model. A verb sends its results to `sink`
// block by block, in constant memory. `data` conforms to the model.

#ifndef ORRERY_SERVER_SERVICE_VERBS_H_
#define ORRERY_SERVER_SERVICE_VERBS_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "orrery/v1/estimate.pb.h"
#include "orrery/v1/evaluate.pb.h"
#include "orrery/v1/report.pb.h"
#include "orrery/v1/run.pb.h"
#include "proto/wire/stream.h"
#include "proto/wire/tensor.h"
#include "server/families/family.h"
#include "server/service/limits.h"
#include "server/service/models.h"
#include "server/store/models.h"

namespace orrery {

// A model, and data that conforms to it, with any inputs and parameters.
struct Subject {
  std::shared_ptr<const ServedModel> served;
  Snapshots data;
};

absl::StatusOr<v1::ProjectSummary> RunProject(const ServedModel& served,
                                              const Snapshots& data,
                                              const v1::ProjectRequest& request,
                                              const TensorSink& sink);

// Without `data`, it goes on from the request's `resume`.
absl::StatusOr<v1::ForecastSummary> RunForecast(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::ForecastRequest& request, std::vector<Trajectory> future_inputs,
    const Limits& limits, const TensorSink& sink);

// Whether the request leaves open which of several rows to start from.
inline bool LeavesStartOpen(const ServedModel& served, const Snapshots& data,
                            const v1::PropagateRequest& request) {
  return !request.has_row() && !request.has_members() &&
         !request.has_perturbation() &&
         served.signature().drivers.inputs.empty() &&
         data.rows() > served.signature().window;
}

// Whether each given row starts a member. Unless it is told so, a stochastic
// model takes the rows as one history.
inline bool FromEachRow(const ServedModel& served, const Snapshots& data,
                        const v1::PropagateRequest& request) {
  return request.each_row() || (!served.signature().stochastic &&
                                LeavesStartOpen(served, data, request));
}

// The size of an ensemble from one start, with that many `series` of future
// inputs, unless the family is to decide.
inline std::optional<Index> MembersOf(const ServedModel& served,
                                      const v1::PropagateRequest& request,
                                      Index series) {
  if (request.has_members()) return request.members();
  if (series > 1) return series;
  const bool draws = served.signature().stochastic ||
                     !served.model.record().calibration.empty();
  return request.output() == "statistics" && draws ? std::optional<Index>(256)
                                                   : std::nullopt;
}

absl::StatusOr<v1::PropagateSummary> RunPropagate(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::PropagateRequest& request, std::vector<Trajectory> future_inputs,
    const Limits& limits, const TensorSink& sink);

absl::StatusOr<v1::ReconstructSummary> RunReconstruct(
    const ServedModel& served, const v1::ReconstructRequest& request,
    const TensorSink& sink);

// The tables of a request, as they were given.
struct EstimateData {
  std::optional<Snapshots> readings;
  std::optional<Snapshots> inputs;
  std::vector<Trajectory> future_inputs;
};

// `admit` hears how many rows and sensors there will be, before the work
// starts.
absl::StatusOr<v1::EstimateSummary> RunEstimate(
    const ServedModel& served, const EstimateData& data,
    const v1::EstimateRequest& request, const Limits& limits,
    const std::function<absl::Status(Index rows, Index sensors, Index members)>&
        admit,
    const TensorSink& sink);

absl::StatusOr<v1::SensorPlacement> RunSensors(
    const ServedModel& served, const v1::SensorsRequest& request,
    const Progress& progress);

// The layout whose dt holds for all: the data's, or else the first model's that
// has one.
const StateLayout& ClockOf(const std::vector<Subject>& subjects);

// The subjects' data are the same snapshots, though their columns may come in
// different orders.
absl::StatusOr<v1::Evaluation> RunEvaluate(const std::vector<Subject>& subjects,
                                           const v1::EvaluateRequest& request,
                                           const Progress& progress);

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

absl::Status Export(ModelStore& store, const v1::ExportModelRequest& request,
                    const Sink<v1::ModelPart>& sink);

// Stores the model only if it is whole and its family can load it.
absl::StatusOr<v1::Model> Import(ModelStore& store, const Families& families,
                                 const Limits& limits,
                                 const Feed<v1::ModelPart>& feed);

// The same, for an equation that replaces a stored atlas's dynamics.
absl::StatusOr<v1::Model> Attach(ModelStore& store, const Families& families,
                                 const Limits& limits,
                                 const Feed<v1::ModelPart>& feed);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_VERBS_H_
