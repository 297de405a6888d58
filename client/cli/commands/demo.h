// The worked examples of `orrery demo`. Each gets a session on an empty store.

#ifndef ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_
#define ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_

#include <string>

#include "client/cli/session.h"

namespace orrery::cli {

// Tells the story as it happens, unless the result is to be JSON.
void Say(const Session& session, const std::string& text);

absl::Status LogisticDemo(Session& session);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_COMMANDS_DEMO_H_
