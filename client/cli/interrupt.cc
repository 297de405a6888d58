#include "client/cli/interrupt.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>

namespace orrery::cli {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<bool> interrupted = false;
sem_t wake;

void OnInterrupt(int /*signal*/) {
  interrupted = true;
  sem_post(&wake);
}

}  // namespace

void CatchInterrupts() {
  sem_init(&wake, 0, 0);
  struct sigaction action = {};
  action.sa_handler = OnInterrupt;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

absl::Status CheckInterrupt() {
  return interrupted ? absl::CancelledError("cancelled") : absl::OkStatus();
}

void WaitForInterrupt() {
  while (!interrupted) sem_wait(&wake);
}

}  // namespace orrery::cli
