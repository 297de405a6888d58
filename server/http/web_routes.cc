#include "server/http/web_routes.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "server/web/page.h"

namespace orrery {
namespace {

constexpr auto kTicketLife = std::chrono::minutes(10);
constexpr size_t kTicketBytes = 16;
// Anyone can ask for a file, so a slow reader holds no more of it than this.
constexpr size_t kFilePieceBytes = 64 << 10;

absl::StatusOr<HttpResponse> SendWebFile(const std::string& name) {
  const std::optional<web::File> file = web::FindFile(name);
  if (!file) {
    return Error(absl::StatusCode::kNotFound, "the page has no file {:.200}",
                 name);
  }
  return HttpResponse{std::string(file->content_type),
                      "",
                      [rest = file->bytes]() mutable {
                        const std::string_view piece =
                            rest.substr(0, kFilePieceBytes);
                        rest.remove_prefix(piece.size());
                        return std::string(piece);
                      },
                      {{"Content-Security-Policy", web::PagePolicy()},
                       {"Referrer-Policy", "no-referrer"},
                       {"Cache-Control", "no-cache"}}};
}

}  // namespace

void AddWebRoutes(Routes& routes) {
  routes.push_back({"Page", "GET /", Access::kOpen,
                    [](const HttpRequest&) { return SendWebFile("app.html"); },
                    0});
  routes.push_back({"Page", "GET /web/{file}", Access::kOpen,
                    [](const HttpRequest& http) {
                      return SendWebFile(http.path.at("file"));
                    },
                    0});
}

absl::StatusOr<std::string> AddTicketRoute(const std::string& token,
                                           Routes& routes) {
  std::string secret(kTicketBytes, '\0');
  if (getentropy(secret.data(), secret.size()) != 0)
    return SystemError("making a ticket for the web page");
  const std::string ticket = absl::BytesToHexString(secret);
  const auto redeem =
      [token, ticket, expiry = std::chrono::steady_clock::now() + kTicketLife,
       used = std::make_shared<std::atomic<bool>>()](
          const HttpRequest& http) -> absl::StatusOr<HttpResponse> {
    if (!CheckBearer("Bearer " + std::string(http.body.view), {ticket}).ok() ||
        std::chrono::steady_clock::now() > expiry || used->exchange(true)) {
      return absl::UnauthenticatedError("the ticket is used up or too old");
    }
    HttpResponse response = JsonResponse({{"token", token}});
    response.headers = {{"Cache-Control", "no-store"}};
    return response;
  };
  routes.push_back(
      {"Ticket", "POST /v1/ticket", Access::kOpen, redeem, 2 * kTicketBytes});
  return ticket;
}

}  // namespace orrery
