#include "client/mpi/channel.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/base/status.h"
#include "core/linalg/parallel.h"

namespace orrery::mpi {
namespace {

// MPI counts in ints, and a reduction copies its message.
constexpr Index kMessageValues = Index{1} << 22;

template <typename T>
MPI_Datatype TypeOf() {
  if (std::is_same_v<T, double>) return MPI_DOUBLE;
  return std::is_same_v<T, float> ? MPI_FLOAT : MPI_INT64_T;
}

// Calls transfer(first value, type) on parts of a block, which stays in place.
template <typename Block, typename Transfer>
void ForEachMessage(Block& block, const Transfer& transfer) {
  if (block.size() == 0) return;
  const Blocks parts(block.rows(), kMessageValues / block.cols());
  for (Index i = 0; i < parts.count(); ++i) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hvector(
        static_cast<int>(parts[i].size()), static_cast<int>(block.cols()),
        block.outerStride() * Index{sizeof(typename Block::Scalar)},
        TypeOf<typename Block::Scalar>(), &type);
    MPI_Type_commit(&type);
    transfer(block.row(parts[i].begin).data(), type);
    MPI_Type_free(&type);
  }
}

enum Wait { kBrief, kLong };

// Calls start(request), and waits for it. MPI's own waits spin, which would
// take a core from a rank that has work.
template <typename Start>
void Complete(Wait wait, const Start& start) {
  using std::chrono::microseconds;
  const auto began = std::chrono::steady_clock::now();
  MPI_Request request = MPI_REQUEST_NULL;
  start(&request);
  for (int done = 0;;) {
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    if (done != 0) break;
    const auto waited = std::chrono::duration_cast<microseconds>(
        std::chrono::steady_clock::now() - began);
    if (wait == kBrief) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / 16, microseconds(2000)));
    }
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Ranks on one machine that may run on the same cores divide them.
int ShareOfCores() {
  cpu_set_t own;
  sched_getaffinity(0, sizeof(own), &own);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &machine);
  int count = 0;
  MPI_Comm_size(machine, &count);
  std::vector<cpu_set_t> all(count);
  MPI_Allgather(&own, sizeof(own), MPI_BYTE, all.data(), sizeof(own), MPI_BYTE,
                machine);
  MPI_Comm_free(&machine);
  const auto rivals = std::ranges::count_if(
      all, [&](const cpu_set_t& other) { return CPU_EQUAL(&own, &other); });
  return std::max(1, CPU_COUNT(&own) / static_cast<int>(rivals));
}

// MPI's transports, such as UCX, log to standard output as they start and end,
// where that would spoil --json. This sends it to standard error.
template <typename Call>
void WithoutStandardOutput(const Call& call) {
  std::fflush(stdout);
  const int kept = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  call();
  std::fflush(stdout);
  dup2(kept, STDOUT_FILENO);
  close(kept);
}

}  // namespace

Channel::Channel(int& argc, char**& argv) {
  int provided = 0;
  WithoutStandardOutput(
      [&] { MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided); });
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (provided < MPI_THREAD_SERIALIZED) {
    if (root())
      fmt::print(stderr, "orrery: this MPI library allows no threads\n");
    Abort();
  }
  cores_ = ShareOfCores();
}

Channel::~Channel() { WithoutStandardOutput(MPI_Finalize); }

void Channel::Abort() {
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

template <typename T>
void Channel::Send(const Eigen::Ref<const MatrixOf<T>>& block, int to) {
  ForEachMessage(block, [&](const T* first, MPI_Datatype type) {
    Complete(kBrief, [&](MPI_Request* request) {
      MPI_Isend(first, 1, type, to, 0, MPI_COMM_WORLD, request);
    });
  });
  sent_ += block.size() * Index{sizeof(T)};
}

template <typename T>
void Channel::Receive(Eigen::Ref<MatrixOf<T>> block, int from) {
  ForEachMessage(block, [&](T* first, MPI_Datatype type) {
    Complete(kBrief, [&](MPI_Request* request) {
      MPI_Irecv(first, 1, type, from, 0, MPI_COMM_WORLD, request);
    });
  });
  received_ += block.size() * Index{sizeof(T)};
}

template <typename T>
void Channel::AddUp(MatrixOf<T>& matrix) {
  if (size_ == 1) return;
  const Blocks parts(matrix.size(), kMessageValues);
  for (Index i = 0; i < parts.count(); ++i) {
    T* first = matrix.data() + parts[i].begin;
    Complete(kBrief, [&](MPI_Request* request) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is one.
      MPI_Ireduce(root() ? MPI_IN_PLACE : first, root() ? first : nullptr,
                  static_cast<int>(parts[i].size()), TypeOf<T>(), MPI_SUM, 0,
                  MPI_COMM_WORLD, request);
    });
  }
  (root() ? received_ : sent_) += matrix.size() * Index{sizeof(T)};
}

