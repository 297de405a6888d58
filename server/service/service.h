// Orrery's operations, apart from any transport. orrery.proto documents them.

#ifndef ORRERY_SERVER_SERVICE_SERVICE_H_
#define ORRERY_SERVER_SERVICE_SERVICE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "orrery/v1/backup.pb.h"
#include "orrery/v1/dataset.pb.h"
#include "orrery/v1/export.pb.h"
#include "orrery/v1/job.pb.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/report.pb.h"
#include "orrery/v1/run.pb.h"
#include "proto/wire/stream.h"
#include "server/families/family.h"
#include "server/service/datasets.h"
#include "server/service/job_queue.h"
#include "server/service/limits.h"
#include "server/service/models.h"
#include "server/service/programs.h"
#include "server/service/run_budget.h"
#include "server/service/verbs.h"
#include "server/store/store.h"

namespace orrery {

struct ServiceOptions {
  Families families = BuiltInFamilies();
  Limits limits = {};
  // Set when the service lives for one command. Its user sees a rejection at
  // once, so a job with invalid input leaves no record.
  bool embedded = false;
};

// Safe to call from many threads. Requests are not trusted, and no method
// throws. Checking a caller's token is the transport's part: see token.h.
class Service {
 public:
  // The store must outlive the service.
  explicit Service(Store& store, ServiceOptions options = {});

  // Ends this process's jobs, and refuses new ones.
  void StopJobs() { jobs_.Stop(); }

  // For a caller in this process: returns the name of a temporary data set
  // that reads `snapshots` in place. No transport offers it.
  absl::StatusOr<std::string> Lend(Snapshots snapshots);
  // The reverse: a data set, to be read in place.
  absl::StatusOr<Snapshots> Borrow(const v1::DownloadDatasetRequest& request);

  absl::StatusOr<v1::Dataset> UploadDataset(
      const Feed<v1::UploadDatasetRequest>& feed);
  absl::StatusOr<v1::Dataset> GetDataset(const v1::GetDatasetRequest& request);
  absl::Status DownloadDataset(const v1::DownloadDatasetRequest& request,
                               const Sink<v1::DownloadDatasetResponse>& sink);
  absl::StatusOr<v1::ListDatasetsResponse> ListDatasets(
      const v1::ListDatasetsRequest& request);
  absl::StatusOr<v1::DeleteDatasetResponse> DeleteDataset(
      const v1::DeleteDatasetRequest& request);

  absl::StatusOr<v1::Job> Fit(const v1::FitRequest& request);
  absl::StatusOr<v1::Job> Sweep(const v1::SweepRequest& request);
  absl::StatusOr<v1::Job> GetJob(const v1::GetJobRequest& request);
  absl::Status WatchJob(const v1::WatchJobRequest& request,
                        const Sink<v1::Job>& sink);
  absl::StatusOr<v1::ListJobsResponse> ListJobs(
      const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> CancelJob(const v1::CancelJobRequest& request);

  absl::StatusOr<v1::Model> GetModel(const v1::GetModelRequest& request);
  absl::Status GetMesh(const v1::GetModelRequest& request,
                       const Sink<v1::GetMeshResponse>& sink);
  absl::StatusOr<v1::LocateResponse> Locate(const v1::LocateRequest& request);
  absl::StatusOr<v1::ListModelsResponse> ListModels(
      const v1::ListModelsRequest& request);
  absl::StatusOr<v1::DeleteModelResponse> DeleteModel(
      const v1::DeleteModelRequest& request);
  absl::StatusOr<v1::Model> SetAlias(const v1::SetAliasRequest& request);
  absl::Status ExportModel(const v1::ExportModelRequest& request,
                           const Sink<v1::ModelPart>& sink);
  absl::Status ExportProgram(const v1::ExportProgramRequest& request,
                             const Sink<v1::ExportProgramResponse>& sink,
                             const Caller& caller = {});
  absl::StatusOr<v1::Model> ImportModel(const Feed<v1::ModelPart>& feed);
  absl::StatusOr<v1::Model> AttachEquation(const Feed<v1::ModelPart>& feed);
  absl::Status Backup(const v1::BackupRequest& request,
                      const Sink<v1::BackupResponse>& sink);
  absl::Status Verify(const v1::VerifyRequest& request,
                      const Sink<v1::VerifyResponse>& sink);

  // The runs. Each waits for its share of Limits::run_bytes.
  absl::Status Project(const v1::ProjectRequest& request,
                       const Sink<v1::ProjectResponse>& sink,
                       const Caller& caller = {});
  absl::Status Forecast(const v1::ForecastRequest& request,
                        const Sink<v1::ForecastResponse>& sink,
                        const Caller& caller = {});
  absl::Status Reconstruct(const v1::ReconstructRequest& request,
                           const Sink<v1::ReconstructResponse>& sink,
                           const Caller& caller = {});
  absl::Status Propagate(const v1::PropagateRequest& request,
                         const Sink<v1::PropagateResponse>& sink,
                         const Caller& caller = {});
  absl::Status Estimate(const v1::EstimateRequest& request,
                        const Sink<v1::EstimateResponse>& sink,
                        const Caller& caller = {});
  absl::Status Sensors(const v1::SensorsRequest& request,
                       const Sink<v1::SensorsResponse>& sink,
                       const Caller& caller = {});
  absl::Status Linearize(const v1::LinearizeRequest& request,
                         const Sink<v1::LinearizeResponse>& sink,
                         const Caller& caller = {});
  absl::Status Differentiate(const v1::DifferentiateRequest& request,
                             const Sink<v1::DifferentiateResponse>& sink,
                             const Caller& caller = {});
  absl::Status Evaluate(const v1::EvaluateRequest& request,
                        const Sink<v1::EvaluateResponse>& sink,
                        const Caller& caller = {});
  absl::StatusOr<v1::PartitionComparison> ComparePartitions(
      const v1::ComparePartitionsRequest& request);
  absl::Status Report(const v1::ReportRequest& request,
                      const Sink<v1::ReportResponse>& sink,
                      const Caller& caller = {});

 private:
  // The request's models, each with its states: inline, or from data sets.
  template <typename Request>
  absl::StatusOr<std::vector<Subject>> Prepare(const Request& request);

  // The same for a run that may have no start.
  struct Start {
    std::shared_ptr<const ServedModel> served;
    std::optional<Snapshots> data = {};
  };
  template <typename Request>
  absl::StatusOr<Start> PrepareStart(const Request& request, bool needed);
  // For a verb that learns the size of its result as it goes. It fills `share`.
  AdmitResult AdmitInto(RunBudget::Share& share, const ServedModel& served,
                        Index steps, const Caller& caller);

  const ServiceOptions options_;
  Store& store_;
  Datasets datasets_;
  ModelCache cache_;
  RunBudget runs_;
  JobQueue jobs_;  // Last, as its jobs use the rest.
};

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_SERVICE_H_
