#include "core/pod/compression.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/kernels.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

constexpr std::string_view kStage = "compressing";
constexpr Index kSketchSize = 16;
// Rows sampled for each direction sought.
constexpr Index kOversampling = 4;
// The share of a sample's energy below which its Gram matrix is round-off.
constexpr double kRoundOff = 1e-14;
// Squared lengths in the table stay below this, so that float32 can sum them.
constexpr float kLargestSquare = 1e30F;

class CompressedSource : public Source {
 public:
  CompressedSource(std::shared_ptr<const FloatMatrix> table, Range rows,
                   Index cols, double unit)
      : table_(std::move(table)), rows_(rows), cols_(cols), unit_(unit) {}

  Index rows() const override { return rows_.size(); }
  Index cols() const override { return cols_; }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    for (Index i = 0; i < rows.size(); ++i) {
      out.row(i).setZero();
      AddScaled(table_->row(rows_.begin + rows.begin + i).data() + cols.begin,
                cols.size(), unit_, out.row(i).data());
    }
    return absl::OkStatus();
  }

 private:
  std::shared_ptr<const FloatMatrix> table_;
  Range rows_;
  Index cols_;
  double unit_;
};

}  // namespace

absl::StatusOr<Compression> Compression::Create(Snapshots data,
                                                Index directions, uint64_t seed,
                                                const Progress& progress) {
  Compression result(std::move(data), seed);
  const Index cols = result.data_.cols();
  // The kernels work on multiples of 16 columns, so the rest come free.
  directions = (directions + 15) / 16 * 16;
  const std::vector<Index> sample = result.random_.Stratified(
      result.data_.rows(), kOversampling * directions);
  RETURN_IF_ERROR(result.ChooseOrigin(sample));
  if (cols <= directions + kSketchSize) {
    result.size_ = cols;
  } else {
    result.directions_.resize(0, cols);
    RETURN_IF_ERROR(
        result.AddDirections(sample, directions, 0, true, progress).status());
  }
  RETURN_IF_ERROR(result.ProjectAll(progress));

  for (int round = 0; round < 2 && result.MissesRareEvent(); ++round) {
    ASSIGN_OR_RETURN(
        const bool added,
        result.AddDirections(result.DrawRows(result.leftovers_, directions),
                             directions, 1e-4, true, progress));
    if (!added) break;
    RETURN_IF_ERROR(result.ProjectAll(progress));
  }
  return result;
}

absl::Status Compression::ChooseOrigin(std::span<const Index> sample) {
  ASSIGN_OR_RETURN(origin_, MeanOf(data_, sample));
  ASSIGN_OR_RETURN(const auto offsets,
                   CenteredRows(data_, sample, origin_, {}, kStage)
                       .Project(Matrix(0, data_.cols())));
  unit_ = std::sqrt(offsets.squared_norms.mean());
  if (unit_ == 0) unit_ = origin_.norm();
  if (unit_ == 0) unit_ = 1;
  const Extent extent = {{}, unit_};
  if (!extent.workable()) RETURN_IF_ERROR(CheckAllFinite(data_));
  return extent.Check();
}

absl::StatusOr<bool> Compression::AddDirections(std::span<const Index> sample,
                                                Index limit, double shrink,
                                                bool anyway,
                                                const Progress& progress) {
  const CenteredRows rows(data_, sample, origin_, progress, "sampling");
  ASSIGN_OR_RETURN(Matrix gram, rows.RowGram());
  const double round_off = kRoundOff * gram.trace();
  Matrix inside(rows.rows(), 0);  // (sample, R)
  if (size_ > 0) {
    ASSIGN_OR_RETURN(auto projection, rows.Project(directions_));
    inside = std::move(projection.coordinates);
    gram -= TimesTransposed(inside, inside);
  }
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(std::move(gram)));

  limit = std::min({limit, rows.rows(), data_.cols() - size_});
  const double goal = shrink * eigen.values.sum();
  Index count = 0;
  const auto reached = [&] {
    return count == rows.rows() || eigen.values[count] <= round_off ||
           eigen.values.tail(rows.rows() - count).sum() <= goal;
  };
  while (count < limit && !reached()) ++count;
  if (count == 0 || !(anyway || reached())) return false;

  const Matrix amounts = eigen.vectors.topRows(count).transpose();
  ASSIGN_OR_RETURN(Matrix added, rows.Combine(amounts));
  if (size_ > 0) added -= Times(TransposedTimes(amounts, inside), directions_);
  size_ += count;
  directions_.conservativeResize(size_, Eigen::NoChange);
  directions_.bottomRows(count) = added;
  OrthonormalizeRows(directions_);
  return true;
}

