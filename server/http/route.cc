#include "server/http/route.h"

#include "absl/strings/cord.h"

namespace orrery {
namespace {

constexpr const char* kHttpStatusPayload = "orrery/http-status";
// A message may quote the request.
constexpr size_t kMaxErrorMessageBytes = 2000;

bool MatchSegment(std::string_view wanted, std::string_view given,
                  std::map<std::string, std::string>& values) {
  if (!wanted.starts_with('{')) return wanted == given;
  const size_t close = wanted.find('}');
  const std::string_view value = given.substr(0, given.find(':'));
  values[std::string(wanted.substr(1, close - 1))] = value;
  return !value.empty() &&
         given.substr(value.size()) == wanted.substr(close + 1);
}

}  // namespace

HttpResponse JsonResponse(const Json& json) {
  return {"application/json", Dump(json) + "\n"};
}

absl::Status WithHttpStatus(int http_status, absl::Status error) {
  error.SetPayload(kHttpStatusPayload, absl::Cord(std::to_string(http_status)));
  return error;
}

int HttpStatusOf(const absl::Status& status) {
  if (const auto chosen = status.GetPayload(kHttpStatusPayload)) {
    return std::stoi(std::string(*chosen));
  }
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return 200;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kAborted:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kCancelled:
      return 499;
    case absl::StatusCode::kUnimplemented:
      return 501;
    case absl::StatusCode::kUnavailable:
      return 503;
    case absl::StatusCode::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

HttpResponse ErrorResponse(const absl::Status& error) {
  const std::string message(error.message().substr(0, kMaxErrorMessageBytes));
  HttpResponse response =
      JsonResponse({{"error",
                     {{"code", HttpStatusOf(error)},
                      {"status", absl::StatusCodeToString(error.code())},
                      {"message", message}}}});
  if (absl::IsUnauthenticated(error)) {
    response.headers = {{"WWW-Authenticate", "Bearer"}};
  }
  return response;
}

std::optional<std::map<std::string, std::string>> MatchPath(
    std::string_view pattern, const std::vector<std::string>& segments) {
  std::map<std::string, std::string> values;
  std::string_view rest = PathOf(pattern);
  for (const std::string& segment : segments) {
    if (rest.empty()) return std::nullopt;
    const std::string_view wanted = rest.substr(1, rest.find('/', 1) - 1);
    if (!MatchSegment(wanted, segment, values)) return std::nullopt;
    rest.remove_prefix(wanted.size() + 1);
  }
  if (!rest.empty()) return std::nullopt;
  return values;
}

std::string_view MethodOf(std::string_view pattern) {
  return pattern.substr(0, pattern.find(' '));
}

std::string_view PathOf(std::string_view pattern) {
  return pattern.substr(pattern.find(' ') + 1);
}

}  // namespace orrery
