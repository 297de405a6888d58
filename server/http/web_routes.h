// The web page, and how a browser signs in to it.

#ifndef ORRERY_SERVER_HTTP_WEB_ROUTES_H_
#define ORRERY_SERVER_HTTP_WEB_ROUTES_H_

#include <string>

#include "server/http/route.h"

namespace orrery {

// The page's files hold nothing of the store, and need no token.
void AddWebRoutes(Routes& routes);

// Returns a ticket that a browser can change for the token once, within ten
// minutes. An address may hold it where it could not hold the token, as
// addresses stay in histories and on screens.
absl::StatusOr<std::string> AddTicketRoute(const std::string& token,
                                           Routes& routes);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_WEB_ROUTES_H_
