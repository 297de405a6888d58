// Sources that rearrange other sources without copying them.

#ifndef ORRERY_CORE_DATA_STITCH_H_
#define ORRERY_CORE_DATA_STITCH_H_

#include <functional>
#include <memory>
#include <vector>

#include "core/data/source.h"

namespace orrery {

using SourcePtr = std::shared_ptr<const Source>;

// Every `step`-th row of `rows`.
SourcePtr SliceRows(SourcePtr source, Range rows, Index step = 1);

// Builds a source from stretches of other sources' columns.
class Stitcher {
 public:
  // Appends columns of `source`, or that many zeros if it is null.
  void Add(const SourcePtr& source, Range cols);
  // At least one source must have been added, and all have the same rows.
  SourcePtr Finish() &&;

  struct Strip {
    SourcePtr source;
    Range cols;
    Index start = 0;  // Its first column in the result.
  };

 private:
  std::vector<Strip> strips_;
  Index rows_ = 0;
  Index cols_ = 0;
};

// Real values as complex ones: each column followed by zeros.
SourcePtr WithZeroImaginary(const SourcePtr& source);

// Calls visit(first row, block) on whole rows in order, until it returns false.
absl::Status ForEachBlock(
    const Source& source,
    const std::function<bool(Index, const Matrix&)>& visit);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_STITCH_H_
