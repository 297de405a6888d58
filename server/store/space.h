// Room on a store's disk.

#ifndef ORRERY_SERVER_STORE_SPACE_H_
#define ORRERY_SERVER_STORE_SPACE_H_

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "absl/status/status.h"

namespace orrery {

// Fails unless `bytes` fit, with some to spare. `what` is "the data" or the
// like, for the message.
absl::Status CheckRoom(const std::filesystem::path& folder,
                       std::string_view what, int64_t bytes);

// Even reading or deleting makes SQLite write a little. A store therefore
// keeps a file that only takes up room, and gives it up when the disk is full.
void KeepReserve(const std::filesystem::path& directory);
void SpendReserve(const std::filesystem::path& directory);

// Whether that could be how a full disk or quota showed itself. SQLite reports
// some as mere I/O errors.
inline bool MayBeFullDisk(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsInternal(status);
}

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_SPACE_H_
