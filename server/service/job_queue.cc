#include "server/service/job_queue.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/status.h"
#include "core/linalg/background.h"
#include "server/service/throttled_progress.h"
#include "server/store/errors.h"

namespace orrery {
namespace {

// How often watchers hear of a job. They hear at once of its end in this
// process.
constexpr auto kReportInterval = std::chrono::milliseconds(100);

absl::Status Stopped() { return absl::UnavailableError("the server stopped"); }

}  // namespace

absl::StatusOr<v1::Job> JobQueue::Submit(const std::string& description,
                                         const RequestKey& key, double bytes,
                                         Work work) {
  if (!(bytes <= static_cast<double>(limits_.fit_bytes))) {
    return Error(
        absl::StatusCode::kResourceExhausted,
        "this would take about {:.3g} GB of memory, but the limit is "
        "{:.3g} GB (ORRERY_MAX_FIT_BYTES). Ask for a smaller model, or "
        "fit fewer rows",
        bytes / 1e9, static_cast<double>(limits_.fit_bytes) / 1e9);
  }
  const std::lock_guard lock(mutex_);
  if (stopping_) return Stopped();
  if (std::ssize(tasks_) >= limits_.queued_jobs) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "{} jobs are waiting, which is the limit (--max-queued-jobs). "
                 "Try again later",
                 tasks_.size());
  }
  if (std::ssize(workers_) < limits_.running_jobs) {
    workers_.emplace_back([this] { RunTasks(); });
  }
  ASSIGN_OR_RETURN(const JobStore::Created created,
                   store_.Create(description, key));
  if (created.is_new) {
    tasks_.push_back({created.job.id(),
                      std::min(static_cast<int64_t>(bytes), limits_.fit_bytes),
                      std::move(work)});
    changed_.notify_all();
  }
  return created.job;
}

absl::Status JobQueue::Watch(int64_t id, const Sink<v1::Job>& sink) {
  std::unique_lock lock(mutex_);
  while (!unrecorded_.contains(id)) {
    const int64_t ended = ended_;
    lock.unlock();
    ASSIGN_OR_RETURN(const v1::Job job, store_.Get(id));
    RETURN_IF_ERROR(sink(job));
    if (HasEnded(job)) return absl::OkStatus();
    lock.lock();
    changed_.wait_for(lock, kReportInterval, [&] { return ended_ != ended; });
  }
  return unrecorded_[id];
}

void JobQueue::Stop() {
  std::vector<std::thread> workers;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    workers.swap(workers_);
  }
  changed_.notify_all();
  for (std::thread& worker : workers) worker.join();
  for (const int64_t id : std::exchange(rejected_, {})) {
    store_.Forget(id).IgnoreError();
  }
}

bool JobQueue::CanStartNext() const {
  return !tasks_.empty() &&
         tasks_.front().bytes <= limits_.fit_bytes - running_bytes_;
}

void JobQueue::RunTasks() {
  if (!embedded_) WorkInBackground();
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || CanStartNext(); });
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    running_bytes_ += task.bytes;
    changed_.notify_all();
    lock.unlock();

    const absl::Status outcome = Guarded([&] { return Run(task); });
    const absl::Status recorded = store_.End(task.id, outcome);

    lock.lock();
    if (!recorded.ok()) unrecorded_[task.id] = recorded;
    if (embedded_ && absl::IsInvalidArgument(outcome)) {
      rejected_.push_back(task.id);
    }
    running_bytes_ -= task.bytes;
    ++ended_;
    changed_.notify_all();
    // Unmapping a large data set takes a while, and nobody should wait for it.
    lock.unlock();
    task.work = nullptr;
    // glibc keeps what a job freed, in whichever thread's arena it lay. Over
    // many jobs, every arena would grow to the size of the largest.
    malloc_trim(0);
    lock.lock();
  }
}

absl::Status JobQueue::Run(const Task& task) {
  if (stopping_) return Stopped();
  RETURN_IF_ERROR(store_.Report(task.id, "starting", 0));
  std::atomic<bool> cancelled = false;
  const Progress progress =
      Throttled([&](std::string_view stage, double fraction) {
        cancelled = absl::IsCancelled(store_.Report(task.id, stage, fraction));
        return !cancelled && !stopping_;
      });
  const absl::Status outcome = task.work(task.id, progress);
  return absl::IsCancelled(outcome) && stopping_ && !cancelled ? Stopped()
                                                               : outcome;
}

}  // namespace orrery
