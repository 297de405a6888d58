#ifndef ORRERY_CLIENT_MPI_RANK_H_
#define ORRERY_CLIENT_MPI_RANK_H_

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/mpi/channel.h"
#include "client/mpi/part.h"
#include "client/mpi/peak_memory.h"
#include "core/atlas/selection/trials_ahead.h"
#include "core/cluster/kmeans.h"
#include "core/cnm/sweep.h"
#include "core/formats/open.h"

namespace orrery::mpi {

// What the root tells another rank to do next.
struct Order {
  enum Kind { kStop, kOpen, kPass, kErrand, kRead, kAccount };

  Kind kind = kStop;
  Index recording = 0;  // Counted in the order of opening.
  Index pass = 0;       // In kPasses, or in kErrands.
  Range rows = {};      // The block to read.
  Range cols = {};
};

inline constexpr std::array kErrands = {&kRestartsErrand, &cnm::kTrialsErrand,
                                        &atlas::kTrialsErrand};

// What a rank has used so far.
struct Account {
  Index read_bytes = 0;
  Index sent_bytes = 0;
  Index received_bytes = 0;
  Index memory_bytes = 0;
};

// What every rank does, the root too: it holds its parts of the recordings.
class Rank {
 public:
  explicit Rank(Channel& channel) : channel_(channel) {}

  // All ranks call this together, and the root's arguments count. It adds a
  // part unless it fails on any. `threads` is 0 for a share of the cores.
  absl::StatusOr<OpenedData> Open(std::vector<std::string> paths,
                                  OpenOptions options, int threads);

  // The same. The root gets all the shares.
  absl::StatusOr<std::vector<std::string>> Run(Errand errand, std::string job,
                                               const Progress& progress);

  Index recordings() const { return std::ssize(parts_); }
  Part& part(Index recording) { return parts_[recording]; }
  Account account() const;

  // For all but the root: follows its orders until it says stop.
  void Obey();

 private:
  Channel& channel_;
  std::deque<Part> parts_;
  PeakMemory memory_;
};

}  // namespace orrery::mpi

#endif  // ORRERY_CLIENT_MPI_RANK_H_
