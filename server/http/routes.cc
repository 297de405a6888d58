#include "server/http/routes.h"

#include <utility>

#include "core/base/status.h"
#include "server/http/openapi.h"
#include "server/http/web_routes.h"
#include "server/service/service.h"

namespace orrery {
namespace {

absl::Status CheckReady(Service& service, const Gate& gate) {
  RETURN_IF_ERROR(gate.CheckOpen());
  v1::ListJobsRequest request;
  request.set_page_size(1);
  // The cause is in the errors of other calls, which take a token.
  return service.ListJobs(request).ok()
             ? absl::OkStatus()
             : absl::UnavailableError("the store does not answer");
}

absl::StatusOr<HttpResponse> Scrape(Service& service, Gate& gate) {
  Metrics::Present present;
  present.active_calls = gate.active_calls();
  v1::ListJobsRequest newest;
  newest.set_page_size(1000);
  ASSIGN_OR_RETURN(const v1::ListJobsResponse page, service.ListJobs(newest));
  for (const v1::Job& job : page.jobs()) {
    present.queued_jobs += job.state() == v1::Job::QUEUED ? 1 : 0;
    present.running_jobs += job.state() == v1::Job::RUNNING ? 1 : 0;
  }
  return HttpResponse{"text/plain; version=0.0.4; charset=utf-8",
                      gate.metrics().Scrape(present)};
}

Route Probe(std::string name, std::string pattern, Access access,
            std::function<absl::StatusOr<HttpResponse>()> answer) {
  return {.name = std::move(name),
          .pattern = std::move(pattern),
          .access = access,
          .handle = [answer = std::move(answer)](
                        const HttpRequest&) { return answer(); },
          .max_body_bytes = 0,
          .probe = true};
}

}  // namespace

Routes AllRoutes(Service& service, const Limits& limits, Gate& gate) {
  const auto healthy = [] { return JsonResponse({{"status", "ok"}}); };
  Routes routes = {
      Probe("Health", "GET /healthz", Access::kOpen, healthy),
      Probe("Ready", "GET /readyz", Access::kOpen,
            [&, healthy]() -> absl::StatusOr<HttpResponse> {
              RETURN_IF_ERROR(CheckReady(service, gate));
              return healthy();
            }),
      Probe("Metrics", "GET /metrics", Access::kRun,
            [&] { return Scrape(service, gate); }),
      {"OpenApi", "GET /openapi.json", Access::kRun,
       [](const HttpRequest&) { return JsonResponse(OpenApiDocument()); }},
  };
  AddRestRoutes(service, gate, routes);
  AddUploadRoutes(service, limits, routes);
  AddWebRoutes(routes);
  return routes;
}

}  // namespace orrery
