#ifndef ORRERY_CLIENT_MPI_PART_H_
#define ORRERY_CLIENT_MPI_PART_H_

#include "absl/status/statusor.h"
#include "client/mpi/channel.h"
#include "client/mpi/split.h"
#include "core/data/pass.h"
#include "core/data/snapshots.h"

namespace orrery::mpi {

// One rank's part of a recording. Nothing else of `whole` is ever read.
class Part {
 public:
  Part(Channel& channel, const Snapshots& whole);

  const Split& split() const { return split_; }
  // How much it has been asked to read, counted as float64.
  Index bytes_read() const { return values_read_ * Index{sizeof(double)}; }

  // All ranks call this together. Only the root's input and factors count, and
  // only it gets the output.
  absl::StatusOr<PassOutput> Run(const Pass& pass, const PassInput& input,
                                 const Vector& factors, PassStage stage);

  // A block of the recording that lies within this part.
  absl::StatusOr<Matrix> Read(Range rows, Range cols);

 private:
  Channel& channel_;
  Split split_;
  Snapshots own_;  // All rows, but only this rank's values.
  Index values_read_ = 0;
};

}  // namespace orrery::mpi

#endif  // ORRERY_CLIENT_MPI_PART_H_
