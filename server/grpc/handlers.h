// Each RPC: check the token, call the service, translate the status.

#ifndef ORRERY_SERVER_GRPC_HANDLERS_H_
#define ORRERY_SERVER_GRPC_HANDLERS_H_

#include <optional>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "orrery/v1/orrery.grpc.pb.h"
#include "proto/convert/convert.h"
#include "server/service/service.h"
#include "server/service/token.h"

namespace orrery {

// One line an RPC, in each of its three forms.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define ORRERY_UNARY(Method, Request, Response)                               \
  grpc::Status Method(grpc::ServerContext* context, const v1::Request* in,    \
                      v1::Response* out) override {                           \
    return Handle(*context, [&] { return Put(service_.Method(*in), *out); }); \
  }

#define ORRERY_STREAM_IN(Method, Request, Response)                           \
  grpc::Status Method(grpc::ServerContext* context,                           \
                      grpc::ServerReader<v1::Request>* in, v1::Response* out) \
      override {                                                              \
    return Handle(*context,                                                   \
                  [&] { return Put(service_.Method(FeedOf(*in)), *out); });   \
  }

#define ORRERY_STREAM_OUT(Method, Request, Response)                       \
  grpc::Status Method(grpc::ServerContext* context, const v1::Request* in, \
                      grpc::ServerWriter<v1::Response>* out) override {    \
    return Handle(*context,                                                \
                  [&] { return service_.Method(*in, SinkOf(*out)); });     \
  }
// NOLINTEND(bugprone-macro-parentheses)

class Handlers final : public v1::Orrery::Service {
 public:
  // Without a token, every caller is trusted.
  Handlers(orrery::Service& service, std::optional<std::string> token)
      : service_(service), token_(std::move(token)) {}

  ORRERY_STREAM_IN(UploadDataset, UploadDatasetRequest, Dataset)
  ORRERY_UNARY(GetDataset, GetDatasetRequest, Dataset)
  ORRERY_UNARY(ListDatasets, ListDatasetsRequest, ListDatasetsResponse)
  ORRERY_UNARY(DeleteDataset, DeleteDatasetRequest, DeleteDatasetResponse)

  ORRERY_UNARY(Fit, FitRequest, Job)
  ORRERY_UNARY(Sweep, SweepRequest, Job)
  ORRERY_UNARY(GetJob, GetJobRequest, Job)
  ORRERY_STREAM_OUT(WatchJob, WatchJobRequest, Job)
  ORRERY_UNARY(ListJobs, ListJobsRequest, ListJobsResponse)
  ORRERY_UNARY(CancelJob, CancelJobRequest, Job)

  ORRERY_UNARY(GetModel, GetModelRequest, Model)
  ORRERY_UNARY(ListModels, ListModelsRequest, ListModelsResponse)
  ORRERY_UNARY(DeleteModel, DeleteModelRequest, DeleteModelResponse)
  ORRERY_UNARY(SetAlias, SetAliasRequest, Model)
  ORRERY_STREAM_OUT(ExportModel, ExportModelRequest, ModelPart)
  ORRERY_STREAM_IN(ImportModel, ModelPart, Model)

  ORRERY_STREAM_OUT(Project, ProjectRequest, ProjectResponse)
  ORRERY_STREAM_OUT(Forecast, ForecastRequest, ForecastResponse)
  ORRERY_STREAM_OUT(Reconstruct, ReconstructRequest, ReconstructResponse)
  ORRERY_STREAM_OUT(Propagate, PropagateRequest, PropagateResponse)
  ORRERY_STREAM_OUT(Evaluate, EvaluateRequest, EvaluateResponse)
  ORRERY_UNARY(ComparePartitions, ComparePartitionsRequest, PartitionComparison)

 private:
  // gRPC drops a status whose text is longer than about 8 kB once escaped.
  static constexpr size_t kMaxErrorBytes = 2000;

  template <typename Call>
  grpc::Status Handle(const grpc::ServerContext& context, const Call& call) {
    absl::Status status = Authenticate(context);
    if (status.ok()) status = call();
    if (status.ok()) return grpc::Status::OK;
    return {static_cast<grpc::StatusCode>(status.code()),
            ToUtf8(std::string(status.message().substr(0, kMaxErrorBytes)))};
  }

  absl::Status Authenticate(const grpc::ServerContext& context) const {
    if (!token_) return absl::OkStatus();
    const auto header = context.client_metadata().find("authorization");
    if (header == context.client_metadata().end()) {
      return CheckBearer("", *token_);
    }
    return CheckBearer({header->second.data(), header->second.size()}, *token_);
  }

  template <typename Response>
  static absl::Status Put(absl::StatusOr<Response> result, Response& out) {
    ASSIGN_OR_RETURN(out, std::move(result));
    return absl::OkStatus();
  }

  template <typename Message>
  static Feed<Message> FeedOf(grpc::ServerReader<Message>& reader) {
    return [&reader](Message& message) { return reader.Read(&message); };
  }

  template <typename Message>
  static Sink<Message> SinkOf(grpc::ServerWriter<Message>& writer) {
    return [&writer](const Message& message) {
      return writer.Write(message) ? absl::OkStatus()
                                   : absl::CancelledError("the client left");
    };
  }

  orrery::Service& service_;
  const std::optional<std::string> token_;
};

#undef ORRERY_UNARY
#undef ORRERY_STREAM_IN
#undef ORRERY_STREAM_OUT

}  // namespace orrery

#endif  // ORRERY_SERVER_GRPC_HANDLERS_H_
