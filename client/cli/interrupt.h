// Ctrl-C and SIGTERM ask the command to stop, so that it can cancel its job and
// remove its half-written files. A second one ends the process at once.

#ifndef ORRERY_CLIENT_CLI_INTERRUPT_H_
#define ORRERY_CLIENT_CLI_INTERRUPT_H_

#include "absl/status/status.h"

namespace orrery::cli {

void CatchInterrupts();

// CANCELLED once one has come.
absl::Status CheckInterrupt();

void WaitForInterrupt();

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_INTERRUPT_H_
