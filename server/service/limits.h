#ifndef ORRERY_SERVER_SERVICE_LIMITS_H_
#define ORRERY_SERVER_SERVICE_LIMITS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"

namespace orrery {

// The bytes of memory that this process may use: the machine's, or less under
// a container's limit or `ulimit -d` or `-v`.
int64_t UsableMemory();
// What `ulimit -d` and `-v` allow, which count pages that are never touched.
int64_t MappableMemory();

int64_t DefaultRunBytes();

// What one service takes on. LimitSettings says what each member means, and
// docs/limits.md lists them.
struct Limits {
  int64_t upload_bytes = int64_t{1} << 40;
  int64_t trajectories = 100'000;
  int64_t temporary_datasets = 1024;
  int64_t temporary_seconds = 3600;

  int64_t import_bytes = UsableMemory() / 4;
  int64_t import_arrays = 100'000;
  int64_t forecast_bytes = int64_t{1} << 40;
  int64_t members = 1'000'000;
  int64_t ensemble_bytes = UsableMemory() / 16;
  int64_t evaluated_models = 64;
  int64_t run_bytes = DefaultRunBytes();

  int64_t running_jobs = 2;
  int64_t queued_jobs = 256;
  int64_t fit_bytes = UsableMemory() / 4 * 3;
  int64_t cache_bytes = UsableMemory() / 8;
};

// A limit that an operator can set.
struct LimitSetting {
  // Such as "max-upload-bytes", for --max-upload-bytes and
  // ORRERY_MAX_UPLOAD_BYTES.
  std::string_view name;
  std::string_view help;
  int64_t Limits::*member;
};

// One for each member of Limits.
std::span<const LimitSetting> LimitSettings();

// Names the first setting that is out of range.
absl::Status CheckLimits(const Limits& limits);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_LIMITS_H_
