// What the HTTP server offers, apart from its library. routes.cc lists the
// routes; a page or another protocol adds its own there.

#ifndef ORRERY_SERVER_HTTP_ROUTE_H_
#define ORRERY_SERVER_HTTP_ROUTE_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/bytes.h"
#include "proto/convert/json.h"
#include "server/transport/gate.h"

namespace orrery {

using HttpParameters = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  // Decoded, and valid UTF-8: the {names} of the route, and the query.
  std::map<std::string, std::string> path;
  HttpParameters query;
  Bytes body;
  const Call* call = nullptr;
  // Fails once the client has left, its deadline has passed or the server has
  // stopped. Long work asks it often.
  std::function<absl::Status()> check;
};

struct HttpResponse {
  std::string content_type;
  std::string body;
  // If set, gives the pieces that follow `body`, and an empty one at the end.
  // An error breaks the connection, so that the reply cannot pass for whole.
  std::function<absl::StatusOr<std::string>()> more = {};
  HttpParameters headers = {};
};

struct Route {
  // For the metrics and the log.
  std::string name;
  // Such as "POST /v1/models/{model}:fit". A {name} spans no '/' and no ':'.
  std::string pattern;
  Access access;
  std::function<absl::StatusOr<HttpResponse>(const HttpRequest&)> handle;
  // The default is the limit on a request.
  std::optional<int64_t> max_body_bytes = {};
  // If set, may refuse a request before its body is sent.
  std::function<absl::Status(const HttpRequest&)> precheck = {};
  // See Call::Arrival.
  bool probe = false;
  // For a protocol with its own form of errors. The default is ErrorResponse.
  std::function<HttpResponse(const absl::Status&)> describe_error = {};
};

using Routes = std::vector<Route>;

HttpResponse JsonResponse(const Json& json);

// The error, to be sent with that HTTP status in place of its code's.
absl::Status WithHttpStatus(int http_status, absl::Status error);
int HttpStatusOf(const absl::Status& status);
// {"error": {"code": 404, "status": "NOT_FOUND", "message": "..."}}
HttpResponse ErrorResponse(const absl::Status& error);

// If the decoded segments of a path fit those of a pattern, returns its names
// with their values.
std::optional<std::map<std::string, std::string>> MatchPath(
    std::string_view pattern, const std::vector<std::string>& segments);

// The two halves of a route's pattern.
std::string_view MethodOf(std::string_view pattern);
std::string_view PathOf(std::string_view pattern);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_ROUTE_H_