template void Channel::Send<double>(ConstMatrixRef, int);
template void Channel::Send<float>(const Eigen::Ref<const FloatMatrix>&, int);
template void Channel::Send<Index>(const Eigen::Ref<const MatrixOf<Index>>&,
                                   int);
template void Channel::Receive<double>(MatrixRef, int);
template void Channel::Receive<float>(Eigen::Ref<FloatMatrix>, int);
template void Channel::Receive<Index>(Eigen::Ref<MatrixOf<Index>>, int);
template void Channel::AddUp(Matrix&);
template void Channel::AddUp(FloatMatrix&);

void Channel::SendBytes(const void* data, Index size, int to) {
  Complete(kBrief, [&](MPI_Request* request) {
    MPI_Isend(data, static_cast<int>(size), MPI_BYTE, to, 0, MPI_COMM_WORLD,
              request);
  });
  sent_ += size;
}

void Channel::ReceiveBytes(void* data, Index size, int from) {
  Complete(kLong, [&](MPI_Request* request) {
    MPI_Irecv(data, static_cast<int>(size), MPI_BYTE, from, 0, MPI_COMM_WORLD,
              request);
  });
  received_ += size;
}

void Channel::ShareBytes(void* data, Index size) {
  if (size_ == 1) return;
  const Blocks parts(size, kMessageValues * Index{sizeof(double)});
  for (Index i = 0; i < parts.count(); ++i) {
    Complete(kBrief, [&](MPI_Request* request) {
      MPI_Ibcast(static_cast<char*>(data) + parts[i].begin,
                 static_cast<int>(parts[i].size()), MPI_BYTE, 0, MPI_COMM_WORLD,
                 request);
    });
  }
  (root() ? sent_ : received_) += size;
}

void Channel::Share(std::string& text) {
  size_t size = text.size();
  Share(size);
  text.resize(size);
  ShareBytes(text.data(), std::ssize(text));
}

std::vector<std::string> Channel::Gather(std::string own) {
  if (!root()) {
    SendValue(own.size(), 0);
    SendBytes(own.data(), std::ssize(own), 0);
    return {};
  }
  std::vector<std::string> all = {std::move(own)};
  for (int from = 1; from < size_; ++from) {
    std::string& bytes = all.emplace_back(ReceiveValue<size_t>(from), '\0');
    ReceiveBytes(bytes.data(), std::ssize(bytes), from);
  }
  return all;
}

void Channel::SendStatus(const absl::Status& status, int to) {
  const std::array<Index, 2> head = {status.raw_code(),
                                     std::ssize(status.message())};
  SendValue(head, to);
  if (!status.ok()) SendBytes(status.message().data(), head[1], to);
}

absl::Status Channel::ReceiveStatus(int from) {
  const auto [code, size] = ReceiveValue<std::array<Index, 2>>(from);
  if (code == 0) return absl::OkStatus();
  std::string message(size, '\0');
  ReceiveBytes(message.data(), size, from);
  return Error(static_cast<absl::StatusCode>(code), "rank {}: {}", from,
               message);
}

absl::Status Channel::Agree(const absl::Status& own) {
  const int mine = own.ok() ? size_ : rank_;
  int lowest = 0;
  Complete(kLong, [&](MPI_Request* request) {
    MPI_Iallreduce(&mine, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD,
                   request);
  });
  if (lowest == size_) return absl::OkStatus();
  if (lowest == rank_) {
    if (!root()) SendStatus(own, 0);
    return own;
  }
  return root() ? ReceiveStatus(lowest) : absl::AbortedError("a rank failed");
}

}  // namespace orrery::mpi
