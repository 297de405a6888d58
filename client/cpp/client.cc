#include "client/cpp/client.h"

#include <string_view>
#include <utility>

#include "client/cpp/connection.h"
#include "proto/wire/grpc_runtime.h"

namespace orrery {
namespace {

using Stub = v1::Orrery::Stub;

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const std::string& tls_ca) {
  KeepGrpcRunning();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Otherwise http_proxy captures even loopback, and sees the token.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address,
                                   tls_ca.empty()
                                       ? grpc::InsecureChannelCredentials()
                                       : grpc::SslCredentials({tls_ca, "", ""}),
                                   arguments);
}

absl::Status SendValues(std::string_view bytes,
                        const Sink<v1::UploadDatasetRequest>& sink) {
  absl::Status status;
  for (size_t sent = 0; status.ok() && sent < bytes.size();
       sent += kPartBytes) {
    v1::UploadDatasetRequest message;
    message.set_values(std::string(bytes.substr(sent, kPartBytes)));
    status = sink(std::move(message));
  }
  return status;
}

// Reads a stream of arrays with one other message among them. `other` is that
// message's accessor.
template <typename Connection, typename Method, typename Request,
          typename Response, typename Other>
absl::StatusOr<Other> ReadArrays(const Connection& connection, Method method,
                                 const Request& request,
                                 const Other& (Response::*other)() const,
                                 const TensorSink& sink) {
  Other result;
  TensorJoiner joiner(sink);
  absl::Status status =
      connection.Read(method, request, [&](Response response) {
        if (response.has_array()) {
          return joiner.Add(std::move(*response.mutable_array()));
        }
        result = (response.*other)();
        return absl::OkStatus();
      });
  status.Update(joiner.Finish());
  if (!status.ok()) return status;
  return result;
}

// Reads a stream of progress that ends with a summary.
template <typename Connection, typename Method, typename Request,
          typename Response, typename Summary>
absl::StatusOr<Summary> ReadSummary(
    const Connection& connection, Method method, const Request& request,
    const Summary& (Response::*summary)() const,
    const std::function<absl::Status(const v1::Working&)>& observer) {
  Summary result;
  const absl::Status status =
      connection.Read(method, request, [&](const Response& response) {
        if (response.has_summary()) result = (response.*summary)();
        return response.has_working() && observer ? observer(response.working())
                                                  : absl::OkStatus();
      });
  if (!status.ok()) return status;
  return result;
}

absl::Status SendModel(v1::Model metadata,
                       std::map<std::string, v1::Tensor>&& arrays,
                       const Sink<v1::ModelPart>& sink) {
  metadata.clear_bytes();
  for (const auto& [name, tensor] : arrays)
    metadata.set_bytes(metadata.bytes() + std::ssize(tensor.data()));
  v1::ModelPart first;
  *first.mutable_model() = std::move(metadata);
  absl::Status status = sink(std::move(first));
  for (auto& [name, tensor] : arrays) {
    if (status.ok()) status = ArraysTo(sink)(name, std::move(tensor));
  }
  return status;
}

}  // namespace

Client::Client(const std::string& address, const std::string& token,
               const std::string& tls_ca)
    : connection_(std::make_shared<Connection>(OpenChannel(address, tls_ca),
                                               address, token)) {}

Client::Client(const std::shared_ptr<grpc::Channel>& channel,
               const std::string& token)
    : connection_(std::make_shared<Connection>(channel, "", token)) {}

absl::StatusOr<v1::Dataset> Client::Upload(v1::UploadHeader header,
                                           const BlockReader& next) const {
  const std::string mesh =
      std::exchange(*header.mutable_layout()->mutable_mesh(), "");
  header.set_mesh_bytes(std::ssize(mesh));
  return connection_->Write(
      &Stub::UploadDataset, [&](const Sink<v1::UploadDatasetRequest>& sink) {
        v1::UploadDatasetRequest first;
        *first.mutable_header() = header;
        absl::Status status = sink(std::move(first));
        if (status.ok()) status = SendValues(mesh, sink);
        while (status.ok()) {
          const absl::StatusOr<Matrix> block = next();
          if (!block.ok() || block->size() == 0) return block.status();
          status = SendValues({reinterpret_cast<const char*>(block->data()),
                               block->size() * sizeof(double)},
                              sink);
        }
        return status;
      });
}

absl::StatusOr<v1::Dataset> Client::GetDataset(const std::string& name) const {
  v1::GetDatasetRequest request;
  request.set_name(name);
  return connection_->Call(&Stub::GetDataset, request);
}

absl::Status Client::Download(
    const v1::DownloadDatasetRequest& request,
    const Sink<v1::DownloadDatasetResponse>& sink) const {
  return connection_->Read(&Stub::DownloadDataset, request, sink);
}

absl::StatusOr<v1::ListDatasetsResponse> Client::ListDatasets() const {
  return connection_->List(&Stub::ListDatasets);
}

