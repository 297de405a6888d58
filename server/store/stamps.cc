#include "server/store/stamps.h"

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "xxhash.h"

namespace orrery {

int64_t Checksum(std::string_view bytes, int64_t seed) {
  return static_cast<int64_t>(
      XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed));
}

std::string Now() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(),
                          absl::UTCTimeZone());
}

}  // namespace orrery
