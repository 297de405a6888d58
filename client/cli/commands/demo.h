// The worked examples of `orrery demo`. Each gets a session on an empty store.

#ifndef ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_
#define ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_

#include <optional>
#include <string>
#include <vector>

#include "client/cli/session.h"
#include "core/systems/system.h"

namespace orrery::cli {

// Tells the story as it happens, unless the result is to be JSON.
void Say(const Session& session, const std::string& text);

// States (rows, N) with the system's shape, names and time step.
absl::StatusOr<Snapshots> Recorded(const System& system, Matrix states);

// Fits `data` with the name and the options that `request` holds.
absl::StatusOr<v1::Model> FitDemo(Session& session, v1::FitRequest request,
                                  const Snapshots& data);

// Writes a report of the models, on `test` if there is any, and prints the
// demo's result with that file's path. `flags` spell any `request` of its own.
absl::Status FinishDemo(Session& session, const std::string& demo,
                        const std::vector<std::string>& models,
                        const std::optional<Snapshots>& test, Json result,
                        const std::string& text, v1::ReportRequest request = {},
                        const std::string& flags = "");

absl::Status TwinDemo(Session& session);
absl::Status LorenzDemo(Session& session);
absl::Status LogisticDemo(Session& session);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_
