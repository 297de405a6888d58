#include "server/service/run_budget.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "server/service/states.h"

namespace orrery {
namespace {

constexpr double kUncountedBytes = 1 << 20;
constexpr absl::Duration kCallerInterval = absl::Milliseconds(50);

// A block is held as the model's values, as states, as a message and in the
// transport's buffers, and may have a spread beside it.
constexpr double kBlockCopies = 8;
// The bytes that a projection works on, and that an ensemble keeps, at once.
constexpr double kBytesAtOnce = 8 << 24;
// A model's own state is taken to have this many bytes.
constexpr double kLatentBytes = 8 * 128;
// The members that run together, unless statistics need them all.
constexpr double kMembersAtOnce = 384;
// A long run and its truth, compressed, with their spectra.
constexpr double kLongRunRowBytes = 4096;
constexpr double kLongRunRows = 200'000;
// The views of one model, as numbers and as text.
constexpr double kViewBytes = 64 << 20;

double StateBytes(const StateLayout& layout) {
  return static_cast<double>(layout.points()) * (layout.complex ? 16 : 8);
}

// For a result of `rows` states that is sent block by block.
double StreamBytes(const StateLayout& layout, double rows) {
  return std::min(rows, static_cast<double>(BlockRows(layout))) *
         (kBlockCopies * StateBytes(layout) + kLatentBytes);
}

template <typename Request>
double ResultRows(const Request& request) {
  const int64_t rows = request.steps() / std::max<int64_t>(1, request.every());
  return static_cast<double>(std::max<int64_t>(0, rows));
}

double CountMembers(const ServedModel& served,
                    const std::optional<Snapshots>& data,
                    const v1::PropagateRequest& request, Index series) {
  Index members = MembersOf(served, request, series).value_or(1);
  if (data && FromEachRow(served, *data, request)) {
    members = data->rows() -
              std::ssize(data->extents()) * (served.signature().window - 1);
  }
  return static_cast<double>(std::max<Index>(1, members));
}

// The mean, the spread and the quantiles.
double CountStatistics(const v1::PropagateRequest& request) {
  return 2 + (request.quantiles().empty() ? 3 : request.quantiles_size());
}

}  // namespace

absl::Status CheckReplyBytes(double bytes, const Caller& caller) {
  if (caller.result_bytes == Caller().result_bytes ||
      bytes <= static_cast<double>(caller.result_bytes)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the result would have at least {:.0f} bytes of values, but the limit in "
      "a REST reply is {} (--max-result-bytes). Ask for less, or use gRPC",
      bytes, caller.result_bytes);
}

absl::StatusOr<RunBudget::Share> RunBudget::Admit(double bytes,
                                                  const Caller& caller) {
  if (bytes < kUncountedBytes) return Share();
  Waiter waiter = {bytes < static_cast<double>(total_)
                       ? static_cast<int64_t>(bytes)
                       : total_};
  absl::Cleanup leave = [&] {
    const absl::MutexLock lock(&mutex_);
    waiters_.remove(&waiter);
    Release(waiter.admitted ? waiter.bytes : 0);
  };
  {
    const absl::MutexLock lock(&mutex_);
    waiters_.push_back(&waiter);
    Release(0);
  }
  const auto wait = [&] {
    const absl::MutexLock lock(&mutex_);
    return mutex_.AwaitWithTimeout(absl::Condition(&waiter.admitted),
                                   kCallerInterval);
  };
  while (!wait()) RETURN_IF_ERROR(caller.check());
  std::move(leave).Cancel();
  return Share(this, [held = waiter.bytes](RunBudget* budget) {
    const absl::MutexLock lock(&budget->mutex_);
    budget->Release(held);
  });
}

void RunBudget::Release(int64_t bytes) {
  free_ += bytes;
  while (!waiters_.empty() && waiters_.front()->bytes <= free_) {
    free_ -= waiters_.front()->bytes;
    waiters_.front()->admitted = true;
    waiters_.pop_front();
  }
}

double ProjectBytes(const Subject& subject) {
  const StateLayout& layout = subject.served->layout;
  const auto rows = static_cast<double>(subject.data.rows());
  return StreamBytes(layout, rows) +
         std::min(kBytesAtOnce, rows * (StateBytes(layout) + kLatentBytes));
}

double ForecastBytes(const ServedModel& served,
                     const v1::ForecastRequest& request) {
  return StreamBytes(served.layout, ResultRows(request)) *
         (request.has_level() ? 2 : 1);
}

double ReconstructBytes(const ServedModel& served,
                        const v1::ReconstructRequest& request) {
  const v1::Tensor& cluster = request.cluster();
  return StreamBytes(
      served.layout,
      cluster.shape().empty() ? 0 : static_cast<double>(cluster.shape(0)));
}

double PropagateBytes(const ServedModel& served,
                      const std::optional<Snapshots>& data,
                      const v1::PropagateRequest& request, Index series) {
  const double members = CountMembers(served, data, request, series);
  const double rows = ResultRows(request);
  const bool statistics = request.output() == "statistics";
  const double together =
      statistics ? members : std::min(members, kMembersAtOnce);
  // An autoregression keeps its whole window.
  const Index window = served.signature().window;
  const double latent = std::max(
      kLatentBytes,
      window > 1 ? StateBytes(served.layout) * static_cast<double>(window) : 0);
  const double kept =
      std::min(kBytesAtOnce, together * rows * latent) + members * latent;
  if (!statistics) return kept + StreamBytes(served.layout, members * rows);
  // A row of all members is decoded and sorted, and rows are summed up in
  // blocks.
  const double state = StateBytes(served.layout);
  return kept +
         2 * std::max(members * state,
                      std::min(kBytesAtOnce, rows * members * state)) +
         2 * std::min(kBytesAtOnce, rows * CountStatistics(request) * state);
}

double EstimateBytes(const ServedModel& served,
                     const v1::EstimateRequest& request, Index rows,
                     Index sensors, Index members) {
  const auto size =
      static_cast<double>(served.model.record().climate.mean.size());
  const double ensemble = 8 * static_cast<double>(members) * size;
  // A smoother holds more rows than are sent at once, up to a bound of its own.
  const double held =
      std::min(request.smooth() ? 3 * kBytesAtOnce : kBytesAtOnce / 16,
               4 * ensemble * static_cast<double>(rows));
  return StreamBytes(served.layout, static_cast<double>(rows)) *
             (request.has_level() ? 3 : 1) +
         held +
         kBlockCopies * (ensemble + 8 * static_cast<double>(members * sensors));
}

double SensorsBytes(const ServedModel& served) {
  return 4 *
         static_cast<double>(served.model.record().climate.spread.rows() + 2) *
         StateBytes(served.layout);
}

double ProgramBytes(const ServedModel& served, double result_bytes,
                    Index steps) {
  const Signature& signature = served.signature();
  const auto width = static_cast<double>(signature.width);
  const double coordinates =
      width * static_cast<double>(signature.discrete_states);
  // The bases and the maps between them, as they are gathered and as a program.
  return 3 * coordinates * (StateBytes(served.layout) + 8 * coordinates) +
         4 * result_bytes +
         std::min(4 * kBytesAtOnce, 8 * width * static_cast<double>(steps));
}

double EvaluateBytes(const std::vector<Subject>& subjects) {
  double bytes = 0;
  for (const Subject& subject : subjects) {
    const auto rows = static_cast<double>(subject.data.rows());
    bytes =
        std::max(bytes, ProjectBytes(subject) +
                            std::min(rows, kLongRunRows) * kLongRunRowBytes);
  }
  return bytes;
}

double ReportBytes(const std::vector<Subject>& subjects, Index models) {
  return EvaluateBytes(subjects) +
         kViewBytes * static_cast<double>(std::clamp<Index>(models, 1, 4));
}

TensorSink WithinReply(const v1::ForecastRequest& request, const Caller& caller,
                       TensorSink sink) {
  return
      [rows = ResultRows(request), &caller, sink = std::move(sink),
       row_bytes = std::map<std::string, double>()](
          const std::string& name, v1::Tensor block) mutable -> absl::Status {
        if (!block.data().empty()) {
          row_bytes[name] = static_cast<double>(block.data().size()) /
                            static_cast<double>(block.shape(0));
        }
        double bytes = 0;
        for (const auto& [array, each] : row_bytes) bytes += rows * each;
        RETURN_IF_ERROR(CheckReplyBytes(bytes, caller));
        return sink(name, std::move(block));
      };
}

absl::Status CheckReply(const ServedModel& served,
                        const std::optional<Snapshots>& data,
                        const v1::PropagateRequest& request, Index series,
                        const Caller& caller) {
  const bool statistics = request.output() == "statistics";
  // The size of a family's own output is its own affair.
  if (!statistics && !request.output().empty() &&
      request.output() != "states") {
    return absl::OkStatus();
  }
  const double states = statistics
                            ? CountStatistics(request)
                            : CountMembers(served, data, request, series);
  return CheckReplyBytes(
      ResultRows(request) * (states * StateBytes(served.layout) + 8), caller);
}

absl::Status CheckReply(const ServedModel& served,
                        const v1::EstimateRequest& request, Index rows,
                        const Caller& caller) {
  return CheckReplyBytes(static_cast<double>(rows) * StateBytes(served.layout) *
                             (request.has_level() ? 4 : 1),
                         caller);
}

}  // namespace orrery
