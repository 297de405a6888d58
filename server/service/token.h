#ifndef ORRERY_SERVER_SERVICE_TOKEN_H_
#define ORRERY_SERVER_SERVICE_TOKEN_H_

#include <string_view>

#include "absl/status/status.h"

namespace orrery {

// Fails with UNAUTHENTICATED unless the value of an Authorization header is
// "Bearer TOKEN". The time it takes tells nothing about the token.
absl::Status CheckBearer(std::string_view authorization,
                         std::string_view token);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_TOKEN_H_
