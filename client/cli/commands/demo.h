// The worked examples of `orrery demo`. Each gets a session on an empty store.

#ifndef ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_
#define ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_

#include <string>

#include "client/cli/session.h"

namespace orrery::cli {

// Tells the story as it happens, unless the result is to be JSON.
void Say(const Session& session, const std::string& text);

// Fits `data` with the family's options that `request` holds.
absl::StatusOr<v1::Model> FitDemo(Session& session, v1::FitRequest request,
                                  const Snapshots& data);

absl::Status LorenzDemo(Session& session);
absl::Status LogisticDemo(Session& session);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_
