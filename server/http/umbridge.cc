#include "server/http/umbridge.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"
#include "server/http/json_result.h"
#include "server/http/umbridge_request.h"
#include "server/service/service.h"
#include "server/service/states.h"

namespace orrery {
namespace {

// The protocol's error types, each with the code that stands for it here.
std::string UmBridgeErrorType(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return "InvalidInput";
    case absl::StatusCode::kNotFound:
      return "ModelNotFound";
    case absl::StatusCode::kUnimplemented:
    case absl::StatusCode::kFailedPrecondition:
      return "UnsupportedFeature";
    case absl::StatusCode::kOutOfRange:
      return "InvalidOutput";
    default:
      return absl::StatusCodeToString(code);
  }
}

HttpResponse UmBridgeErrorResponse(const absl::Status& error) {
  // A fault of the store may name its files, and the caller has no token.
  const bool internal =
      HttpStatusOf(error) == 500 && !absl::IsOutOfRange(error);
  const std::string message(internal ? "the server failed; its log says why"
                                     : error.message());
  return JsonResponse(
      {{"error",
        {{"type", UmBridgeErrorType(error.code())}, {"message", message}}}});
}

// A request with the version of the model that answers it.
struct UmBridgeCall {
  UmBridgeRequest request;
  StateLayout layout;
  Index history = 0;

  Index inputs = 0;  // The model's.

  // The states, and then the inputs at those rows and at each step.
  Index input_size() const {
    const Index steps =
        std::clamp<Index>(request.forecast.steps(), 0, INT32_MAX);
    return history * layout.size() + (history + steps) * inputs;
  }
};

class UmBridge {
 public:
  UmBridge(Service& service, const TransportLimits& limits,
           std::vector<std::string> models)
      : service_(service), limits_(limits), models_(std::move(models)) {}

  absl::StatusOr<v1::Model> Find(const std::string& name) const {
    v1::GetModelRequest wanted;
    wanted.set_model(name);
    ASSIGN_OR_RETURN(v1::Model model, service_.GetModel(wanted));
    if (model.history() > 0) return model;
    return Error(absl::StatusCode::kFailedPrecondition,
                 "{} has no dynamics, so it cannot forecast", name);
  }

  absl::StatusOr<UmBridgeCall> Read(const HttpRequest& http) const {
    UmBridgeCall call;
    ASSIGN_OR_RETURN(call.request,
                     ReadUmBridgeRequest(http.body.view, limits_.json_depth));
    const std::string& name = call.request.name;
    const absl::StatusOr<v1::Model> model =
        std::ranges::count(models_, name) > 0
            ? Find(name)
            : Error(absl::StatusCode::kNotFound,
                    "the model '{:.200}' is not offered, only {}", name,
                    fmt::join(models_, ", "));
    if (absl::IsNotFound(model.status())) {
      return WithHttpStatus(400, model.status());
    }
    RETURN_IF_ERROR(model.status());
    call.request.forecast.set_model(
        fmt::format("{}@{}", model->name(), model->version()));
    ASSIGN_OR_RETURN(call.layout, FromProto(model->layout()));
    call.inputs = model->inputs_size();
    // A cnm can use earlier states, but needs none.
    call.history = call.request.history.value_or(
        model->has_koopman() || model->has_driven()
            ? model->history()
            : std::max<Index>(1, model->atlas().delays()));
    if (call.history < 1 || call.history > model->history()) {
      return InvalidArgument("history is {}, but must be from 1 to {}",
                             call.history, model->history());
    }
    return call;
  }

  absl::StatusOr<Index> OutputSize(const UmBridgeCall& call) const {
    const v1::ForecastRequest& forecast = call.request.forecast;
    const Index every = forecast.has_every() ? forecast.every() : 1;
    if (every < 1 || every > forecast.steps()) {
      return InvalidArgument(
          "steps is {} and every is {}, but they must be 1 <= every <= steps",
          forecast.steps(), every);
    }
    const Index row_size =
        forecast.points().empty()
            ? call.layout.size()
            : Index{forecast.points_size()} * (call.layout.complex ? 2 : 1);
    const Index rows = forecast.steps() / every;
    if (rows <= limits_.result_bytes / 8 / row_size) return rows * row_size;
    return InvalidArgument(
        "{} states of {} values are more than the limit of {} bytes "
        "(--max-result-bytes). Ask for less with steps, every or points",
        rows, row_size, limits_.result_bytes);
  }

