#include "server/grpc/stall_watch.h"

#include <utility>

#include "absl/cleanup/cleanup.h"

namespace orrery {

StallWatch::StallWatch(std::chrono::seconds patience)
    : patience_(patience),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

bool StallWatch::Within(const std::function<void()>& wait,
                        const std::function<void()>& cancel) {
  std::unique_lock lock(mutex_);
  const auto waiter =
      waiters_.insert(waiters_.end(), {Clock::now() + patience_, &cancel});
  const absl::Cleanup leave = [&] {
    if (!lock) lock.lock();
    waiters_.erase(waiter);
  };
  lock.unlock();
  wait();
  lock.lock();
  return waiter->cancel != nullptr;
}

void StallWatch::Watch(const std::stop_token& stop) {
  std::condition_variable_any stopping;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    // Whoever comes later has a later deadline than this.
    const Clock::time_point now = Clock::now();
    Clock::time_point next = now + patience_;
    for (Waiter& waiter : waiters_) {
      if (waiter.deadline > now) {
        next = waiter.deadline;
        break;
      }
      if (waiter.cancel != nullptr) (*std::exchange(waiter.cancel, nullptr))();
    }
    stopping.wait_until(lock, stop, next, [] { return false; });
  }
}

}  // namespace orrery
