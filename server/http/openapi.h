#ifndef ORRERY_SERVER_HTTP_OPENAPI_H_
#define ORRERY_SERVER_HTTP_OPENAPI_H_

#include "proto/convert/json.h"

namespace orrery {

// The REST API in OpenAPI 3.0, from the table of RPCs and the .proto files.
const Json& OpenApiDocument();

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_OPENAPI_H_
