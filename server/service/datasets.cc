#include "server/service/datasets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <utility>

#include "core/base/check_range.h"
#include "core/base/status.h"
#include "core/formats/common/npy.h"
#include "core/formats/common/timeline.h"
#include "core/formats/conform.h"
#include "core/linalg/parallel.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"
#include "server/service/states.h"
#include "server/store/names.h"
#include "server/store/stamps.h"

namespace orrery {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Index kValueBytes = sizeof(double);
// A data set keeps its mesh in SQLite, which holds no larger value.
constexpr Index kMostMeshBytes = 900 << 20;

absl::Status CheckTrajectoryCount(Index count, const Limits& limits) {
  if (count <= limits.trajectories) return absl::OkStatus();
  return InvalidArgument(
      "there are {} trajectories, but the limit is {} (--max-trajectories)",
      count, limits.trajectories);
}

// The data set that a header announces, if it is within the limits.
absl::StatusOr<v1::Dataset> Announce(const v1::UploadHeader& header,
                                     const Limits& limits) {
  if (!header.name().empty()) {
    RETURN_IF_ERROR(CheckName("data set name", header.name()));
  }
  ASSIGN_OR_RETURN(const StateLayout layout, FromProto(header.layout()));
  RETURN_IF_ERROR(CheckTrajectoryCount(header.trajectories_size(), limits));
  if (header.trajectories().empty()) {
    return InvalidArgument("the upload declares no trajectory");
  }
  const Index most = limits.upload_bytes / kValueBytes / layout.size();
  Index snapshots = 0;
  for (const v1::Trajectory& trajectory : header.trajectories()) {
    if (trajectory.snapshots() < 1) {
      return InvalidArgument("a trajectory has {} snapshots, but needs one",
                             trajectory.snapshots());
    }
    if (trajectory.snapshots() > most - snapshots) {
      return InvalidArgument(
          "the upload is larger than the limit of {} bytes, which is {} "
          "snapshots of this size (--max-upload-bytes)",
          limits.upload_bytes, most);
    }
    if (trajectory.first_row() < 0 || trajectory.row_step() < 0 ||
        trajectory.row_step() >
            (INT64_MAX - trajectory.first_row()) / trajectory.snapshots()) {
      return InvalidArgument("first_row {} and row_step {} give no row numbers",
                             trajectory.first_row(), trajectory.row_step());
    }
    RETURN_IF_ERROR(FromProto(trajectory.clock()).status());
    snapshots += trajectory.snapshots();
  }
  v1::Dataset dataset;
  dataset.set_name(header.name());
  dataset.set_snapshots(snapshots);
  dataset.set_state_size(layout.size());
  *dataset.mutable_layout() = header.layout();
  *dataset.mutable_trajectories() = header.trajectories();
  dataset.set_created(Now());
  return dataset;
}

// Reads the next `size` bytes. `unread` holds what has come after them.
absl::StatusOr<std::string> ReceivePart(
    const Feed<v1::UploadDatasetRequest>& feed, const char* what, Index size,
    std::string& unread) {
  for (v1::UploadDatasetRequest message; std::ssize(unread) < size;
       unread += message.values()) {
    if (!feed(message) || message.has_header())
      return InvalidArgument("the upload ended within its {}", what);
  }
  std::string part = std::exchange(unread, unread.substr(size));
  part.resize(size);
  return part;
}

// Those of one trajectory.
absl::StatusOr<std::vector<double>> ReceiveTimes(
    const Feed<v1::UploadDatasetRequest>& feed, const v1::Trajectory& whole,
    const v1::RowTimes& about, std::string& unread) {
  const Index most = UsableMemory() / 128;  // They are held a few times over.
  if (about.count() > most || about.count() < whole.snapshots() ||
      about.count() - whole.snapshots() < whole.first_row() ||
      whole.row_step() > 1) {
    return InvalidArgument(
        "there are {} times, but there must be one for each row up to "
        "first_row + "
        "snapshots, with no row_step, and at most {}",
        about.count(), most);
  }
  ASSIGN_OR_RETURN(
      const std::string bytes,
      ReceivePart(feed, "times", about.count() * kValueBytes, unread));
  std::vector<double> times(about.count());
  std::memcpy(times.data(), bytes.data(), bytes.size());
  return times;
}

// What an upload's times are counted in.
absl::StatusOr<RowClock> BaseOf(const v1::RowTimes& about,
                                const std::string& unit) {
  v1::Clock base;
  base.set_unit(unit);
  base.set_calendar(about.calendar());
  base.set_epoch(about.epoch());
  return FromProto(base);
}

// Gives `dataset` the dt and the trajectories that the upload's times imply.
absl::Status SettleTimes(const Feed<v1::UploadDatasetRequest>& feed,
                         const v1::UploadHeader& header, std::string& unread,
                         v1::Dataset& dataset) {
  if (header.times_size() != header.trajectories_size())
    return InvalidArgument("give times for each trajectory, or for none");
  ASSIGN_OR_RETURN(StateLayout settled, FromProto(header.layout()));
  const bool overruled = settled.dt.has_value();
  StateLayout own;
  own.time_unit = settled.time_unit;
  dataset.clear_trajectories();
  for (int t = 0; t < header.times_size(); ++t) {
    const v1::Trajectory& whole = header.trajectories(t);
    const v1::RowTimes& about = header.times(t);
    if (about.count() == 0) {
      *dataset.add_trajectories() = whole;
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<double> times,
                     ReceiveTimes(feed, whole, about, unread));
    ASSIGN_OR_RETURN(const RowClock base, BaseOf(about, own.time_unit));
    const Timeline timeline = FindTimeline(
        times,
        about.epsilon() > 0x1p-52 ? std::min(about.epsilon(), 1.0) : 0x1p-52);
    own.dt = about.count_rows() ? std::nullopt : timeline.dt;
    if (!settled.dt) settled.dt = own.dt;
    const bool agrees = !own.dt || SameStep(own, settled);
    const std::string of =
        whole.source().empty() ? "" : " of " + whole.source();
    if (const auto& fault = timeline.fault;
        fault && !overruled && !about.any_order()) {
      return InvalidArgument(
          "the time of row {}{} {}, or pass dt to take the rows as evenly "
          "spaced",
          fault->row, of,
          fault->kind == TimeFault::kUneven
              ? fmt::format("breaks the usual step of {:g}. Resample the data",
                            fault->usual_step)
              : "is missing, or not after the one before. Sort the rows");
    }
    for (const Range rows : timeline.stretches) {
      const Index begin = std::max(rows.begin, whole.first_row());
      const Index end =
          std::min(rows.end, whole.first_row() + whole.snapshots());
      if (begin >= end) continue;
      v1::Trajectory& part = *dataset.add_trajectories() = whole;
      part.set_first_row(begin);
      part.set_snapshots(end - begin);
      if (timeline.fault || about.count_rows() || !agrees) continue;
      *part.mutable_clock() = ToProto(
          base.SetTo(std::span(times).subspan(rows.begin, rows.size()), own.dt)
              .From(begin - rows.begin));
    }
    if (timeline.stretches.size() > 1 && !about.any_order()) {
      dataset.add_warnings(fmt::format(
          "the times{} have gaps, the first before row {}, so the data counts "
          "as {} trajectories",
          of, timeline.stretches[1].begin, timeline.stretches.size()));
    }
    if (agrees) continue;
    if (!overruled) {
      return InvalidArgument(
          "trajectory {} has dt = {:g}, but one before it has dt = {:g}. "
          "Resample them alike",
          t, own.step(), settled.step());
    }
    dataset.add_warnings(
        fmt::format("dt = {:g} is used, though the data's own step is {:g}{}{}",
                    settled.step(), own.step(),
                    own.time_unit.empty() ? "" : " ", own.time_unit));
    dataset.mutable_layout()->clear_time_unit();
  }
  settled.dt ? dataset.mutable_layout()->set_dt(*settled.dt)
             : dataset.mutable_layout()->clear_time_unit();
  return CheckLayout(settled);
}

// `first` are the values that have come already.
absl::Status Receive(const Feed<v1::UploadDatasetRequest>& feed, Index declared,
                     std::string first, DatasetStore::Draft& draft) {
  Index received = 0;
  v1::UploadDatasetRequest message;
  message.set_values(std::move(first));
  do {
    if (message.has_header()) {
      return InvalidArgument("only an upload's first message is a header");
    }
    received += std::ssize(message.values());
    if (received > declared) {
      return InvalidArgument("the upload has more than its declared {} bytes",
                             declared);
    }
    RETURN_IF_ERROR(draft.Append(message.values()));
  } while (feed(message));
  if (received == declared) return absl::OkStatus();
  return InvalidArgument("the upload ended after {} of its declared {} bytes",
                         received, declared);
}

}  // namespace

