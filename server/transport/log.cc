#include "server/transport/log.h"

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/status.h"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"

namespace orrery {
namespace {

// In the order of LogLevel.
constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info,
                                spdlog::level::warn, spdlog::level::err,
                                spdlog::level::off};

spdlog::logger& Logger() {
  static spdlog::logger logger = [] {
    spdlog::logger made("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)",
                     spdlog::pattern_time_type::utc);
    made.set_level(spdlog::level::off);
    return made;
  }();
  return logger;
}

}  // namespace

absl::Status SetLogLevel(const std::string& name) {
  const auto* level = std::ranges::find_if(kLevels, [&](auto known) {
    return name == spdlog::level::to_string_view(known).data();
  });
  if (level == kLevels.end()) {
    return InvalidArgument(
        "--log-level is '{}', but must be debug, info, warning, error or off",
        name);
  }
  Logger().set_level(*level);
  return absl::OkStatus();
}

bool IsLogged(LogLevel level) {
  return Logger().should_log(kLevels.at(static_cast<size_t>(level)));
}

void Log(LogLevel level, const Json& fields) {
  // The pattern has opened the object.
  const std::string rest = Dump(fields).substr(1);
  Logger().log(kLevels.at(static_cast<size_t>(level)),
               spdlog::string_view_t(rest));
}

}  // namespace orrery
