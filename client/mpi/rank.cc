#include "client/mpi/rank.h"

#include <array>
#include <filesystem>

#include "core/base/status.h"
#include "core/linalg/parallel.h"
#include "core/linalg/pass_kernels.h"
#include "server/store/errors.h"

namespace orrery::mpi {
namespace {

void ShareOptions(Channel& channel, OpenOptions& options) {
  // This stops compiling if an option is added and not shared.
  auto& [rows, variables, usual_variables, columns, inputs, time_axis, dt,
         interpolate_missing, allow_gaps, keep_empty_rows, resample, time, runs,
         missing_value, series, separate, needed, progress, presume_mask,
         mask] = options;
  [&](auto&... all) { (channel.Share(all), ...); }(
      rows, variables, usual_variables, columns, inputs, time_axis, dt,
      interpolate_missing, allow_gaps, keep_empty_rows, resample, time, runs,
      missing_value, series, separate, needed, presume_mask, *mask);
}

absl::Status CheckSameShape(Channel& channel, const Snapshots& data) {
  std::array<Index, 2> shape = {data.rows(), data.cols()};
  channel.Share(shape);
  if (shape[0] == data.rows() && shape[1] == data.cols())
    return absl::OkStatus();
  return InvalidArgument(
      "it finds {} snapshots of {} values, but rank 0 finds {} of {}: all "
      "ranks must see the same files",
      data.rows(), data.cols(), shape[0], shape[1]);
}

// When each file was last written.
auto WriteTimes(const std::vector<std::string>& paths) {
  std::vector<std::filesystem::file_time_type> times(paths.size());
  std::error_code unknown;
  for (size_t i = 0; i < paths.size(); ++i)
    times[i] = std::filesystem::last_write_time(paths[i], unknown);
  return times;
}

}  // namespace

absl::StatusOr<OpenedData> Rank::Open(std::vector<std::string> paths,
                                      OpenOptions options, int threads) {
  // The root goes first, so that only it reads a whole row for the mask.
  const auto open = [&] {
    return Guarded([&] { return OpenFiles(paths, options); });
  };
  options.presume_mask = true;
  const auto written = WriteTimes(paths);  // Only the root has paths so far.
  absl::StatusOr<OpenedData> opened;
  if (channel_.root()) opened = open();
  RETURN_IF_ERROR(
      channel_.Agree(channel_.root() ? opened.status() : absl::OkStatus()));
  options.mask = channel_.root() ? opened->snapshots.layout().masked
                                 : std::vector<Index>();
  channel_.Share(paths);
  ShareOptions(channel_, options);
  channel_.Share(threads);
  if (!channel_.root()) {
    // The root keeps all its cores, as the others rest while it works alone.
    SetThreadLimit(threads > 0 ? threads : channel_.cores());
    opened = open();
  }
  RETURN_IF_ERROR(channel_.Agree(opened.status()));
  // Each rank watches the files from when it opened them, which was later.
  absl::Status same;
  const auto since = channel_.root() ? WriteTimes(paths) : written;
  for (size_t i = 0; i < since.size() && same.ok(); ++i) {
    if (since[i] == written[i]) continue;
    same =
        Error(absl::StatusCode::kDataLoss,
              "{}: it was changed while the ranks were opening it", paths[i]);
  }
  RETURN_IF_ERROR(channel_.Agree(same));
  RETURN_IF_ERROR(channel_.Agree(CheckSameShape(channel_, opened->snapshots)));
  parts_.emplace_back(channel_, opened->snapshots);
  return opened;
}

absl::StatusOr<std::vector<std::string>> Rank::Run(Errand errand,
                                                   std::string job,
                                                   const Progress& progress) {
  channel_.Share(job);
  absl::StatusOr<std::string> share = Guarded([&] {
    return errand(std::move(job), channel_.rank(), channel_.size(), progress);
  });
  RETURN_IF_ERROR(channel_.Agree(share.status()));
  return channel_.Gather(*std::move(share));
}

Account Rank::account() const {
  Account account = {0, channel_.sent(), channel_.received(), memory_.bytes()};
  for (const Part& part : parts_) account.read_bytes += part.bytes_read();
  return account;
}

// The root learns of every error, and reports it.
void Rank::Obey() {
  for (;;) {
    const auto order = channel_.ReceiveValue<Order>(0);
    switch (order.kind) {
      case Order::kStop:
        return;
      case Order::kOpen:
        Open({}, {}, 0).IgnoreError();
        break;
      case Order::kPass:
        part(order.recording)
            .Run(*kPasses[order.pass], {Range{}, {}, {}, {}}, {}, {{}, ""})
            .IgnoreError();
        break;
      case Order::kErrand:
        Run(*kErrands[order.pass], {}, {}).IgnoreError();
        break;
      case Order::kRead: {
        const absl::StatusOr<Matrix> block = Guarded(
            [&] { return part(order.recording).Read(order.rows, order.cols); });
        channel_.SendStatus(block.status(), 0);
        if (block.ok()) channel_.Send<double>(*block, 0);
        break;
      }
      case Order::kAccount:
        channel_.SendValue(account(), 0);
        break;
    }
  }
}

}  // namespace orrery::mpi
