#include "server/http/umbridge.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "core/base/check_range.h"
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
  bool differentiable = false;
  // The parameters that are a second input vector, as the config has none.
  std::vector<std::string> parameters;

  // The first has the states, and then the inputs at those rows and at each
  // step.
  std::vector<Index> input_sizes() const {
    const Index steps =
        std::clamp<Index>(request.forecast.steps(), 0, INT32_MAX);
    std::vector sizes = {history * layout.size() + (history + steps) * inputs};
    if (!parameters.empty()) sizes.push_back(std::ssize(parameters));
    return sizes;
  }

  // Sets the tensors that a vector like the first is made of.
  void Split(const std::vector<double>& values, v1::Tensor& states,
             const std::function<void(v1::Tensor past, v1::Tensor future)>&
                 take_inputs) const {
    const Index size = history * layout.size();
    states =
        WriteStates(Matrix::Map(values.data(), history, layout.size()), layout);
    if (inputs == 0) return;
    const auto rows = Matrix::Map(values.data() + size,
                                  (std::ssize(values) - size) / inputs, inputs);
    take_inputs(ToTensor(rows.topRows(history)),
                ToTensor(rows.bottomRows(rows.rows() - history)));
  }
};

// The protocol's reply, whose one vector comes in blocks.
absl::Status BeginOutput(const std::vector<Index>& shape, JsonResult& result) {
  v1::TensorPart output;
  output.set_name("output");
  output.mutable_tensor()->mutable_shape()->Assign(shape.begin(), shape.end());
  return result.Add(output);
}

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
    call.differentiable = !model->has_cnm();
    const v1::ForecastRequest& config = call.request.forecast;
    if (model->has_driven() && !config.has_parameter() &&
        config.parameters().empty()) {
      for (const v1::Driver& one : model->parameters())
        call.parameters.push_back(one.name());
    }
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
    RETURN_IF_ERROR(BeginOutput({1, size}, result));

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

  // The Gradient, or else ApplyJacobian.
  absl::StatusOr<HttpResponse> Differentiate(const UmBridgeCall& call,
                                             bool gradient,
                                             const HttpRequest& http) const {
    ASSIGN_OR_RETURN(const v1::DifferentiateRequest request,
                     ToDerivative(call, gradient));
    std::map<std::string, v1::Tensor> arrays;
    TensorJoiner joiner([&](const std::string& name, v1::Tensor tensor) {
      arrays[name] = std::move(tensor);
      return absl::OkStatus();
    });
    const absl::Status status = service_.Differentiate(
        request,
        [&](v1::DifferentiateResponse response) {
          return response.has_array()
                     ? joiner.Add(std::move(*response.mutable_array()))
                     : absl::OkStatus();
        },
        {http.check, limits_.result_bytes});
    RETURN_IF_ERROR(absl::IsOutOfRange(status) ? WithHttpStatus(500, status)
                                               : status);
    if (call.request.input_index == 0) arrays.erase("parameters");
    if (gradient && call.request.input_index == 1)
      arrays = {{"parameters", arrays["parameters"]}};
    std::vector<double> values;
    for (const char* name :
         {"states", "initial", "inputs", "future_inputs", "parameters"}) {
      if (!arrays.contains(name)) continue;
      ASSIGN_OR_RETURN(const Matrix own, ToMatrix(arrays[name]));
      // Only masked points are NaN.
      std::copy_if(own.data(), own.data() + own.size(), back_inserter(values),
                   [](double x) { return !std::isnan(x); });
    }
    JsonResult result(limits_.result_bytes);
    RETURN_IF_ERROR(BeginOutput({std::ssize(values)}, result));
    v1::TensorPart part;
    part.mutable_tensor()->set_data(values.data(),
                                    values.size() * sizeof(double));
    RETURN_IF_ERROR(result.Add(part));
    return std::move(result).Finish();
  }

 private:
  absl::StatusOr<v1::DifferentiateRequest> ToDerivative(
      const UmBridgeCall& call, bool gradient) const {
    if (!call.differentiable)
      return WithHttpStatus(
          400, absl::UnimplementedError("a cnm has no derivatives"));
    ASSIGN_OR_RETURN(const v1::ForecastRequest forecast, ToForecast(call));
    ASSIGN_OR_RETURN(const Index outputs, OutputSize(call));
    const std::vector<Index> sizes = call.input_sizes();
    const std::vector<double>& factor = call.request.factor;
    const Index index = call.request.input_index;
    RETURN_IF_ERROR(
        CheckRange<Index>("inWrt", index, 0, std::ssize(sizes) - 1));
    RETURN_IF_ERROR(
        CheckRange<Index>("outWrt", call.request.output_index, 0, 0));
    if (const Index size = gradient ? outputs : sizes[index];
        std::ssize(factor) != size)
      return InvalidArgument("{} has {} values, but must have {}",
                             gradient ? "sens" : "vec", factor.size(), size);

    v1::DifferentiateRequest request;
    request.set_model(forecast.model());
    request.set_steps(forecast.steps());
    request.set_every(forecast.has_every() ? forecast.every() : 1);
    *request.mutable_initial() = forecast.initial();
    *request.mutable_points() = forecast.points();
    *request.mutable_parameters() = forecast.parameters();
    if (forecast.has_parameter()) request.set_parameter(forecast.parameter());
    if (call.inputs > 0) {
      *request.mutable_inputs() = forecast.inputs();
      *request.mutable_future_inputs() = forecast.future_inputs();
    }
    if (gradient) {
      ASSIGN_OR_RETURN(const Excerpt excerpt,
                       ExcerptOf(call.layout, forecast.points()));
      const Index size = excerpt.layout.size();
      *request.mutable_weights() = WriteStates(
          Matrix::Map(factor.data(), outputs / size, size), excerpt.layout);
    } else if (index == 1) {
      *request.mutable_parameters_change() =
          ToTensor(Vector::Map(factor.data(), sizes[1]));
    } else {
      call.Split(factor, *request.mutable_initial_change(),
                 [&](v1::Tensor past, v1::Tensor future) {
                   *request.mutable_inputs_change() = std::move(past);
                   *request.mutable_future_inputs_change() = std::move(future);
                 });
    }
    return request;
  }

  static absl::StatusOr<v1::ForecastRequest> ToForecast(
      const UmBridgeCall& call) {
    const std::vector<std::vector<double>>& input = call.request.input;
    const StateLayout& layout = call.layout;
    std::vector<Index> sizes(input.size());
    std::ranges::transform(input, sizes.begin(),
                           [](const auto& one) { return std::ssize(one); });
    if (sizes != call.input_sizes()) {
      return InvalidArgument(
          "input has vectors of [{}] values, but must have [{}]: {} states of "
          "{} values{}{}",
          fmt::join(sizes, ", "), fmt::join(call.input_sizes(), ", "),
          call.history, layout.size(),
          call.inputs > 0 ? ", and the inputs at those and at each step" : "",
          call.parameters.empty()
              ? ""
              : "; and then the parameters, unless the config has them");
    }
    v1::ForecastRequest forecast = call.request.forecast;
    call.Split(input[0], *forecast.mutable_initial(),
               [&](v1::Tensor past, v1::Tensor future) {
                 *forecast.mutable_inputs() = std::move(past);
                 *forecast.mutable_future_inputs() = std::move(future);
               });
    for (size_t j = 0; j < call.parameters.size(); ++j) {
      v1::ParameterValue& parameter = *forecast.add_parameters();
      parameter.set_name(call.parameters[j]);
      parameter.set_value(input[1][j]);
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
    return JsonResponse({{"inputSizes", call.input_sizes()}});
  });
  post("OutputSizes",
       [bridge](const UmBridgeCall& call, const HttpRequest&) -> Reply {
         ASSIGN_OR_RETURN(const Index size, bridge->OutputSize(call));
         return JsonResponse({{"outputSizes", Json::array({size})}});
       });
  post("Evaluate", [bridge](const UmBridgeCall& call, const HttpRequest& http) {
    return bridge->Evaluate(call, http);
  });
  for (const bool gradient : {true, false}) {
    post(gradient ? "Gradient" : "ApplyJacobian",
         [bridge, gradient](const UmBridgeCall& call, const HttpRequest& http) {
           return bridge->Differentiate(call, gradient, http);
         });
  }
  post("ApplyHessian", [](const UmBridgeCall&, const HttpRequest&) {
    return WithHttpStatus(
        400, absl::UnimplementedError("models offer no second derivatives"));
  });
  post("ModelInfo", [](const UmBridgeCall& call, const HttpRequest&) {
    return JsonResponse({{"support",
                          {{"Evaluate", true},
                           {"Gradient", call.differentiable},
                           {"ApplyJacobian", call.differentiable},
                           {"ApplyHessian", false}}}});
  });
  return absl::OkStatus();
}

}  // namespace orrery
