#include "client/mpi/root.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "client/cli/text.h"
#include "core/base/status.h"
#include "core/linalg/parallel.h"
#include "core/linalg/pass_kernels.h"
#include "server/store/errors.h"

namespace orrery::mpi {

void InStep(const Channel& channel, const std::function<void()>& steps) {
  // A rank that stopped alone would leave the others waiting.
  const absl::Status status = Guarded([&] {
    return RunStoppable({}, [&] {
      steps();
      return absl::OkStatus();
    });
  });
  if (status.ok()) return;
  fmt::print(stderr, "orrery: rank {}: {}\n", channel.rank(),
             std::string(status.message()));
  Channel::Abort();
}

// One recording, as the root's fit sees it.
class Root::Recording : public Team {
 public:
  Recording(Root& root, Index index)
      : root_(root), index_(index), part_(root.rank_.part(index)) {}

  Index size() const override { return root_.channel_.size(); }
  bool splits_values() const override { return part_.split().by_values(); }

  absl::StatusOr<PassOutput> Run(const Pass& pass, const PassInput& input,
                                 const Vector& factors,
                                 PassStage stage) override {
    const absl::MutexLock lock(&root_.mutex_);
    absl::StatusOr<PassOutput> out;
    InStep(root_.channel_, [&] {
      root_.OrderAll({Order::kPass, index_,
                      std::ranges::find(kPasses, &pass) - kPasses.begin()});
      out = part_.Run(pass, input, factors, stage);
    });
    return out;
  }

  absl::StatusOr<std::vector<std::string>> Run(
      Errand errand, std::string job, const Progress& progress) override {
    const auto* listed = std::ranges::find_if(
        kErrands, [&](const Errand* known) { return *known == errand; });
    const absl::MutexLock lock(&root_.mutex_);
    absl::StatusOr<std::vector<std::string>> shares;
    InStep(root_.channel_, [&] {
      root_.OrderAll({Order::kErrand, index_, listed - kErrands.begin()});
      shares = root_.rank_.Run(errand, std::move(job), progress);
    });
    return shares;
  }

  // The rows `extent` of the recording. What is read from them outside a pass,
  // such as a sample, is fetched from the ranks that have it.
  std::shared_ptr<const Source> SourceOf(Range extent, Index cols) {
    return std::make_shared<Rows>(*this, extent, cols);
  }

 private:
  class Rows : public Source {
   public:
    Rows(Recording& recording, Range extent, Index cols)
        : recording_(recording), extent_(extent), cols_(cols) {}

    Index rows() const override { return extent_.size(); }
    Index cols() const override { return cols_; }
    Placement placement() const override {
      return {&recording_, extent_.begin};
    }
    absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
      return recording_.Fetch(
          {extent_.begin + rows.begin, extent_.begin + rows.end}, cols, out);
    }

   private:
    Recording& recording_;
    Range extent_;
    Index cols_;
  };

  absl::Status Fetch(Range rows, Range cols, MatrixRef out) {
    const Split& split = part_.split();
    for (Index row = rows.begin; row < rows.end;) {
      const Range block = {
          row, std::min(rows.end,
                        (row / split.block_rows() + 1) * split.block_rows())};
      for (int rank = 0; rank < root_.channel_.size(); ++rank) {
        const Range values = {std::max(cols.begin, split.ValuesOf(rank).begin),
                              std::min(cols.end, split.ValuesOf(rank).end)};
        if (values.size() <= 0) continue;
        if (!split.by_values() && split.OwnerOf(row) != rank) continue;
        RETURN_IF_ERROR(
            FetchFrom(rank, block, values,
                      out.block(row - rows.begin, values.begin - cols.begin,
                                block.size(), values.size())));
      }
      row = block.end;
    }
    return absl::OkStatus();
  }

  absl::Status FetchFrom(int rank, Range rows, Range cols, MatrixRef out) {
    const absl::MutexLock lock(&root_.mutex_);
    if (rank == 0) {
      ASSIGN_OR_RETURN(out, part_.Read(rows, cols));
      return absl::OkStatus();
    }
    Channel& channel = root_.channel_;
    channel.SendValue(Order{Order::kRead, index_, 0, rows, cols}, rank);
    RETURN_IF_ERROR(channel.ReceiveStatus(rank));
    channel.Receive<double>(out, rank);
    return absl::OkStatus();
  }

  Root& root_;
  Index index_;
  Part& part_;
};

Root::Root(Channel& channel) : channel_(channel), rank_(channel) {}

Root::~Root() { OrderAll({Order::kStop}); }

void Root::OrderAll(const Order& order) {
  for (int rank = 1; rank < channel_.size(); ++rank) {
    channel_.SendValue(order, rank);
  }
}

absl::StatusOr<OpenedData> Root::Open(const std::vector<std::string>& paths,
                                      const OpenOptions& options,
                                      const cli::GlobalOptions& global) {
  if (!global.server.empty()) {
    return InvalidArgument(
        "orrery-mpi fits on its own ranks and writes to a store, so it takes "
        "no --server or ORRERY_SERVER. Move the model with `orrery export` and "
        "`orrery import`");
  }
  const absl::MutexLock lock(&mutex_);
  absl::StatusOr<OpenedData> opened;
  InStep(channel_, [&] {
    OrderAll({Order::kOpen});
    opened = rank_.Open(paths, options,
                        static_cast<int>(global.threads.value_or(0)));
  });
  RETURN_IF_ERROR(opened.status());
  Recording& recording = *recordings_.emplace_back(
      std::make_unique<Recording>(*this, rank_.recordings() - 1));
  Snapshots& data = opened->snapshots;
  std::vector<Trajectory> trajectories = data.trajectories();
  for (size_t t = 0; t < trajectories.size(); ++t) {
    trajectories[t].source = recording.SourceOf(data.extents()[t], data.cols());
  }
  ASSIGN_OR_RETURN(data,
                   Snapshots::Create(data.layout(), std::move(trajectories)));
  return opened;
}

void Root::Describe(Json& result, std::string& text) {
  const absl::MutexLock lock(&mutex_);
  if (recordings_.empty()) return;
  // Further data, such as features, is opened before the recording itself.
  const Split& split = rank_.part(rank_.recordings() - 1).split();
  Json& about = result["mpi"];
  about["split"] = split.by_values() ? "values" : "rows";
  if (!split.by_values()) about["block_rows"] = split.block_rows();
  cli::TableRows table = {{"rank", "read", "sent", "received", "memory"}};
  OrderAll({Order::kAccount});
  for (int rank = 0; rank < channel_.size(); ++rank) {
    const auto [read, sent, received, memory] =
        rank == 0 ? rank_.account() : channel_.ReceiveValue<Account>(rank);
    about["ranks"].push_back({{"read_bytes", read},
                              {"sent_bytes", sent},
                              {"received_bytes", received},
                              {"memory_bytes", memory}});
    table.push_back({std::to_string(rank), cli::FormatBytes(read),
                     cli::FormatBytes(sent), cli::FormatBytes(received),
                     cli::FormatBytes(memory)});
  }
  text += fmt::format(
      "\nThe {} were split over {}:\n{}",
      split.by_values() ? "values of each snapshot" : "snapshots",
      cli::Counted(channel_.size(), "rank"), cli::FormatTable(table, "  "));
}

}  // namespace orrery::mpi