absl::StatusOr<v1::DeleteDatasetResponse> Client::DeleteDataset(
    const std::string& name) const {
  v1::DeleteDatasetRequest request;
  request.set_name(name);
  return connection_->Call(&Stub::DeleteDataset, request);
}

absl::StatusOr<v1::Model> Client::Fit(const v1::FitRequest& request,
                                      const JobObserver& observer) const {
  absl::StatusOr<v1::Job> job = StartFit(request);
  if (job.ok()) job = Wait(job->id(), observer);
  if (!job.ok()) return job.status();
  return GetModel(job->model());
}

absl::StatusOr<v1::Job> Client::StartFit(const v1::FitRequest& request) const {
  return connection_->Call(&Stub::Fit, request);
}

absl::StatusOr<v1::SweepResult> Client::Sweep(
    const v1::SweepRequest& request, const JobObserver& observer) const {
  absl::StatusOr<v1::Job> job = connection_->Call(&Stub::Sweep, request);
  if (job.ok()) job = Wait(job->id(), observer);
  if (!job.ok()) return job.status();
  return job->sweep();
}

absl::StatusOr<v1::Job> Client::Wait(int64_t job,
                                     const JobObserver& observer) const {
  v1::WatchJobRequest request;
  request.set_id(job);
  v1::Job last;
  const absl::Status status =
      connection_->Read(&Stub::WatchJob, request, [&](const v1::Job& now) {
        last = now;
        if (observer && !observer(now) && !now.cancel_requested()) {
          // If the job has just ended, its outcome stands.
          CancelJob(job).IgnoreError();
        }
        return absl::OkStatus();
      });
  if (!status.ok()) return status;
  if (last.state() == v1::Job::SUCCEEDED) return last;
  return absl::Status(static_cast<absl::StatusCode>(last.error_code()),
                      last.error());
}

absl::StatusOr<v1::Job> Client::GetJob(int64_t job) const {
  v1::GetJobRequest request;
  request.set_id(job);
  return connection_->Call(&Stub::GetJob, request);
}

absl::StatusOr<v1::ListJobsResponse> Client::ListJobs() const {
  return connection_->List(&Stub::ListJobs);
}

absl::StatusOr<v1::Job> Client::CancelJob(int64_t job) const {
  v1::CancelJobRequest request;
  request.set_id(job);
  return connection_->Call(&Stub::CancelJob, request);
}

absl::StatusOr<v1::Model> Client::GetModel(const std::string& model) const {
  v1::GetModelRequest request;
  request.set_model(model);
  return connection_->Call(&Stub::GetModel, request);
}

absl::StatusOr<v1::Layout> Client::GetMesh(const std::string& model,
                                           const TensorSink& sink) const {
  v1::GetModelRequest request;
  request.set_model(model);
  return ReadArrays(*connection_, &Stub::GetMesh, request,
                    &v1::GetMeshResponse::summary, sink);
}

absl::StatusOr<v1::LocateResponse> Client::Locate(
    const std::string& model, const std::vector<std::string>& places) const {
  v1::LocateRequest request;
  request.set_model(model);
  request.mutable_places()->Assign(places.begin(), places.end());
  return connection_->Call(&Stub::Locate, request);
}

absl::StatusOr<v1::ListModelsResponse> Client::ListModels() const {
  return connection_->List(&Stub::ListModels);
}

absl::StatusOr<v1::DeleteModelResponse> Client::DeleteModel(
    const v1::DeleteModelRequest& request) const {
  return connection_->Call(&Stub::DeleteModel, request);
}

absl::StatusOr<v1::Model> Client::SetAlias(const std::string& model,
                                           const std::string& alias) const {
  v1::SetAliasRequest request;
  request.set_model(model);
  request.set_alias(alias);
  return connection_->Call(&Stub::SetAlias, request);
}

absl::StatusOr<v1::Model> Client::Export(const std::string& model,
                                         const TensorSink& sink) const {
  v1::ExportModelRequest request;
  request.set_model(model);
  return ReadArrays(*connection_, &Stub::ExportModel, request,
                    &v1::ModelPart::model, sink);
}

absl::StatusOr<v1::ExportSummary> Client::ExportProgram(
    const v1::ExportProgramRequest& request,
    const Sink<std::string_view>& sink) const {
  v1::ExportSummary summary;
  const absl::Status status =
      connection_->Read(&Stub::ExportProgram, request,
                        [&](const v1::ExportProgramResponse& response) {
                          if (response.has_summary())
                            summary = response.summary();
                          return sink(response.data());
                        });
  if (!status.ok()) return status;
  return summary;
}

absl::Status Client::Backup(const Sink<v1::BackupResponse>& sink,
                            const v1::BackupRequest& request) const {
  return connection_->Read(&Stub::Backup, request, sink);
}

absl::StatusOr<v1::Verification> Client::Verify(
    const v1::VerifyRequest& request,
    const std::function<absl::Status(const v1::Working&)>& observer) const {
  return ReadSummary(*connection_, &Stub::Verify, request,
                     &v1::VerifyResponse::summary, observer);
}

