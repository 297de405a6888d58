// Passes over Snapshots. They read tiles whose bounds depend only on the data's
// shape, on all threads.

#ifndef ORRERY_CORE_LINALG_PASSES_H_
#define ORRERY_CORE_LINALG_PASSES_H_

#include <atomic>
#include <functional>
#include <span>
#include <string_view>

#include "core/base/progress.h"
#include "core/data/snapshots.h"
#include "core/linalg/parallel.h"

namespace orrery {

// Counts the work of one stage, from any thread, and reports it.
class Stage {
 public:
  Stage(const Progress& progress, std::string_view name, Index total)
      : progress_(progress), name_(name), total_(static_cast<double>(total)) {}

  absl::Status Advance(Index work) {
    return progress_.Report(name_, static_cast<double>(done_ += work) / total_);
  }

 private:
  const Progress& progress_;
  std::string_view name_;
  double total_;
  std::atomic<Index> done_ = 0;
};

// The columns, in bands narrow enough to keep sums over them in cache.
inline Blocks Bands(Index cols) { return {cols, 4096}; }
// The rows, in the few stripes whose partial sums the reducer adds.
inline Blocks Stripes(Index rows) {
  return {rows, std::max<Index>(1024, (rows + 31) / 32)};
}
// The rows of a stripe, in tiles of about a megabyte.
inline Blocks Tiles(Range rows, Index cols) {
  return {rows, std::min<Index>(4096, (1 << 17) / cols)};
}

// Calls `visit` on every tile of whole rows, in no order.
absl::Status ForEachTile(
    const Snapshots& data, const Progress& progress, std::string_view stage,
    const std::function<void(Range rows, const MatrixView& tile)>& visit);

// The mean (N) of the listed rows, of which there is at least one.
absl::StatusOr<Vector> MeanOf(const Snapshots& data,
                              std::span<const Index> rows);

// The matrix X (n, N) of some snapshots less a centre, which is never held
// whole. It refers to its arguments, which must outlive it.
class CenteredRows {
 public:
  CenteredRows(const Snapshots& data, std::span<const Index> rows,
               const Vector& center, const Progress& progress,
               std::string_view stage)
      : data_(data),
        rows_(rows),
        center_(center),
        progress_(progress),
        stage_(stage) {}

  Index rows() const { return std::ssize(rows_); }
  Index cols() const { return data_.cols(); }

  struct Projection {
    Matrix coordinates;    // (n, m)
    Vector squared_norms;  // (n), of the rows of X.
  };
  // X directionsᵀ, for directions (m, N).
  absl::StatusOr<Projection> Project(const Matrix& directions) const;
  // amountsᵀ X (m, N), for amounts (n, m).
  absl::StatusOr<Matrix> Combine(const Matrix& amounts) const;
  // The lower triangle of X Xᵀ (n, n).
  absl::StatusOr<Matrix> RowGram() const;

 private:
  absl::StatusOr<Matrix> Block(Range rows, Range cols) const;

  const Snapshots& data_;
  std::span<const Index> rows_;
  const Vector& center_;
  const Progress& progress_;
  std::string_view stage_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_PASSES_H_