absl::StatusOr<v1::Dataset> Datasets::Upload(
    const Feed<v1::UploadDatasetRequest>& feed) {
  v1::UploadDatasetRequest first;
  if (!feed(first) || !first.has_header()) {
    return InvalidArgument("an upload's first message must be its header");
  }
  ASSIGN_OR_RETURN(v1::Dataset dataset, Announce(first.header(), limits_));
  std::string unread;
  RETURN_IF_ERROR(CheckRange<Index>(
      "the size of the mesh, in bytes,", first.header().mesh_bytes(), 0,
      std::min({kMostMeshBytes, limits_.upload_bytes, UsableMemory() / 8})));
  ASSIGN_OR_RETURN(
      std::string mesh,
      ReceivePart(feed, "mesh", first.header().mesh_bytes(), unread));
  if (!first.header().times().empty()) {
    RETURN_IF_ERROR(SettleTimes(feed, first.header(), unread, dataset));
    RETURN_IF_ERROR(CheckTrajectoryCount(dataset.trajectories_size(), limits_));
  }
  v1::Dataset stored = dataset;
  stored.clear_warnings();
  dataset.mutable_layout()->clear_mesh();
  if (!mesh.empty()) stored.mutable_layout()->set_mesh(std::move(mesh));
  DropExpired();
  ASSIGN_OR_RETURN(const auto draft, store_.Begin(stored));
  RETURN_IF_ERROR(
      Receive(feed, dataset.snapshots() * dataset.state_size() * kValueBytes,
              std::move(unread), *draft));
  ASSIGN_OR_RETURN(Snapshots snapshots, draft->Read());
  if (dataset.name().empty()) {
    // Its file goes with the draft, and its space with the last reader.
    ASSIGN_OR_RETURN(*dataset.mutable_name(),
                     AddTemporary(std::move(snapshots)));
    return dataset;
  }
  RETURN_IF_ERROR(snapshots.CheckFinite({0, snapshots.rows()}));
  RETURN_IF_ERROR(draft->Publish());
  return dataset;
}

