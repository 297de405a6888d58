#ifndef ORRERY_CLIENT_MPI_CHANNEL_H_
#define ORRERY_CLIENT_MPI_CHANNEL_H_

#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "core/base/matrix.h"

namespace orrery::mpi {

// The ranks of the run, and the only place that calls MPI. Rank 0 is the root.
// One thread at a time may use it. A failure of MPI itself ends all ranks.
class Channel {
 public:
  Channel(int& argc, char**& argv);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool root() const { return rank_ == 0; }
  // This rank's share of the cores that it may run on.
  int cores() const { return cores_; }
  // The bytes that this rank has given to MPI, and taken from it.
  Index sent() const { return sent_; }
  Index received() const { return received_; }

  // Between two ranks, which both know the shape. T is double, float or Index.
  template <typename T>
  void Send(const Eigen::Ref<const MatrixOf<T>>& block, int to);
  template <typename T>
  void Receive(Eigen::Ref<MatrixOf<T>> block, int from);

  // The same for a plain struct. Waiting for one leaves the core free.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void SendValue(const T& value, int to) {
    SendBytes(&value, sizeof(T), to);
  }
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  T ReceiveValue(int from) {
    T value = {};
    ReceiveBytes(&value, sizeof(T), from);
    return value;
  }
  void SendStatus(const absl::Status& status, int to);
  absl::Status ReceiveStatus(int from);

  // The rest is called by all ranks together.

  // Gives every rank the root's value.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void Share(T& value) {
    ShareBytes(&value, sizeof(T));
  }
  void Share(std::string& text);
  template <typename T>
  void Share(std::vector<T>& list) {
    size_t size = list.size();
    Share(size);
    list.resize(size);
    if constexpr (std::is_trivially_copyable_v<T>) {
      ShareBytes(list.data(), std::ssize(list) * Index{sizeof(T)});
    } else {
      for (T& entry : list) Share(entry);
    }
  }
  // The matrix must have its shape already.
  template <typename T>
  void Share(MatrixOf<T>& matrix) {
    ShareBytes(matrix.data(), matrix.size() * Index{sizeof(T)});
  }

  // Gives the root the bytes of each rank.
  std::vector<std::string> Gather(std::string own);

  // Adds the other ranks' matrices to the root's. T is double or float.
  template <typename T>
  void AddUp(MatrixOf<T>& matrix);

  // Waits for all ranks, and fails on all if one has failed. The root gets the
  // message of the lowest, with its rank if that is not the root.
  absl::Status Agree(const absl::Status& own);

  // Ends all ranks at once, when they can no longer agree.
  [[noreturn]] static void Abort();

 private:
  void SendBytes(const void* data, Index size, int to);
  void ReceiveBytes(void* data, Index size, int from);
  void ShareBytes(void* data, Index size);

  int rank_ = 0;
  int size_ = 1;
  int cores_ = 1;
  Index sent_ = 0;
  Index received_ = 0;
};

}  // namespace orrery::mpi

#endif  // ORRERY_CLIENT_MPI_CHANNEL_H_
