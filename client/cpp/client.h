// The C++ client: Eigen in, Eigen out. client/example has an example, and the
// .proto files describe the messages.

#ifndef ORRERY_CLIENT_CPP_CLIENT_H_
#define ORRERY_CLIENT_CPP_CLIENT_H_

#include <complex>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "orrery/v1/backup.pb.h"
#include "orrery/v1/dataset.pb.h"
#include "orrery/v1/estimate.pb.h"
#include "orrery/v1/evaluate.pb.h"
#include "orrery/v1/export.pb.h"
#include "orrery/v1/job.pb.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/report.pb.h"
#include "orrery/v1/run.pb.h"
#include "proto/wire/tensor.h"

namespace grpc {
class Channel;
}

namespace orrery {

// In the results below, a state is a flattened row with NaN at masked points.

struct ProjectResult {
  v1::ProjectSummary summary;
  // (rows), for the families that have clusters.
  std::vector<int64_t> cluster;
  Matrix coordinates;     // (rows, rank)
  Vector residual;        // (rows)
  Matrix reconstruction;  // (rows, points), if it was asked for.
  // (rows, rank): what a Koopman model gives in place of `coordinates`.
  MatrixOf<std::complex<double>> eigenfunctions;
  MatrixOf<std::complex<double>> left_eigenfunctions;
};

struct ForecastResult {
  v1::ForecastSummary summary;
  // (steps, points): row j is j + 1 steps after the start. It has fewer rows if
  // the forecast diverged.
  Matrix states;
  // (steps): the error that validation saw at each lead time, or NaN.
  Vector expected_error;
  // As the states, if the request has a level.
  Matrix lower;
  Matrix upper;
};

struct EstimateResult {
  // Its `resume` goes into the request with the next readings.
  v1::EstimateSummary summary;
  // (rows, points): a state for each row of readings, and for each step after
  // them.
  Matrix states;
  // As the states, if the request has a level.
  Matrix lower;
  Matrix upper;
  Matrix spread;
  std::vector<bool> lost;  // (rows): where it had lost track.
  Matrix parameters;       // (rows, parameters)
};

struct Derivatives {
  v1::DerivativeSummary summary;
  // By name, such as "A" or "initial". One of a single axis is a column.
  std::map<std::string, Matrix> arrays;
};

struct PropagateResult {
  v1::PropagateSummary summary;
  // For each member (steps, points).
  std::vector<Matrix> members;
};

// Cheap to copy, and safe to use from many threads. Calls block.
class Client {
 public:
  // Hears of a job several times a second, and returns false to cancel it.
  using JobObserver = std::function<bool(const v1::Job&)>;
  // Gives an upload's next snapshots (rows, N), or no rows at the end.
  using BlockReader = std::function<absl::StatusOr<Matrix>()>;

  // `address` is HOST:PORT or unix:PATH. The first call connects, over TLS if
  // `tls_ca` holds the certificates to trust, in PEM.
  Client(const std::string& address, const std::string& token,
         const std::string& tls_ca = "");
  // For a channel with settings of your own.
  Client(const std::shared_ptr<grpc::Channel>& channel,
         const std::string& token);

  // Uploads one trajectory (M, N). An empty name makes it temporary.
  absl::StatusOr<v1::Dataset> AddDataset(const std::string& name,
                                         ConstMatrixRef snapshots,
                                         std::optional<double> dt = {}) const;
  // Uploads any data, in constant memory. The layout's mesh may be of any size.
  absl::StatusOr<v1::Dataset> Upload(v1::UploadHeader header,
                                     const BlockReader& next) const;
  absl::StatusOr<v1::Dataset> GetDataset(const std::string& name) const;
  // Hands each part of a data set to `sink`.
  absl::Status Download(const v1::DownloadDatasetRequest& request,
                        const Sink<v1::DownloadDatasetResponse>& sink) const;
  absl::StatusOr<v1::ListDatasetsResponse> ListDatasets() const;
  absl::StatusOr<v1::DeleteDatasetResponse> DeleteDataset(
      const std::string& name) const;

  // Starts a fit, waits for it, and returns the new version.
  absl::StatusOr<v1::Model> Fit(const v1::FitRequest& request,
                                const JobObserver& observer = {}) const;
  absl::StatusOr<v1::Job> StartFit(const v1::FitRequest& request) const;
  // Starts a sweep, and waits for its result.
  absl::StatusOr<v1::SweepResult> Sweep(const v1::SweepRequest& request,
                                        const JobObserver& observer = {}) const;
  // Returns the job once it has succeeded, or else its error.
  absl::StatusOr<v1::Job> Wait(int64_t job,
                               const JobObserver& observer = {}) const;
  absl::StatusOr<v1::Job> GetJob(int64_t job) const;
  absl::StatusOr<v1::ListJobsResponse> ListJobs() const;
  absl::StatusOr<v1::Job> CancelJob(int64_t job) const;

