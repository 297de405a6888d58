#ifndef ORRERY_CLIENT_MPI_SPLIT_H_
#define ORRERY_CLIENT_MPI_SPLIT_H_

#include <algorithm>

#include "core/base/matrix.h"

namespace orrery::mpi {

// Which rank reads which part of a recording (M, N).
//
// A pass exchanges arrays along the axis that is not split, so the longer axis
// is. Values go in one stretch to each rank. Rows go round in blocks, so that
// every period of time keeps all ranks busy.
class Split {
 public:
  Split(Index rows, Index cols, int ranks)
      : cols_(cols),
        ranks_(ranks),
        by_values_(cols > rows && cols >= ranks),
        block_rows_(by_values_
                        ? rows
                        : std::max<Index>(1, std::min(kBlockValues / cols,
                                                      rows / (4 * ranks_)))) {}

  bool by_values() const { return by_values_; }
  Index block_rows() const { return block_rows_; }

  // The values of a row that a rank has, if it has the row.
  Range ValuesOf(int rank) const {
    if (!by_values_) return {0, cols_};
    return {cols_ * rank / ranks_, cols_ * (rank + 1) / ranks_};
  }
  // Unless the values are split: the rank that has a row.
  int OwnerOf(Index row) const {
    return static_cast<int>(row / block_rows_ % ranks_);
  }

 private:
  // 64 MB, so that the system's read-ahead seldom strays into another's block.
  static constexpr Index kBlockValues = Index{1} << 23;

  Index cols_;
  Index ranks_;
  bool by_values_;
  Index block_rows_;
};

}  // namespace orrery::mpi

#endif  // ORRERY_CLIENT_MPI_SPLIT_H_
