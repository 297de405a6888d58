// What a run may take: a share of the memory for runs, and a reply that its
// transport can hold.

#ifndef ORRERY_SERVER_SERVICE_RUN_BUDGET_H_
#define ORRERY_SERVER_SERVICE_RUN_BUDGET_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "orrery/v1/run.pb.h"
#include "proto/wire/tensor.h"
#include "server/service/verbs.h"

namespace orrery {

// What a transport knows of whoever asked for a run.
struct Caller {
  // Fails once the caller has left or its deadline has passed.
  std::function<absl::Status()> check = [] { return absl::OkStatus(); };
  // The most bytes of values in a reply.
  int64_t result_bytes = std::numeric_limits<int64_t>::max();
};

// Admits runs in the order they came, as their estimated memory fits.
class RunBudget {
 public:
  // Holds a run's memory for as long as it lives.
  using Share = std::unique_ptr<RunBudget, std::function<void(RunBudget*)>>;

  explicit RunBudget(int64_t bytes) : total_(bytes), free_(bytes) {}

  // Waits for `bytes`, or until the caller leaves. A run that is larger than
  // the budget takes all of it. One of under a megabyte takes none and never
  // waits: the limit on calls bounds those.
  absl::StatusOr<Share> Admit(double bytes, const Caller& caller);

 private:
  struct Waiter {
    int64_t bytes;
    bool admitted = false;
  };

  void Release(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t total_;
  absl::Mutex mutex_;
  int64_t free_ ABSL_GUARDED_BY(mutex_);
  std::list<Waiter*> waiters_ ABSL_GUARDED_BY(mutex_);
};

// The peak memory of each verb, on the high side. The requests have not been
// checked yet.
double ProjectBytes(const Subject& subject);
double ForecastBytes(const ServedModel& served,
                     const v1::ForecastRequest& request);
double ReconstructBytes(const ServedModel& served,
                        const v1::ReconstructRequest& request);
double PropagateBytes(const ServedModel& served,
                      const std::optional<Snapshots>& data,
                      const v1::PropagateRequest& request, Index series);
// Of `rows` states from that many sensors.
double EstimateBytes(const ServedModel& served,
                     const v1::EstimateRequest& request, Index rows,
                     Index sensors, Index members);
double SensorsBytes(const ServedModel& served);
// Of an export, or of derivatives over that many steps.
double ProgramBytes(const ServedModel& served, double result_bytes = 0,
                    Index steps = 0);
// Models take turns, in an evaluation and in a report.
double EvaluateBytes(const std::vector<Subject>& subjects);
double ReportBytes(const std::vector<Subject>& subjects, Index models);

// Fails if a result with that many bytes of values is more than it can take.
absl::Status CheckReplyBytes(double bytes, const Caller& caller);
// Passes a forecast on to `sink`, but fails at the first block that shows the
// whole to be more than the caller can take.
TensorSink WithinReply(const v1::ForecastRequest& request, const Caller& caller,
                       TensorSink sink);
// The same for an ensemble, whose first block may take long: before it starts.
absl::Status CheckReply(const ServedModel& served,
                        const std::optional<Snapshots>& data,
                        const v1::PropagateRequest& request, Index series,
                        const Caller& caller);
// And for an estimate of that many rows.
absl::Status CheckReply(const ServedModel& served,
                        const v1::EstimateRequest& request, Index rows,
                        const Caller& caller);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_RUN_BUDGET_H_