absl::StatusOr<std::string> Datasets::AddTemporary(Snapshots snapshots) {
  RETURN_IF_ERROR(CheckLayout(snapshots.layout()));
  // Random, so that a name from before a restart finds nobody else's data.
  std::random_device random;
  std::string name = fmt::format("~{:08x}{:08x}", random(), random());
  const absl::MutexLock lock(&mutex_);
  if (std::ssize(temporaries_) >= limits_.temporary_datasets) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "{} temporary data sets are waiting to be used, which is the "
                 "limit (--max-temporary-datasets). Use or delete some",
                 temporaries_.size());
  }
  temporaries_.emplace(
      name, Temporary{std::move(snapshots),
                      Clock::now() +
                          std::chrono::seconds(limits_.temporary_seconds)});
  return name;
}

absl::StatusOr<Snapshots> Datasets::Take(const std::vector<std::string>& names,
                                         const v1::Selection& selection) {
  DropExpired();
  absl::Status status = CheckTrajectoryCount(std::ssize(names), limits_);
  std::vector<Snapshots> parts;
  Index trajectories = 0;
  for (const std::string& name : names) {
    if (!status.ok() && !IsTemporary(name)) continue;
    absl::StatusOr<Snapshots> part =
        IsTemporary(name) ? TakeTemporary(name) : store_.Open(name);
    if (part.ok() && !IsTemporary(name)) part = Select(*part, selection);
    status.Update(part.status());
    if (!status.ok()) continue;
    trajectories += std::ssize(part->trajectories());
    status = CheckTrajectoryCount(trajectories, limits_);
    parts.push_back(*std::move(part));
  }
  RETURN_IF_ERROR(status);
  if (parts.empty()) return InvalidArgument("the request names no data set");
  return Join(parts);
}

absl::Status Datasets::Download(const v1::DownloadDatasetRequest& request,
                                const Sink<v1::DownloadDatasetResponse>& sink) {
  ASSIGN_OR_RETURN(const Snapshots data,
                   Take({request.name()}, request.selection()));
  v1::DownloadDatasetResponse message;
  *message.mutable_dataset() = DescribeDataset(data);
  message.mutable_dataset()->set_name(request.name());
  RETURN_IF_ERROR(sink(message));
  message.set_data(FormatNpyHeader(std::array{data.rows(), data.cols()}));
  RETURN_IF_ERROR(sink(message));
  // Whole rows, or pieces of one that is larger than a part.
  const Blocks rows(data.rows(), kPartBytes / kValueBytes / data.cols());
  const Blocks cols(data.cols(), kPartBytes / kValueBytes);
  Matrix buffer;
  for (Index i = 0; i < rows.count() * cols.count(); ++i) {
    ASSIGN_OR_RETURN(
        const MatrixView block,
        data.Read(rows[i / cols.count()], cols[i % cols.count()], buffer));
    message.set_data(std::move(*ToTensor(block).mutable_data()));
    RETURN_IF_ERROR(data.CheckUnchanged(rows[i / cols.count()]));
    RETURN_IF_ERROR(sink(std::exchange(message, {})));
  }
  return absl::OkStatus();
}

absl::Status Datasets::Delete(const std::string& name) {
  return IsTemporary(name) ? TakeTemporary(name).status() : store_.Delete(name);
}

absl::StatusOr<Snapshots> Datasets::TakeTemporary(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  auto entry = temporaries_.extract(name);
  if (entry.empty()) {
    return Error(absl::StatusCode::kNotFound,
                 "the temporary data set '{:.100}' was used up or has expired. "
                 "Upload it again",
                 name);
  }
  return std::move(entry.mapped().snapshots);
}

void Datasets::DropExpired() {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(temporaries_, [now = Clock::now()](const auto& entry) {
    return entry.second.expiry <= now;
  });
}

}  // namespace orrery
