#include "server/http/umbridge_request.h"

#include <type_traits>
#include <utility>

#include "core/base/status.h"
#include "server/http/json_token.h"

namespace orrery {
namespace {

class UmBridgeReader {
 public:
  UmBridgeReader() { request_.forecast.set_steps(1); }

  UmBridgeRequest Finish() && { return std::move(request_); }

  absl::Status Take(const JsonToken& token) {
    if (token.kind == JsonToken::kCloseObject ||
        token.kind == JsonToken::kCloseList) {
      --depth_;
      return absl::OkStatus();
    }
    absl::Status status = TakeAtDepth(token);
    if (token.kind == JsonToken::kOpenObject ||
        token.kind == JsonToken::kOpenList) {
      ++depth_;
    }
    return status;
  }

 private:
  static absl::Status Refuse(std::string_view place, const JsonToken& token,
                             std::string_view wanted) {
    return InvalidArgument("{} has {}, but must be {}", place, token.Describe(),
                           wanted);
  }

  absl::Status TakeAtDepth(const JsonToken& token) {
    if (depth_ == 0) {
      return token.kind == JsonToken::kOpenObject
                 ? absl::OkStatus()
                 : Refuse("the body", token, "an object");
    }
    if (depth_ == 1 && token.kind == JsonToken::kKey) {
      key_ = token.text;
      setting_.clear();
    } else if (key_ == "input") {
      return TakeInput(token);
    } else if (key_ == "config") {
      return TakeConfig(token);
    } else if (key_ == "name" && token.kind != JsonToken::kOpenList) {
      if (token.kind != JsonToken::kString || !request_.name.empty()) {
        return Refuse("name", token, "one string");
      }
      request_.name = token.text;
    } else if (token.kind != JsonToken::kOpenList) {
      return TakeDerivative(token);
    }
    return absl::OkStatus();
  }

  // Other keys belong to the Hessian.
  absl::Status TakeDerivative(const JsonToken& token) {
    const bool number = token.kind == JsonToken::kNumber;
    if (key_ == "sens" || key_ == "vec") {
      if (!number || !token.As<double>())
        return Refuse(key_, token, "a list of numbers");
      request_.factor.push_back(*token.As<double>());
    } else if (key_ == "inWrt" || key_ == "outWrt") {
      if (!number || !token.As<int64_t>())
        return Refuse(key_, token, "a whole number");
      (key_ == "inWrt" ? request_.input_index : request_.output_index) =
          *token.As<int64_t>();
    }
    return absl::OkStatus();
  }

  absl::Status TakeInput(const JsonToken& token) {
    if (depth_ < 3 && token.kind == JsonToken::kOpenList) {
      if (depth_ == 2 && request_.input.size() < 3)
        request_.input.emplace_back();
      return absl::OkStatus();
    }
    const std::optional<double> value = token.As<double>();
    if (depth_ != 3 || token.kind != JsonToken::kNumber || !value) {
      return Refuse("input", token, "a list of lists of numbers");
    }
    request_.input.back().push_back(*value);
    return absl::OkStatus();
  }

  absl::Status TakeConfig(const JsonToken& token) {
    if (token.kind == JsonToken::kNull || token.kind == JsonToken::kOpenList ||
        (depth_ == 1 && token.kind == JsonToken::kOpenObject)) {
      return absl::OkStatus();
    }
    if (depth_ == 2 && token.kind == JsonToken::kKey) {
      setting_ = token.text;
      values_ = 0;
      return absl::OkStatus();
    }
    return setting_.empty() ? Refuse("config", token, "an object")
                            : TakeSetting(token);
  }

  absl::Status TakeSetting(const JsonToken& token) {
    v1::ForecastRequest& forecast = request_.forecast;
    if (setting_ == "steps") {
      ASSIGN_OR_RETURN(const int64_t steps, Read<int64_t>(token));
      forecast.set_steps(steps);
    } else if (setting_ == "every") {
      ASSIGN_OR_RETURN(const int64_t every, Read<int64_t>(token));
      forecast.set_every(every);
    } else if (setting_ == "points") {
      values_ = 0;  // It is a list.
      ASSIGN_OR_RETURN(const int64_t point, Read<int64_t>(token));
      forecast.add_points(point);
    } else if (setting_ == "history") {
      ASSIGN_OR_RETURN(request_.history, Read<int64_t>(token));
    } else if (setting_ == "seed") {
      ASSIGN_OR_RETURN(const uint64_t seed, Read<uint64_t>(token));
      forecast.set_seed(seed);
    } else if (setting_ == "parameter") {
      ASSIGN_OR_RETURN(const double parameter, Read<double>(token));
      forecast.set_parameter(parameter);
    } else if (setting_.starts_with("parameter.")) {
      v1::ParameterValue& parameter = *forecast.add_parameters();
      parameter.set_name(setting_.substr(setting_.find('.') + 1));
      ASSIGN_OR_RETURN(const double value, Read<double>(token));
      parameter.set_value(value);
    } else if (setting_ == "max_norm") {
      ASSIGN_OR_RETURN(const double max_norm, Read<double>(token));
      forecast.set_max_norm(max_norm);
    } else {
      return InvalidArgument(
          "the config has no key '{:.100}', only steps, every, points, "
          "history, seed, parameter, parameter.NAME and max_norm",
          setting_);
    }
    return absl::OkStatus();
  }

  template <typename Number>
  absl::StatusOr<Number> Read(const JsonToken& token) {
    const std::optional<Number> value = token.As<Number>();
    if (token.kind == JsonToken::kNumber && value && ++values_ == 1) {
      return *value;
    }
    return Refuse(
        "config." + setting_, token,
        std::is_integral_v<Number> ? "one whole number" : "one number");
  }

  UmBridgeRequest request_;
  int64_t depth_ = 0;  // The lists and objects that are open.
  // The last key of the body and of its config, and the values since that one.
  std::string key_;
  std::string setting_;
  int64_t values_ = 0;
};

}  // namespace

absl::StatusOr<UmBridgeRequest> ReadUmBridgeRequest(std::string_view text,
                                                    int64_t max_depth) {
  UmBridgeReader reader;
  RETURN_IF_ERROR(ReadJsonTokens(text, max_depth, [&](const JsonToken& token) {
    return reader.Take(token);
  }));
  return std::move(reader).Finish();
}

}  // namespace orrery
