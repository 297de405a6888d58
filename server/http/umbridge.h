// UM-Bridge 1.0: a model as a function from a start to its forecast.
// docs/umbridge.md describes the vectors.

#ifndef ORRERY_SERVER_HTTP_UMBRIDGE_H_
#define ORRERY_SERVER_HTTP_UMBRIDGE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/http/route.h"

namespace orrery {

class Service;

// Offers these models, and no others, to callers without a token. Fails unless
// each exists and can forecast. The service must outlive the routes.
absl::Status AddUmBridgeRoutes(Service& service, const TransportLimits& limits,
                               const std::vector<std::string>& models,
                               Routes& routes);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_UMBRIDGE_H_
