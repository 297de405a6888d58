// The client's calls on whole matrices, written on its streaming ones.

#include <algorithm>
#include <utility>

#include "client/cpp/client.h"

namespace orrery {
namespace {

// States of more values are uploaded, not sent inline.
constexpr Index kMaxInlineValues = kPartBytes / sizeof(double);

using Tensors = std::map<std::string, v1::Tensor>;

TensorSink CollectInto(Tensors& tensors) {
  return [&tensors](const std::string& name, v1::Tensor block) {
    AppendRows(std::move(block), tensors[name]);
    return absl::OkStatus();
  };
}

// Uploads the columns of `states` that `layout` does not mask.
absl::StatusOr<v1::Dataset> UploadMatrix(const Client& client,
                                         const std::string& name,
                                         const v1::Layout& layout,
                                         ConstMatrixRef states) {
  v1::UploadHeader header;
  header.set_name(name);
  *header.mutable_layout() = layout;
  header.add_trajectories()->set_snapshots(states.rows());
  std::vector<Index> kept;
  auto masked = layout.masked().begin();
  for (Index j = 0; j < states.cols(); ++j) {
    if (masked != layout.masked().end() && *masked == j) {
      ++masked;
    } else {
      kept.push_back(j);
    }
  }
  const Index step = 1 + kMaxInlineValues / std::max<Index>(1, states.cols());
  Index sent = 0;
  return client.Upload(header, [&]() -> Matrix {
    const auto block =
        states.middleRows(sent, std::min(step, states.rows() - sent));
    sent += block.rows();
    if (layout.masked().empty()) return block;
    return block(Eigen::all, kept);
  });
}

// Puts states into a request: inline if they are few, else as a temporary data
// set, which needs the model's mask.
template <typename Request>
absl::Status Attach(const Client& client, const std::string& model_name,
                    ConstMatrixRef states,
                    v1::Tensor* (Request::*inline_states)(), Request& request) {
  if (states.size() == 0) return absl::OkStatus();
  if (states.size() <= kMaxInlineValues) {
    *(request.*inline_states)() = ToTensor(states);
    return absl::OkStatus();
  }
  const absl::StatusOr<v1::Model> model = client.GetModel(model_name);
  if (!model.ok()) return model.status();
  v1::Layout layout;
  layout.add_shape(states.cols());
  if (states.cols() == model->state_size() + model->layout().masked_size()) {
    *layout.mutable_masked() = model->layout().masked();
  }
  const absl::StatusOr<v1::Dataset> dataset =
      UploadMatrix(client, "", layout, states);
  if (dataset.ok()) request.add_datasets(dataset->name());
  return dataset.status();
}

// A result that the server did not send is an empty matrix.
absl::Status Extract(Tensors& tensors, const std::string& name, Matrix& out) {
  const auto entry = tensors.extract(name);
  if (entry.empty()) return absl::OkStatus();
  absl::StatusOr<Matrix> matrix = ToMatrix(entry.mapped());
  if (!matrix.ok()) return matrix.status();
  out = *std::move(matrix);
  return absl::OkStatus();
}

absl::Status Extract(Tensors& tensors, const std::string& name,
                     MatrixOf<std::complex<double>>& out) {
  Matrix parts;
  absl::Status status = Extract(tensors, name, parts);
  out = MatrixOf<std::complex<double>>::Map(
      reinterpret_cast<const std::complex<double>*>(parts.data()), parts.rows(),
      parts.cols() / 2);
  return status;
}

template <typename Request>
absl::StatusOr<Derivatives> Derive(const Client& client,
                                   absl::StatusOr<v1::DerivativeSummary> (
                                       Client::*verb)(const Request&,
                                                      const TensorSink&) const,
                                   Request request, ConstMatrixRef history) {
  absl::Status status = Attach(client, request.model(), history,
                               &Request::mutable_initial, request);
  if (!status.ok()) return status;
  Tensors tensors;
  const auto summary = (client.*verb)(request, CollectInto(tensors));
  if (!summary.ok()) return summary.status();
  Derivatives result = {*summary, {}};
  while (!tensors.empty()) {
    const std::string name = tensors.begin()->first;
    status.Update(Extract(tensors, name, result.arrays[name]));
  }
  if (!status.ok()) return status;
  return result;
}

}  // namespace

absl::StatusOr<Derivatives> Client::Linearize(v1::LinearizeRequest request,
                                              ConstMatrixRef history) const {
  return Derive(*this, &Client::Linearize, std::move(request), history);
}

absl::StatusOr<Derivatives> Client::Differentiate(
    v1::DifferentiateRequest request, ConstMatrixRef history) const {
  return Derive(*this, &Client::Differentiate, std::move(request), history);
}

absl::StatusOr<v1::Dataset> Client::AddDataset(const std::string& name,
                                               ConstMatrixRef snapshots,
                                               std::optional<double> dt) const {
  v1::Layout layout;
  layout.add_shape(snapshots.cols());
  if (dt) layout.set_dt(*dt);
  return UploadMatrix(*this, name, layout, snapshots);
}

absl::StatusOr<ProjectResult> Client::Project(const std::string& model,
                                              ConstMatrixRef states,
                                              bool reconstruct) const {
  v1::ProjectRequest request;
  request.set_model(model);
  request.set_reconstruction(reconstruct);
  absl::Status status = Attach(*this, model, states,
                               &v1::ProjectRequest::mutable_states, request);
  if (!status.ok()) return status;
  Tensors tensors;
  const auto summary = Project(request, CollectInto(tensors));
  if (!summary.ok()) return summary.status();

  ProjectResult result;
  result.summary = *summary;
  const std::string& cluster = tensors["cluster"].data();
  result.cluster.resize(cluster.size() / sizeof(int64_t));
  std::copy_n(cluster.data(), result.cluster.size() * sizeof(int64_t),
              reinterpret_cast<char*>(result.cluster.data()));
  Matrix residual;
  status.Update(Extract(tensors, "residual", residual));
  if (tensors.contains("left_coordinates")) {
    status.Update(Extract(tensors, "coordinates", result.eigenfunctions));
    status.Update(
        Extract(tensors, "left_coordinates", result.left_eigenfunctions));
  }
  status.Update(Extract(tensors, "coordinates", result.coordinates));
  status.Update(Extract(tensors, "reconstruction", result.reconstruction));
  if (!status.ok()) return status;
  result.residual = residual.reshaped().transpose();
  return result;
}

absl::StatusOr<ForecastResult> Client::Forecast(const std::string& model,
                                                ConstMatrixRef history,
                                                int64_t steps) const {
  v1::ForecastRequest request;
  request.set_model(model);
  request.set_steps(steps);
  return Forecast(std::move(request), history);
}

absl::StatusOr<ForecastResult> Client::Forecast(v1::ForecastRequest request,
                                                ConstMatrixRef history) const {
  absl::Status status = Attach(*this, request.model(), history,
                               &v1::ForecastRequest::mutable_initial, request);
  if (!status.ok()) return status;
  Tensors tensors;
  const auto summary = Forecast(request, CollectInto(tensors));
  if (!summary.ok()) return summary.status();

  ForecastResult result;
  result.summary = *summary;
  Matrix expected;
  status.Update(Extract(tensors, "states", result.states));
  status.Update(Extract(tensors, "lower", result.lower));
  status.Update(Extract(tensors, "upper", result.upper));
  status.Update(Extract(tensors, "expected_error", expected));
  if (!status.ok()) return status;
  result.expected_error = expected.reshaped().transpose();
  return result;
}

absl::StatusOr<EstimateResult> Client::Estimate(v1::EstimateRequest request,
                                                ConstMatrixRef readings) const {
  absl::Status status = Attach(*this, request.model(), readings,
                               &v1::EstimateRequest::mutable_readings, request);
  if (!status.ok()) return status;
  Tensors tensors;
  auto summary = Estimate(request, CollectInto(tensors));
  if (!summary.ok()) return summary.status();

  EstimateResult result;
  result.summary = *std::move(summary);
  const std::string& lost = tensors["lost"].data();
  result.lost.assign(lost.begin(), lost.end());
  status.Update(Extract(tensors, "states", result.states));
  status.Update(Extract(tensors, "lower", result.lower));
  status.Update(Extract(tensors, "upper", result.upper));
  status.Update(Extract(tensors, "spread", result.spread));
  status.Update(Extract(tensors, "parameters", result.parameters));
  if (!status.ok()) return status;
  return result;
}

absl::StatusOr<Matrix> Client::Reconstruct(const std::string& model,
                                           const std::vector<int64_t>& cluster,
                                           ConstMatrixRef coordinates) const {
  v1::ReconstructRequest request;
  request.set_model(model);
  *request.mutable_coordinates() = ToTensor(coordinates);
  request.mutable_cluster()->set_type(v1::Tensor::INT64);
  request.mutable_cluster()->add_shape(std::ssize(cluster));
  request.mutable_cluster()->set_data(cluster.data(),
                                      cluster.size() * sizeof(int64_t));
  Tensors tensors;
  const auto summary = Reconstruct(request, CollectInto(tensors));
  if (!summary.ok()) return summary.status();
  return ToMatrix(tensors["states"]);
}

absl::StatusOr<PropagateResult> Client::Propagate(
    v1::PropagateRequest request, ConstMatrixRef initial) const {
  const absl::Status status =
      Attach(*this, request.model(), initial,
             &v1::PropagateRequest::mutable_initial, request);
  if (!status.ok()) return status;
  request.set_output("states");
  Tensors tensors;
  const auto summary = Propagate(request, CollectInto(tensors));
  if (!summary.ok()) return summary.status();
  const absl::StatusOr<Matrix> states = ToMatrix(tensors["states"]);
  if (!states.ok()) return states.status();
  PropagateResult result = {*summary, {}};
  for (Index i = 0; i < summary->members(); ++i) {
    result.members.emplace_back(
        states->middleRows(i * summary->steps(), summary->steps()));
  }
  return result;
}

absl::StatusOr<v1::Evaluation> Client::Evaluate(
    const std::vector<std::string>& models, ConstMatrixRef truth) const {
  v1::EvaluateRequest request;
  request.mutable_models()->Assign(models.begin(), models.end());
  const absl::Status status =
      Attach(*this, models.empty() ? "" : models[0], truth,
             &v1::EvaluateRequest::mutable_states, request);
  if (!status.ok()) return status;
  return Evaluate(request);
}

}  // namespace orrery
