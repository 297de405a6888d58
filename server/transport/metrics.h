#ifndef ORRERY_SERVER_TRANSPORT_METRICS_H_
#define ORRERY_SERVER_TRANSPORT_METRICS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace orrery {

// What Prometheus scrapes. docs/server.md lists it. Thread-safe.
class Metrics {
 public:
  // What is read at the time of a scrape.
  struct Present {
    int64_t active_calls = 0;
    int64_t queued_jobs = 0;
    int64_t running_jobs = 0;
  };

  Metrics();
  ~Metrics();

  // The names must come from a fixed set, never from the caller.
  void CountCall(std::string_view transport, std::string_view method,
                 absl::StatusCode code, double seconds);

  // In Prometheus's text format.
  std::string Scrape(const Present& present);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_TRANSPORT_METRICS_H_
