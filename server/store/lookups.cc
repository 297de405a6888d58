#include "server/store/lookups.h"

#include "core/base/status.h"
#include "server/store/database.h"

namespace orrery {
namespace {

constexpr size_t kMaxLookups = 4096;

}  // namespace

absl::StatusOr<int64_t> Lookups::Get(
    const std::string& name,
    const std::function<absl::StatusOr<int64_t>()>& query) {
  ASSIGN_OR_RETURN(const int64_t generation, database_.Generation());
  std::unique_lock lock(mutex_);
  if (generation != generation_ || known_.size() >= kMaxLookups) known_.clear();
  generation_ = generation;
  if (const auto found = known_.find(name); found != known_.end()) {
    return found->second;
  }
  lock.unlock();
  // This sees `generation` or a later one, which the next call would notice.
  ASSIGN_OR_RETURN(const int64_t value, query());
  lock.lock();
  if (generation == generation_) known_[name] = value;
  return value;
}

}  // namespace orrery
