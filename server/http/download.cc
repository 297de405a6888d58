#include "server/http/download.h"

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "server/store/errors.h"

namespace orrery {
namespace {

// Hands pieces from a thread that pushes them to one that pulls.
class Pipe {
 public:
  explicit Pipe(std::function<absl::Status(const Sink<std::string>&)> produce)
      : producer_([this, produce = std::move(produce)] {
          absl::Status outcome = Guarded([&] {
            return produce([this](std::string piece) { return Push(piece); });
          });
          const std::lock_guard lock(mutex_);
          outcome_ = std::move(outcome);
          changed_.notify_all();
        }) {}

  ~Pipe() {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    changed_.notify_all();
  }

  // Empty at the end.
  absl::StatusOr<std::string> Pull() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !piece_.empty() || outcome_; });
    if (piece_.empty()) RETURN_IF_ERROR(*outcome_);
    changed_.notify_all();
    return std::exchange(piece_, {});
  }

 private:
  absl::Status Push(std::string& piece) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return piece_.empty() || abandoned_; });
    if (abandoned_) return absl::CancelledError("the client left");
    piece_.swap(piece);
    changed_.notify_all();
    return absl::OkStatus();
  }

  // Guards the three after `changed_`.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string piece_;
  std::optional<absl::Status> outcome_;
  bool abandoned_ = false;
  std::jthread producer_;  // Last, as it uses the rest until it is joined.
};

}  // namespace

absl::StatusOr<HttpResponse> StartDownload(
    std::function<absl::Status(const Sink<std::string>&)> produce) {
  const auto pipe = std::make_shared<Pipe>(std::move(produce));
  ASSIGN_OR_RETURN(std::string first, pipe->Pull());
  return HttpResponse{"application/octet-stream", std::move(first),
                      [pipe] { return pipe->Pull(); }};
}

}  // namespace orrery
