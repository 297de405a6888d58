#include "server/service/container.h"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/linalg/parallel.h"
#include "server/service/limits.h"

namespace orrery {
namespace {

void Tighten(std::optional<int64_t>& limit, int64_t value) {
  limit = std::min(limit.value_or(value), value);
}

// A file that is absent, or says "max" or -1, sets no limit.
void ReadGroup(const std::filesystem::path& group, Allowance& allowance) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota > 0 && period > 0)
    Tighten(allowance.cores, (quota - 1) / period + 1);
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(group / name) >> bytes && bytes > 0)
      Tighten(allowance.memory_bytes, bytes);
  }
}

}  // namespace

Allowance ReadAllowance(const std::filesystem::path& root) {
  Allowance allowance;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    // A container may see its own group at the top, whatever the path says.
    std::filesystem::path group = root / "sys/fs/cgroup" / fields[1];
    ReadGroup(group, allowance);
    for (const auto& part : std::filesystem::path(fields[2]).relative_path()) {
      ReadGroup(group /= part, allowance);
    }
  }
  return allowance;
}

void LimitThreadsTo(const Allowance& allowance) {
  if (allowance.cores && *allowance.cores < std::thread::hardware_concurrency())
    SetThreadLimit(static_cast<int>(*allowance.cores));
}

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void LimitArenas(int64_t most) {
  const int64_t arenas =
      std::max<int64_t>(1, std::min(most, MappableMemory() >> 30));
  // glibc's own limit is eight a core.
  if (arenas < 8 * int64_t{std::thread::hardware_concurrency()}) {
    mallopt(M_ARENA_MAX, static_cast<int>(arenas));
  }
}

}  // namespace orrery