  absl::StatusOr<HttpResponse> Evaluate(const UmBridgeCall& call,
                                        const HttpRequest& http) const {
    ASSIGN_OR_RETURN(const v1::ForecastRequest forecast, ToForecast(call));
    ASSIGN_OR_RETURN(const Index size, OutputSize(call));
    JsonResult result(limits_.result_bytes);
    v1::TensorPart output;
    output.set_name("output");
    output.mutable_tensor()->add_shape(1);
    output.mutable_tensor()->add_shape(size);
    RETURN_IF_ERROR(result.Add(output));

    std::string array;  // The one that the parts belong to.
    const auto take = [&](v1::ForecastResponse response) -> absl::Status {
      RETURN_IF_ERROR(http.check());
      if (response.summary().has_diverged_at_step()) {
        return WithHttpStatus(500,
                              Error(absl::StatusCode::kOutOfRange,
                                    "the forecast diverged at step {}",
                                    response.summary().diverged_at_step()));
      }
      if (!response.has_array()) return absl::OkStatus();
      if (!response.array().name().empty()) array = response.array().name();
      response.mutable_array()->clear_name();
      return array == "states" ? result.Add(response) : absl::OkStatus();
    };
    // The service may report a refusal by its sink as a mere cancellation.
    absl::Status status;
    const absl::Status outcome =
        service_.Forecast(forecast,
                          [&](v1::ForecastResponse response) {
                            status.Update(take(std::move(response)));
                            return status;
                          },
                          {http.check});
    status.Update(outcome);
    RETURN_IF_ERROR(status);
    return std::move(result).Finish();
  }

 private:
  static absl::StatusOr<v1::ForecastRequest> ToForecast(
      const UmBridgeCall& call) {
    const auto& [request, layout, history, inputs] = call;
    if (request.vectors != 1 ||
        std::ssize(request.input) != call.input_size()) {
      return InvalidArgument(
          "input has {} values in {} vectors, but must be one vector of {}: {} "
          "states of {} values{}",
          request.input.size(), request.vectors, call.input_size(), history,
          layout.size(),
          inputs > 0 ? ", and the inputs at those and at each step" : "");
    }
    v1::ForecastRequest forecast = request.forecast;
    *forecast.mutable_initial() = WriteStates(
        Eigen::Map<const Matrix>(request.input.data(), history, layout.size()),
        layout);
    if (inputs > 0) {
      const auto rows = Matrix::Map(
          request.input.data() + history * layout.size(),
          (call.input_size() - history * layout.size()) / inputs, inputs);
      *forecast.mutable_inputs() = ToTensor(rows.topRows(history));
      *forecast.mutable_future_inputs() =
          ToTensor(rows.bottomRows(rows.rows() - history));
    }
    forecast.set_omit_spread(true);
    // The protocol has no NaN, so masked points are left out.
    if (forecast.points().empty() && !layout.masked.empty()) {
      for (Index point = 0; point < layout.points(); ++point) {
        if (!std::ranges::binary_search(layout.masked, point)) {
          forecast.add_points(point);
        }
      }
    }
    return forecast;
  }

  Service& service_;
  const TransportLimits limits_;
  const std::vector<std::string> models_;
};

}  // namespace

absl::Status AddUmBridgeRoutes(Service& service, const TransportLimits& limits,
                               const std::vector<std::string>& models,
                               Routes& routes) {
  if (models.empty()) return absl::OkStatus();
  const auto bridge = std::make_shared<UmBridge>(service, limits, models);
  for (const std::string& name : models) {
    RETURN_IF_ERROR(Within("--umbridge", bridge->Find(name).status()));
  }
  using Reply = absl::StatusOr<HttpResponse>;
  const auto add = [&](std::string_view method, std::string_view endpoint,
                       std::function<Reply(const HttpRequest&)> handle) {
    routes.push_back(
        {.name = fmt::format("UmBridge{}", endpoint),
         .pattern = fmt::format("{} /umbridge/{}", method, endpoint),
         .access = Access::kOpen,
         .handle = std::move(handle),
         .describe_error = UmBridgeErrorResponse});
  };
  using Answer = std::function<Reply(const UmBridgeCall&, const HttpRequest&)>;
  const auto post = [&](std::string_view endpoint, const Answer& answer) {
    add("POST", endpoint, [bridge, answer](const HttpRequest& http) -> Reply {
      ASSIGN_OR_RETURN(const UmBridgeCall call, bridge->Read(http));
      return answer(call, http);
    });
  };

  add("GET", "Info", [models](const HttpRequest&) {
    return JsonResponse({{"protocolVersion", 1.0}, {"models", models}});
  });
  post("InputSizes", [](const UmBridgeCall& call, const HttpRequest&) {
    return JsonResponse({{"inputSizes", Json::array({call.input_size()})}});
  });
  post("OutputSizes",
       [bridge](const UmBridgeCall& call, const HttpRequest&) -> Reply {
         ASSIGN_OR_RETURN(const Index size, bridge->OutputSize(call));
         return JsonResponse({{"outputSizes", Json::array({size})}});
       });
  post("Evaluate", [bridge](const UmBridgeCall& call, const HttpRequest& http) {
    return bridge->Evaluate(call, http);
  });
  Json support = {{"Evaluate", true}};
  for (const char* derivative : {"Gradient", "ApplyJacobian", "ApplyHessian"}) {
    support[derivative] = false;
    post(derivative, [](const UmBridgeCall&, const HttpRequest&) {
      return WithHttpStatus(
          400, absl::UnimplementedError("models offer only Evaluate"));
    });
  }
  post("ModelInfo", [support](const UmBridgeCall&, const HttpRequest&) {
    return JsonResponse({{"support", support}});
  });
  return absl::OkStatus();
}

}  // namespace orrery
