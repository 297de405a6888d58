#ifndef ORRERY_CORE_BASE_PROGRESS_H_
#define ORRERY_CORE_BASE_PROGRESS_H_

#include <functional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

namespace orrery {

// How long work tells its caller where it is, and learns that it should stop.
class Progress {
 public:
  // Gets the stage's name and the share of that stage that is done, and
  // returns false to cancel. Called often, and from several threads at once.
  using Callback = std::function<bool(std::string_view stage, double fraction)>;

  // Reports to nobody and never cancels.
  Progress() = default;
  explicit Progress(Callback callback) : callback_(std::move(callback)) {}

  // Returns CANCELLED if the work should stop.
  absl::Status Report(std::string_view stage, double fraction) const {
    return !callback_ || callback_(stage, fraction)
               ? absl::OkStatus()
               : absl::CancelledError("cancelled");
  }

  // For step i of `count` equal steps that make up a stage. It refers to this.
  Progress Part(size_t i, size_t count) const {
    return Progress([=, this](std::string_view stage, double fraction) {
      return Report(stage, (static_cast<double>(i) + fraction) /
                               static_cast<double>(count))
          .ok();
    });
  }

 private:
  Callback callback_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_PROGRESS_H_
