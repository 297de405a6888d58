#ifndef ORRERY_SERVER_HTTP_ROUTES_H_
#define ORRERY_SERVER_HTTP_ROUTES_H_

#include "server/http/route.h"
#include "server/service/limits.h"

namespace orrery {

class Service;

// Everything that the HTTP port offers. `limits` are the service's. The service
// and the gate must outlive the routes.
Routes AllRoutes(Service& service, const Limits& limits, Gate& gate);

// Its parts. In rest.cc: the RPCs that take one message.
void AddRestRoutes(Service& service, const Gate& gate, Routes& routes);
// In uploads.cc: those that take a stream, which is a file here.
void AddUploadRoutes(Service& service, const Limits& limits, Routes& routes);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_ROUTES_H_
