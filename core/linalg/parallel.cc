#include "core/linalg/parallel.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "core/linalg/background.h"
#include "core/linalg/serial.h"
#include "tbb/global_control.h"
#include "tbb/parallel_for.h"

namespace orrery {
namespace {

constexpr int kBackgroundNiceness = 10;

thread_local int serial_scopes = 0;
// Whether what this thread does now is background work.
thread_local bool in_background = false;

// On Linux each thread has its own niceness.
void LowerThisThread() {
  thread_local const int lowered =
      setpriority(PRIO_PROCESS, gettid(),
                  getpriority(PRIO_PROCESS, getpid()) + kBackgroundNiceness);
  static_cast<void>(lowered);
}

// Makes a pool's thread work in the background for as long as this lives.
class Helping {
 public:
  Helping() { WorkInBackground(); }
  Helping(const Helping&) = delete;
  Helping& operator=(const Helping&) = delete;
  ~Helping() { in_background = before_; }

 private:
  bool before_ = in_background;
};

}  // namespace

SerialScope::SerialScope() { ++serial_scopes; }
SerialScope::~SerialScope() { --serial_scopes; }

void WorkInBackground() {
  LowerThisThread();
  in_background = true;
}

void SetThreadLimit(int threads) {
  static std::unique_ptr<tbb::global_control> limit;
  limit.reset();
  limit = std::make_unique<tbb::global_control>(
      tbb::global_control::max_allowed_parallelism, threads);
}

void ParallelFor(Index count, const std::function<void(Index)>& body) {
  if (count == 1 || serial_scopes > 0) {
    for (Index i = 0; i < count; ++i) body(i);
  } else if (in_background) {
    tbb::parallel_for(Index{0}, count, [&](Index i) {
      const Helping helping;
      body(i);
    });
  } else {
    tbb::parallel_for(Index{0}, count, body);
  }
}

absl::Status TryParallelFor(Index count,
                            const std::function<absl::Status(Index)>& body) {
  std::atomic<Index> first_failed = count;
  std::mutex mutex;
  absl::Status error;
  ParallelFor(count, [&](Index i) {
    if (i > first_failed) return;
    absl::Status status = body(i);
    if (status.ok()) return;
    const std::lock_guard lock(mutex);
    if (i < first_failed) {
      first_failed = i;
      error = std::move(status);
    }
  });
  return error;
}

}  // namespace orrery
