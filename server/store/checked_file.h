// The checksums of a data set's values, one for each MiB. A block is verified
// when it is first read, so that using a few rows of a large file stays quick.

#ifndef ORRERY_SERVER_STORE_CHECKED_FILE_H_
#define ORRERY_SERVER_STORE_CHECKED_FILE_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/source.h"
#include "core/formats/bytes.h"

namespace orrery {

// Packed as little-endian int64.
std::string BlockChecksums(std::string_view values);

// Safe to use from many threads.
class CheckedFile {
 public:
  // `damaged` is the error for a block that differs.
  CheckedFile(Bytes values, std::string checksums, absl::Status damaged);

  absl::Status Verify(Range bytes);
  bool all_verified() const { return unverified_ == 0; }

 private:
  const Bytes values_;
  const std::string checksums_;
  const absl::Status damaged_;
  std::vector<std::atomic<bool>> verified_;
  std::atomic<Index> unverified_;
};

// `source` holds the float64 rows of `file` from `first_row` on. The result
// reads them only once they are verified.
std::shared_ptr<const Source> Verifying(std::shared_ptr<const Source> source,
                                        std::shared_ptr<CheckedFile> file,
                                        Index first_row);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_CHECKED_FILE_H_
