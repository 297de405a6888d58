#ifndef ORRERY_SERVER_SERVICE_LIMITS_H_
#define ORRERY_SERVER_SERVICE_LIMITS_H_

#include <chrono>
#include <cstdint>

namespace orrery {

// What one service takes on. docs/server.md has the same table.
struct Limits {
  int64_t upload_bytes = int64_t{1} << 40;
  // In one upload or request.
  int64_t trajectories = 100'000;
  int64_t temporary_datasets = 1024;
  std::chrono::seconds temporary_lifetime = std::chrono::hours(1);

  int64_t import_bytes = int64_t{16} << 30;
  int64_t import_arrays = 100'000;
  // Steps times members times the size of a state.
  int64_t forecast_bytes = int64_t{1} << 40;
  int64_t members = 1'000'000;
  // Members times the size of a state, which statistics hold at once.
  int64_t ensemble_bytes = int64_t{2} << 30;
  int64_t evaluated_models = 64;

  int64_t running_jobs = 2;
  int64_t queued_jobs = 256;
  // Of the models that are kept loaded. The last one used always is.
  int64_t cache_bytes = int64_t{2} << 30;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_LIMITS_H_