absl::StatusOr<v1::Model> Client::Import(
    v1::Model metadata, std::map<std::string, v1::Tensor> arrays) const {
  return connection_->Write(&Stub::ImportModel, [&](const auto& sink) {
    return SendModel(std::move(metadata), std::move(arrays), sink);
  });
}

absl::StatusOr<v1::Model> Client::AttachEquation(
    const std::string& model, std::map<std::string, v1::Tensor> arrays) const {
  v1::Model metadata;
  metadata.set_name(model);
  return connection_->Write(&Stub::AttachEquation, [&](const auto& sink) {
    return SendModel(std::move(metadata), std::move(arrays), sink);
  });
}

absl::StatusOr<v1::ProjectSummary> Client::Project(
    const v1::ProjectRequest& request, const TensorSink& sink) const {
  return ReadArrays(*connection_, &Stub::Project, request,
                    &v1::ProjectResponse::summary, sink);
}

absl::StatusOr<v1::ForecastSummary> Client::Forecast(
    const v1::ForecastRequest& request, const TensorSink& sink) const {
  return ReadArrays(*connection_, &Stub::Forecast, request,
                    &v1::ForecastResponse::summary, sink);
}

absl::StatusOr<v1::DerivativeSummary> Client::Linearize(
    const v1::LinearizeRequest& request, const TensorSink& sink) const {
  return ReadArrays(*connection_, &Stub::Linearize, request,
                    &v1::LinearizeResponse::summary, sink);
}

absl::StatusOr<v1::DerivativeSummary> Client::Differentiate(
    const v1::DifferentiateRequest& request, const TensorSink& sink) const {
  return ReadArrays(*connection_, &Stub::Differentiate, request,
                    &v1::DifferentiateResponse::summary, sink);
}

absl::StatusOr<v1::PropagateSummary> Client::Propagate(
    const v1::PropagateRequest& request, const TensorSink& sink) const {
  return ReadArrays(*connection_, &Stub::Propagate, request,
                    &v1::PropagateResponse::summary, sink);
}

absl::StatusOr<v1::ReconstructSummary> Client::Reconstruct(
    const v1::ReconstructRequest& request, const TensorSink& sink) const {
  const auto send = [&](const v1::ReconstructRequest& part) {
    return ReadArrays(*connection_, &Stub::Reconstruct, part,
                      &v1::ReconstructResponse::summary, sink);
  };
  const v1::Tensor& cluster = request.cluster();
  const v1::Tensor& coordinates = request.coordinates();
  // What cannot be cut into rows goes whole, for the server to say what is
  // wrong.
  if (cluster.shape().empty() || coordinates.shape().empty() ||
      cluster.shape(0) != coordinates.shape(0) || coordinates.data().empty() ||
      !CheckTensor(cluster).ok() || !CheckTensor(coordinates).ok()) {
    return send(request);
  }
  const Index rows = cluster.shape(0);
  const Index step =
      1 + 8 * kPartBytes / (std::ssize(coordinates.data()) / rows);
  v1::ReconstructSummary whole;
  whole.set_model(request.model());
  for (Index begin = 0; begin < rows; begin += step) {
    v1::ReconstructRequest part;
    part.set_model(whole.model());
    *part.mutable_cluster() =
        SliceRows(cluster, {begin, std::min(rows, begin + step)});
    *part.mutable_coordinates() =
        SliceRows(coordinates, {begin, std::min(rows, begin + step)});
    const absl::StatusOr<v1::ReconstructSummary> summary = send(part);
    if (!summary.ok()) return summary.status();
    whole.set_model(summary->model());
  }
  whole.set_snapshots(rows);
  return whole;
}

absl::StatusOr<v1::Evaluation> Client::Evaluate(
    const v1::EvaluateRequest& request,
    const std::function<absl::Status(const v1::Working&)>& observer) const {
  return ReadSummary(*connection_, &Stub::Evaluate, request,
                     &v1::EvaluateResponse::summary, observer);
}

absl::StatusOr<v1::EstimateSummary> Client::Estimate(
    const v1::EstimateRequest& request, const TensorSink& sink) const {
  return ReadArrays(*connection_, &Stub::Estimate, request,
                    &v1::EstimateResponse::summary, sink);
}

absl::StatusOr<v1::SensorPlacement> Client::Sensors(
    const v1::SensorsRequest& request,
    const std::function<absl::Status(const v1::Working&)>& observer) const {
  return ReadSummary(*connection_, &Stub::Sensors, request,
                     &v1::SensorsResponse::summary, observer);
}

absl::Status Client::Report(const v1::ReportRequest& request,
                            const Sink<v1::ReportResponse>& sink) const {
  return connection_->Read(&Stub::Report, request, sink);
}

absl::StatusOr<v1::PartitionComparison> Client::ComparePartitions(
    const std::string& model, const std::string& other) const {
  v1::ComparePartitionsRequest request;
  request.set_model(model);
  request.set_other(other);
  return connection_->Call(&Stub::ComparePartitions, request);
}

}  // namespace orrery
