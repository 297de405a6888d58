// The server's log: one JSON object a line, on standard error.

#ifndef ORRERY_SERVER_TRANSPORT_LOG_H_
#define ORRERY_SERVER_TRANSPORT_LOG_H_

#include <string>

#include "absl/status/status.h"
#include "proto/convert/json.h"

namespace orrery {

enum class LogLevel { kDebug, kInfo, kWarning, kError, kOff };

// Takes "debug", "info", "warning", "error" or "off". It starts as "off".
absl::Status SetLogLevel(const std::string& name);
bool IsLogged(LogLevel level);

// `fields` is an object with at least the key "event".
void Log(LogLevel level, const Json& fields);

}  // namespace orrery

#endif  // ORRERY_SERVER_TRANSPORT_LOG_H_
