#ifndef ORRERY_CLIENT_CLI_PROGRAM_H_
#define ORRERY_CLIENT_CLI_PROGRAM_H_

#include "client/cli/command.h"

namespace orrery::cli {

class Readers;

// In the order of the help.
Commands AllCommands();

// Runs the command that the line names, prints any error, and returns the exit
// status. Data files are opened through `readers`, if there are any.
int RunProgram(int argc, const char* const* argv, const Commands& commands,
               Readers* readers = nullptr);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_PROGRAM_H_
