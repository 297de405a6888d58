#ifndef ORRERY_SERVER_STORE_LOOKUPS_H_
#define ORRERY_SERVER_STORE_LOOKUPS_H_

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>

#include "absl/status/statusor.h"

namespace orrery {

class Database;

// Remembers what names mean until any process changes the database. A query
// takes as long as all the rest of a small call. Thread-safe.
class Lookups {
 public:
  explicit Lookups(Database& database) : database_(database) {}

  // What `query` gives for the name now.
  absl::StatusOr<int64_t> Get(
      const std::string& name,
      const std::function<absl::StatusOr<int64_t>()>& query);

 private:
  Database& database_;
  // Guards the two below.
  std::mutex mutex_;
  int64_t generation_ = 0;
  std::unordered_map<std::string, int64_t> known_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_LOOKUPS_H_
