#ifndef ORRERY_SERVER_HTTP_DOWNLOAD_H_
#define ORRERY_SERVER_HTTP_DOWNLOAD_H_

#include <functional>
#include <string>

#include "proto/wire/stream.h"
#include "server/http/route.h"

namespace orrery {

// A reply of any length, in constant memory. `produce` runs on a thread of its
// own, as fast as the client takes its pieces. If it fails before the first,
// so does this.
absl::StatusOr<HttpResponse> StartDownload(
    std::function<absl::Status(const Sink<std::string>&)> produce);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_DOWNLOAD_H_
