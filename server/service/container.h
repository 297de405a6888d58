#ifndef ORRERY_SERVER_SERVICE_CONTAINER_H_
#define ORRERY_SERVER_SERVICE_CONTAINER_H_

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>

namespace orrery {

// What a container, a systemd unit or a batch job allows this process: the
// tightest limits of its control groups, of version 1 or 2.
struct Allowance {
  // The CPU quota, rounded up.
  std::optional<int64_t> cores;
  std::optional<int64_t> memory_bytes;
};

// `root` holds proc/ and sys/.
Allowance ReadAllowance(const std::filesystem::path& root = "/");

// Lets the process compute with no more threads than its CPU quota, since more
// would only be throttled.
void LimitThreadsTo(const Allowance& allowance);

// Lets malloc reuse the blocks that a stream of results frees, as fresh pages
// take longer than the arithmetic. These are the limits that glibc would adapt
// up to.
void KeepFreedMemory();

// Lets malloc give threads at most that many arenas. Each reserves 64 MiB, so a
// limit on the address space allows one for each GiB.
void LimitArenas(int64_t most = std::numeric_limits<int>::max());

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_CONTAINER_H_