  absl::StatusOr<v1::Model> GetModel(const std::string& model) const;
  // Hands each array of the model's mesh to `sink`.
  absl::StatusOr<v1::Layout> GetMesh(const std::string& model,
                                     const TensorSink& sink) const;
  // The flat indices of places such as "U_x@0.5:0.1".
  absl::StatusOr<v1::LocateResponse> Locate(
      const std::string& model, const std::vector<std::string>& places) const;
  absl::StatusOr<v1::ListModelsResponse> ListModels() const;
  absl::StatusOr<v1::DeleteModelResponse> DeleteModel(
      const v1::DeleteModelRequest& request) const;
  absl::StatusOr<v1::Model> SetAlias(const std::string& model,
                                     const std::string& alias) const;
  // Hands each of the model's arrays to `sink`.
  absl::StatusOr<v1::Model> Export(const std::string& model,
                                   const TensorSink& sink) const;
  // Hands `sink` the pieces of a file that runs the model without Orrery.
  absl::StatusOr<v1::ExportSummary> ExportProgram(
      const v1::ExportProgramRequest& request,
      const Sink<std::string_view>& sink) const;
  // Adds a version to metadata.name().
  absl::StatusOr<v1::Model> Import(
      v1::Model metadata, std::map<std::string, v1::Tensor> arrays) const;
  // Gives an atlas a projected equation, as a new version. The arrays are "b",
  // "A" and "B", and optionally "L" and "equation_substeps".
  absl::StatusOr<v1::Model> AttachEquation(
      const std::string& model, std::map<std::string, v1::Tensor> arrays) const;
  // Hands each part of a backup of the whole store to `sink`.
  absl::Status Backup(const Sink<v1::BackupResponse>& sink,
                      const v1::BackupRequest& request = {}) const;
  // Checks the whole store, and names what is damaged. An error from `observer`
  // ends the call.
  absl::StatusOr<v1::Verification> Verify(
      const v1::VerifyRequest& request = {},
      const std::function<absl::Status(const v1::Working&)>& observer = {})
      const;

  // `states` is (rows, points), of any size.
  absl::StatusOr<ProjectResult> Project(const std::string& model,
                                        ConstMatrixRef states,
                                        bool reconstruct = false) const;
  // Starts from the last row of `history` (rows, points).
  absl::StatusOr<ForecastResult> Forecast(const std::string& model,
                                          ConstMatrixRef history,
                                          int64_t steps) const;
  // The same with all of a request's options, such as an observable's output.
  // With a `resume`, the history is empty.
  absl::StatusOr<ForecastResult> Forecast(v1::ForecastRequest request,
                                          ConstMatrixRef history) const;
  // The states (rows, points) at `coordinates` (rows, rank) of `cluster`
  // (rows).
  absl::StatusOr<Matrix> Reconstruct(const std::string& model,
                                     const std::vector<int64_t>& cluster,
                                     ConstMatrixRef coordinates) const;
  // Runs the request from `initial` (rows, points), which may be empty.
  absl::StatusOr<PropagateResult> Propagate(v1::PropagateRequest request,
                                            ConstMatrixRef initial) const;
  // The whole state from `readings` (rows, sensors), with NaN for none.
  absl::StatusOr<EstimateResult> Estimate(v1::EstimateRequest request,
                                          ConstMatrixRef readings) const;
  // At the last row of `history`. export.proto names the arrays.
  absl::StatusOr<Derivatives> Linearize(v1::LinearizeRequest request,
                                        ConstMatrixRef history) const;
  absl::StatusOr<Derivatives> Differentiate(v1::DifferentiateRequest request,
                                            ConstMatrixRef history) const;
  // Scores the models on `truth` (rows, points), with the default settings.
  absl::StatusOr<v1::Evaluation> Evaluate(
      const std::vector<std::string>& models, ConstMatrixRef truth) const;

  // The same in constant memory: `sink` gets each block of each result. An
  // error from it ends the call.
  absl::StatusOr<v1::ProjectSummary> Project(const v1::ProjectRequest& request,
                                             const TensorSink& sink) const;
  absl::StatusOr<v1::ForecastSummary> Forecast(
      const v1::ForecastRequest& request, const TensorSink& sink) const;
  absl::StatusOr<v1::PropagateSummary> Propagate(
      const v1::PropagateRequest& request, const TensorSink& sink) const;
  absl::StatusOr<v1::EstimateSummary> Estimate(
      const v1::EstimateRequest& request, const TensorSink& sink) const;
  absl::StatusOr<v1::DerivativeSummary> Linearize(
      const v1::LinearizeRequest& request, const TensorSink& sink) const;
  absl::StatusOr<v1::DerivativeSummary> Differentiate(
      const v1::DifferentiateRequest& request, const TensorSink& sink) const;
  // The request may be of any size.
  absl::StatusOr<v1::ReconstructSummary> Reconstruct(
      const v1::ReconstructRequest& request, const TensorSink& sink) const;

  // An error from `observer` ends the call.
  absl::StatusOr<v1::Evaluation> Evaluate(
      const v1::EvaluateRequest& request,
      const std::function<absl::Status(const v1::Working&)>& observer = {})
      const;
  absl::StatusOr<v1::SensorPlacement> Sensors(
      const v1::SensorsRequest& request,
      const std::function<absl::Status(const v1::Working&)>& observer = {})
      const;
  absl::StatusOr<v1::PartitionComparison> ComparePartitions(
      const std::string& model, const std::string& other) const;
  // Hands `sink` the progress of a report, and then the pieces of its file.
  absl::Status Report(const v1::ReportRequest& request,
                      const Sink<v1::ReportResponse>& sink) const;

 private:
  class Connection;

  std::shared_ptr<const Connection> connection_;
};

}  // namespace orrery

#endif  // ORRERY_CLIENT_CPP_CLIENT_H_
