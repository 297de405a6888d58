#ifndef ORRERY_CLIENT_CLI_PARSER_H_
#define ORRERY_CLIENT_CLI_PARSER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"

namespace orrery::cli {

// Fills in the arguments of the command that the line names, and returns that
// command. Returns null after printing the help or the version. `global`
// arguments are accepted anywhere on the line.
absl::StatusOr<Command*> ParseCommandLine(int argc, const char* const* argv,
                                          const std::vector<Argument>& global,
                                          const Commands& commands);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_PARSER_H_