std::vector<Index> Compression::DrawRows(std::span<const float> need,
                                         Index directions) {
  std::vector<Index> rows =
      random_.Stratified(need, kOversampling * directions);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

absl::Status Compression::ProjectAll(const Progress& progress) {
  sketch_vectors_.resize(0, data_.cols());
  Matrix both(0, data_.cols());
  if (!keeps_axes()) {
    sketch_vectors_ = random_.Normal(kSketchSize, data_.cols()) /
                      std::sqrt(double{kSketchSize});
    sketch_vectors_ -=
        Times(TimesTransposed(sketch_vectors_, directions_), directions_);
    both.resize(size_ + kSketchSize, data_.cols());
    both << directions_, sketch_vectors_;
  }
  table_.reset();
  ASSIGN_OR_RETURN(
      FloatMatrix table,
      CenteredRows(data_, Range{0, data_.rows()}, origin_, progress, kStage)
          .ProjectToFloats(both, 1 / unit_));
  table_ = std::make_shared<FloatMatrix>(std::move(table));
  leftovers_.resize(data_.rows());

  const Blocks tiles(data_.rows(), 4096);
  const auto measure = [&](Index t) -> absl::StatusOr<double> {
    const Range rows = tiles[t];
    double energy = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const float square = table_->row(i).squaredNorm();
      if (!(square < kLargestSquare)) return ExplainOverflow(i);
      leftovers_[i] = sketch().row(i).squaredNorm();
      energy += square;
    }
    return energy;
  };
  ASSIGN_OR_RETURN(energy_, ParallelSum<double>({0, tiles.count()}, measure));
  return absl::OkStatus();
}

absl::Status Compression::ExplainOverflow(Index row) const {
  RETURN_IF_ERROR(data_.CheckFinite({row, row + 1}));
  return InvalidArgument(
      "{} is over 1e15 times as far from the mean as the other snapshots; it "
      "may hold a fill value. Mend it, or leave it out with `rows`",
      data_.DescribeRow(row));
}

// True if one row in a hundred holds most of the leftovers, and they matter.
bool Compression::MissesRareEvent() const {
  const double total =
      std::accumulate(leftovers_.begin(), leftovers_.end(), 0.0);
  if (total <= 1e-5 * energy_) return false;
  std::vector<float> sorted = leftovers_;
  const auto rare_end = sorted.begin() + std::ssize(sorted) / 100;
  std::nth_element(sorted.begin(), rare_end, sorted.end(), std::greater<>());
  return std::accumulate(sorted.begin(), rare_end + 1, 0.0) > total / 2;
}

absl::StatusOr<bool> Compression::Widen(std::span<const float> need,
                                        double shrink,
                                        const Progress& progress) {
  if (keeps_axes()) return false;
  const Index limit = std::max<Index>(size_, 64);
  ASSIGN_OR_RETURN(const bool added, AddDirections(DrawRows(need, limit), limit,
                                                   shrink, false, progress));
  if (added) RETURN_IF_ERROR(ProjectAll(progress));
  return added;
}

Snapshots Compression::AsSnapshots() const {
  StateLayout layout;
  layout.shape = {size_};
  layout.dt = data_.layout().dt;
  std::vector<Trajectory> trajectories = data_.trajectories();
  for (size_t t = 0; t < trajectories.size(); ++t) {
    trajectories[t].source = std::make_shared<CompressedSource>(
        table_, data_.extents()[t], size_, unit_);
  }
  return *Snapshots::Create(std::move(layout), std::move(trajectories));
}

Matrix Compression::Reduce(ConstMatrixRef states) const {
  Matrix centered = states.rowwise() - origin_;
  if (keeps_axes()) return centered;
  Matrix reduced(states.rows(), table_->cols());
  reduced << TimesTransposed(centered, directions_),
      TimesTransposed(centered, sketch_vectors_);
  return reduced;
}

Matrix Compression::LiftDirections(ConstMatrixRef vectors) const {
  return keeps_axes() ? Matrix(vectors) : Times(vectors, directions_);
}

Matrix Compression::LiftStates(ConstMatrixRef coordinates) const {
  return LiftDirections(coordinates).rowwise() + origin_;
}

}  // namespace orrery
