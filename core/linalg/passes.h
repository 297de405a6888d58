// The passes over data from which all fits are made. Each reads its rows once,
// in order, on all threads, and on all processes if a team holds the data.

#ifndef ORRERY_CORE_LINALG_PASSES_H_
#define ORRERY_CORE_LINALG_PASSES_H_

#include <functional>
#include <span>
#include <string_view>

#include "core/base/progress.h"
#include "core/data/extent.h"
#include "core/data/pass.h"
#include "core/data/snapshots.h"
#include "core/linalg/tiles.h"

namespace orrery {

// The matrix X (n, N) of some snapshots less a centre, which is never held
// whole. It refers to its arguments, which must outlive it.
class CenteredRows {
 public:
  CenteredRows(const Snapshots& data, RowList rows, const Vector& center,
               const Progress& progress, std::string_view stage)
      : data_(data), rows_(rows), center_(center), stage_{progress, stage} {}

  Index rows() const { return rows_.size(); }
  Index cols() const { return data_.cols(); }

  struct Projection {
    Matrix coordinates;    // (n, m)
    Vector squared_norms;  // (n), of the rows of X.
  };
  // X directionsᵀ, for directions (m, N).
  absl::StatusOr<Projection> Project(const Matrix& directions) const;
  // scale X directionsᵀ in float32, which is twice as fast; scale X itself if
  // there are no directions.
  absl::StatusOr<FloatMatrix> ProjectToFloats(const Matrix& directions,
                                              double scale) const;
  // amountsᵀ X (m, N), for amounts (n, m).
  absl::StatusOr<Matrix> Combine(const Matrix& amounts) const;
  // The lower triangle of X Xᵀ (n, n).
  absl::StatusOr<Matrix> RowGram() const;
  // (2, N): the sums down the columns of X, and of its squares.
  absl::StatusOr<Matrix> ColumnSums() const;

 private:
  const Snapshots& data_;
  RowList rows_;
  const Vector& center_;
  PassStage stage_;
};

struct GroupSums {
  Matrix sums;         // (K, N): of each group's snapshots less its anchor.
  double squares = 0;  // Of all those differences.
};
// `anchors` is (K, N), and `groups` gives each row's; it is empty if K = 1.
absl::StatusOr<GroupSums> SumByGroup(const Snapshots& data, RowList rows,
                                     std::span<const Index> groups,
                                     const Matrix& anchors, PassStage stage);

// The mean (N) of some rows, of which there is at least one.
absl::StatusOr<Vector> MeanOf(const Snapshots& data, RowList rows);

// Fails, naming the row and column, if a value is not finite.
absl::StatusOr<Extent> MeasureExtent(const Snapshots& data,
                                     const Progress& progress);

// Calls `visit` in order on batches of `rows`, with their positions in that
// list and their squared distances (batch, K) to `centers` (K, N).
absl::Status ForEachDistances(
    const Snapshots& data, RowList rows, const Matrix& centers, PassStage stage,
    const std::function<void(Range positions, const Matrix& squares)>& visit);

// (rows.size(), cols.size()): those values, without reading the rest of long
// rows.
absl::StatusOr<Matrix> PickValues(const Snapshots& data, RowList rows,
                                  std::span<const Index> cols);

// Names the row and column of the first NaN or infinity, if there is one.
absl::Status CheckAllFinite(const Snapshots& data);

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_PASSES_H_
