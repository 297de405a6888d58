// Each RPC that takes one message, as a route.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "server/http/download.h"
#include "server/http/json_request.h"
#include "server/http/json_result.h"
#include "server/http/routes.h"
#include "server/service/service.h"
#include "server/transport/rpcs.h"

namespace orrery {
namespace {

using google::protobuf::Message;
using MessageSink = std::function<absl::Status(const Message&)>;

// A method of the service, without its types.
struct AnyMethod {
  // Null for a method that takes a stream.
  const Message* request = nullptr;
  std::function<absl::Status(Service&, const Message&, const MessageSink&,
                             const Caller&)>
      call = {};
};

template <typename Request, typename Response>
AnyMethod Erase(absl::StatusOr<Response> (Service::*method)(const Request&)) {
  return {&Request::default_instance(),
          [method](Service& service, const Message& request,
                   const MessageSink& sink, const Caller&) {
            const absl::StatusOr<Response> response =
                (service.*method)(static_cast<const Request&>(request));
            return response.ok() ? sink(*response) : response.status();
          }};
}

// A run also takes its caller.
template <typename Request, typename Response, typename... MaybeCaller>
AnyMethod Erase(absl::Status (Service::*method)(const Request&,
                                                const Sink<Response>&,
                                                const MaybeCaller&...)) {
  return {
      &Request::default_instance(),
      [method](Service& service, const Message& request,
               const MessageSink& sink, [[maybe_unused]] const Caller& caller) {
        return (service.*method)(static_cast<const Request&>(request),
                                 std::cref(sink),
                                 static_cast<const MaybeCaller&>(caller)...);
      }};
}

template <typename Request, typename Response>
AnyMethod Erase(
    absl::StatusOr<Response> (Service::* /*method*/)(const Feed<Request>&)) {
  return {};
}

// A null stands only for a point that the model has masked.
absl::Status CheckNulls(const TensorWithNulls& given,
                        const v1::Layout& layout) {
  const v1::Tensor& tensor = *given.tensor;
  const size_t width = tensor.type() == v1::Tensor::COMPLEX128 ? 16 : 8;
  const int64_t count = static_cast<int64_t>(tensor.data().size() / width);
  const int64_t points = count / tensor.shape(0);
  for (int64_t i = 0; i < count; ++i) {
    double value = 0;
    std::memcpy(&value, &tensor.data()[i * width], sizeof(value));
    if (!std::isnan(value) ||
        std::binary_search(layout.masked().begin(), layout.masked().end(),
                           i % points)) {
      continue;
    }
    std::string indices;
    for (int axis = tensor.shape_size(); axis-- > 0; i /= tensor.shape(axis)) {
      indices.insert(0, fmt::format("[{}]", i % tensor.shape(axis)));
    }
    return InvalidArgument(
        "{}{} is null, but must be a number: only the model's masked points "
        "may be null",
        given.place, indices);
  }
  return absl::OkStatus();
}

absl::Status ReadRequest(const HttpRequest& http, Service& service,
                         const TransportLimits& limits, Message& request) {
  ASSIGN_OR_RETURN(std::vector<TensorWithNulls> nulls,
                   ReadJsonRequest(http.body.view, limits.json_depth, request));
  // Any reading may be missing.
  std::erase_if(nulls, [](const auto& one) { return one.place == "readings"; });
  // Backwards, as each goes to the front of its list.
  for (auto entry = http.query.rbegin(); entry != http.query.rend(); ++entry) {
    RETURN_IF_ERROR(SetParameter(entry->first, entry->second, request));
  }
  for (const auto& [name, value] : http.path) {
    RETURN_IF_ERROR(SetParameter(name, value, request));
  }
  RETURN_IF_ERROR(http.call->Allow(request));
  if (nulls.empty() || !http.path.contains("model")) return absl::OkStatus();
  v1::GetModelRequest question;
  question.set_model(http.path.at("model"));
  ASSIGN_OR_RETURN(const v1::Model model, service.GetModel(question));
  for (const TensorWithNulls& tensor : nulls) {
    RETURN_IF_ERROR(CheckNulls(tensor, model.layout()));
  }
  return absl::OkStatus();
}

// What a message adds to a download: its `data`, if it has such a field, or
// else all of it, after its length.
std::string DownloadPiece(const Message& message) {
  if (const auto* data = message.GetDescriptor()->FindFieldByName("data")) {
    return message.GetReflection()->GetString(message, data);
  }
  std::string piece;
  google::protobuf::io::StringOutputStream stream(&piece);
  google::protobuf::util::SerializeDelimitedToZeroCopyStream(message, &stream);
  return piece;
}

absl::StatusOr<HttpResponse> AnswerRpc(const Rpc& rpc, const AnyMethod& method,
                                       const HttpRequest& http,
                                       Service& service,
                                       const TransportLimits& limits) {
  const std::shared_ptr<Message> request(method.request->New());
  RETURN_IF_ERROR(ReadRequest(http, service, limits, *request));
  RETURN_IF_ERROR(http.check());
  if (rpc.form == Rpc::kDownload) {
    return StartDownload([&method, &service, request,
                          check = http.check](const Sink<std::string>& sink) {
      // The service may report a refusal by its sink as a mere cancellation.
      absl::Status wanted;
      const absl::Status outcome = method.call(
          service, *request,
          [&](const Message& message) {
            wanted.Update(check());
            return wanted.ok() ? sink(DownloadPiece(message)) : wanted;
          },
          {check});
      return wanted.ok() ? outcome : wanted;
    });
  }
  JsonResult result(limits.result_bytes);
  // The service may report a refusal by its sink as a mere cancellation.
  absl::Status status;
  const auto add = [&](const Message& message) {
    if (rpc.form == Rpc::kStreamOut) status.Update(http.check());
    if (status.ok()) status = result.Add(message);
    return status;
  };
  const absl::Status outcome =
      method.call(service, *request, add, {http.check, limits.result_bytes});
  status.Update(outcome);
  RETURN_IF_ERROR(status);
  return std::move(result).Finish();
}

}  // namespace

void AddRestRoutes(Service& service, const Gate& gate, Routes& routes) {
  const AnyMethod methods[] = {
#define ORRERY_RPC(form, method, request, response, access, route) \
  Erase(&Service::method),
#include "server/transport/rpcs.inc"
#undef ORRERY_RPC
  };
  for (const Rpc& rpc : kRpcs) {
    if (rpc.form == Rpc::kStreamIn) continue;
    routes.push_back({std::string(rpc.name), std::string(rpc.route), rpc.access,
                      [&, method = methods[&rpc - std::data(kRpcs)]](
                          const HttpRequest& http) {
                        return AnswerRpc(rpc, method, http, service,
                                         gate.settings().limits);
                      }});
  }
}

}  // namespace orrery
