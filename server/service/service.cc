// The service's calls on data sets, jobs, stored models and the store.
// service_runs.cc has those that run a model.

#include "server/service/service.h"

#include <utility>

#include "core/base/status.h"
#include "core/formats/places.h"
#include "proto/convert/convert.h"
#include "server/service/fit.h"
#include "server/service/replies.h"
#include "server/service/states.h"
#include "server/service/throttled_progress.h"
#include "server/service/verbs.h"
#include "server/store/errors.h"

namespace orrery {

Service::Service(Store& store, ServiceOptions options)
    : options_(std::move(options)),
      store_(store),
      datasets_(store.datasets(), options_.limits),
      cache_(store.models(), options_.families, options_.limits),
      runs_(options_.limits.run_bytes),
      jobs_(store.jobs(), options_.limits, options_.embedded) {}

absl::StatusOr<std::string> Service::Lend(Snapshots snapshots) {
  return Guarded([&] { return datasets_.AddTemporary(std::move(snapshots)); });
}

absl::StatusOr<Snapshots> Service::Borrow(
    const v1::DownloadDatasetRequest& request) {
  return Guarded(
      [&] { return datasets_.Take({request.name()}, request.selection()); });
}

absl::StatusOr<v1::Dataset> Service::UploadDataset(
    const Feed<v1::UploadDatasetRequest>& feed) {
  return Guarded([&] { return datasets_.Upload(feed); });
}

absl::StatusOr<v1::Dataset> Service::GetDataset(
    const v1::GetDatasetRequest& request) {
  return Guarded([&] { return store_.datasets().Get(request.name()); });
}

absl::Status Service::DownloadDataset(
    const v1::DownloadDatasetRequest& request,
    const Sink<v1::DownloadDatasetResponse>& sink) {
  return Guarded([&] { return datasets_.Download(request, sink); });
}

absl::StatusOr<v1::ListDatasetsResponse> Service::ListDatasets(
    const v1::ListDatasetsRequest& request) {
  return Guarded([&] { return store_.datasets().List(request); });
}

absl::StatusOr<v1::DeleteDatasetResponse> Service::DeleteDataset(
    const v1::DeleteDatasetRequest& request) {
  return Guarded([&]() -> absl::StatusOr<v1::DeleteDatasetResponse> {
    RETURN_IF_ERROR(datasets_.Delete(request.name()));
    v1::DeleteDatasetResponse response;
    response.add_deleted(request.name());
    return response;
  });
}

absl::StatusOr<v1::Job> Service::Fit(const v1::FitRequest& request) {
  return Guarded([&] {
    return SubmitFit(request, options_.families, datasets_, store_, jobs_);
  });
}

absl::StatusOr<v1::Job> Service::Sweep(const v1::SweepRequest& request) {
  return Guarded([&] {
    return SubmitSweep(request, options_.families, datasets_, store_, jobs_);
  });
}

absl::StatusOr<v1::Job> Service::GetJob(const v1::GetJobRequest& request) {
  return Guarded([&] { return store_.jobs().Get(request.id()); });
}

absl::Status Service::WatchJob(const v1::WatchJobRequest& request,
                               const Sink<v1::Job>& sink) {
  return Guarded([&] { return jobs_.Watch(request.id(), sink); });
}

absl::StatusOr<v1::ListJobsResponse> Service::ListJobs(
    const v1::ListJobsRequest& request) {
  return Guarded([&] { return store_.jobs().List(request); });
}

absl::StatusOr<v1::Job> Service::CancelJob(
    const v1::CancelJobRequest& request) {
  return Guarded([&] { return store_.jobs().Cancel(request.id()); });
}

absl::StatusOr<v1::Model> Service::GetModel(
    const v1::GetModelRequest& request) {
  return Guarded([&] { return store_.models().Get(request.model()); });
}

absl::Status Service::GetMesh(const v1::GetModelRequest& request,
                              const Sink<v1::GetMeshResponse>& sink) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto served, cache_.Get(request.model()));
    if (!served->layout.mesh)
      return Error(absl::StatusCode::kFailedPrecondition, "{} has no mesh",
                   served->name);
    RETURN_IF_ERROR(SendArrays(served->layout.mesh->arrays(), ArraysTo(sink)));
    return SendSummary(absl::StatusOr<v1::Layout>(ToProto(served->layout)),
                       sink);
  });
}

absl::StatusOr<v1::LocateResponse> Service::Locate(
    const v1::LocateRequest& request) {
  return Guarded([&]() -> absl::StatusOr<v1::LocateResponse> {
    ASSIGN_OR_RETURN(const auto served, cache_.Get(request.model()));
    ASSIGN_OR_RETURN(const std::vector<Index> points,
                     FindPlaces(served->layout, {request.places().begin(),
                                                 request.places().end()}));
    v1::LocateResponse response;
    response.mutable_points()->Assign(points.begin(), points.end());
    return response;
  });
}

absl::StatusOr<v1::ListModelsResponse> Service::ListModels(
    const v1::ListModelsRequest& request) {
  return Guarded([&] { return store_.models().List(request); });
}

absl::StatusOr<v1::DeleteModelResponse> Service::DeleteModel(
    const v1::DeleteModelRequest& request) {
  return Guarded([&] { return store_.models().Delete(request); });
}

absl::StatusOr<v1::Model> Service::SetAlias(
    const v1::SetAliasRequest& request) {
  return Guarded([&] { return store_.models().SetAlias(request); });
}

absl::Status Service::ExportModel(const v1::ExportModelRequest& request,
                                  const Sink<v1::ModelPart>& sink) {
  return Guarded([&] { return Export(store_.models(), request, sink); });
}

absl::StatusOr<v1::Model> Service::ImportModel(
    const Feed<v1::ModelPart>& feed) {
  return Guarded([&] {
    return Import(store_.models(), options_.families, options_.limits, feed);
  });
}

absl::StatusOr<v1::Model> Service::AttachEquation(
    const Feed<v1::ModelPart>& feed) {
  return Guarded([&] {
    return Attach(store_.models(), options_.families, options_.limits, feed);
  });
}

absl::Status Service::Backup(const v1::BackupRequest& request,
                             const Sink<v1::BackupResponse>& sink) {
  return Guarded([&] {
    // Empty pieces tell whether the caller is still there.
    const Progress progress = Throttled([&](std::string_view, double) {
      v1::BackupResponse nothing;
      nothing.set_data("");
      return sink(std::move(nothing)).ok();
    });
    return store_.Backup(request, progress, sink);
  });
}

absl::Status Service::Verify(const v1::VerifyRequest& request,
                             const Sink<v1::VerifyResponse>& sink) {
  return Guarded([&] {
    return SendSummary(store_.Verify(request, ProgressTo(sink)), sink);
  });
}

}  // namespace orrery
