// Room for decoded values. It is in memory while they are few in the whole
// process, and otherwise in an unlinked file under TMPDIR that all share.

#ifndef ORRERY_CORE_FORMATS_COMMON_SCRATCH_H_
#define ORRERY_CORE_FORMATS_COMMON_SCRATCH_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/formats/bytes.h"

namespace orrery {

// `size` writable bytes.
absl::StatusOr<std::shared_ptr<char>> MakeScratch(Index size);

// The same, always in the file, where they take room only once reserved. Write
// to none before that, as a full disk would then be a signal.
absl::StatusOr<std::shared_ptr<char>> MakeSparseScratch(Index size);
absl::Status ReserveScratch(const std::shared_ptr<char>& sparse, Range bytes);

// A file without a name in `folder`, or null with the reason in errno.
FileHandle MakeUnlinkedFile(const std::string& folder);
// The same under TMPDIR.
absl::StatusOr<FileHandle> MakeTemporaryFile();

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_COMMON_SCRATCH_H_
