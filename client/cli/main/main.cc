// The orrery program. docs/cli.md is its manual.

#include "client/cli/program.h"

int main(int argc, char** argv) {
  return orrery::cli::RunProgram(argc, argv, orrery::cli::AllCommands());
}
