#include "core/driven/frame.h"

#include <algorithm>

#include "core/base/random.h"
#include "core/linalg/decompose.h"
#include "core/linalg/least_squares.h"
#include "core/linalg/passes.h"

namespace orrery::driven {
namespace {

constexpr Index kMostRowsForAChart = 8192;
constexpr Index kMostLifted = 128;
// A mode this much weaker than the first is round-off.
constexpr double kRoundOff = 1e-13;

double Scaled(double value, double low, double high) {
  return high > low ? (2 * value - low - high) / (high - low) : 0;
}

absl::StatusOr<Matrix> OwnValues(const CenteredRows& rows) {
  ASSIGN_OR_RETURN(const Matrix sums, rows.ColumnSums());
  const Vector deviations =
      (sums.row(1) / static_cast<double>(rows.rows())).cwiseSqrt();
  // A column that differs from its mean only by rounding is constant.
  const Vector offsets = sums.row(0) / static_cast<double>(rows.rows());
  return Matrix((deviations.array() > 2 * offsets.array().abs())
                    .select(deviations, deviations.maxCoeff())
                    .matrix()
                    .asDiagonal());
}

// By a randomized range finder that forms no Gram matrix, and so keeps the weak
// modes that an exact linear model needs.
absl::StatusOr<Matrix> LeadingModes(const CenteredRows& rows, Index rank,
                                    uint64_t seed) {
  const Index count = std::min({rank + 16, rows.rows(), rows.cols()});
  Matrix amounts = Random(seed).Normal(rows.rows(), count);
  Matrix directions;
  for (int pass = 0; pass < 2; ++pass) {
    Matrix across = amounts.transpose();
    OrthonormalizeRows(across);
    ASSIGN_OR_RETURN(directions, rows.Combine(across.transpose()));
    OrthonormalizeRows(directions);
    ASSIGN_OR_RETURN(auto projection, rows.Project(directions));
    amounts = std::move(projection.coordinates);
  }
  ASSIGN_OR_RETURN(const Svd svd, DecomposeRealSingular(std::move(amounts)));
  const Index kept = std::clamp<Index>(
      (svd.values.array() > kRoundOff * svd.values[0]).count(), 1, rank);
  return Matrix(Times(svd.vectors.topRows(kept), directions) * svd.values[0] /
                std::sqrt(static_cast<double>(rows.rows())));
}

Matrix BesideFeatures(const Matrix& coordinates, const Lift& lift,
                      ConstMatrixRef states) {
  const Matrix features = lift.dictionary.Apply(lift.window.Apply(states));
  Matrix both(states.rows(), coordinates.cols() + features.cols());
  both << coordinates, features;
  return both;
}

// The principal components of what the coordinates do not explain of the
// features.
absl::Status ReduceLift(const Frame& frame, const Matrix& states, Lift& lift) {
  const Index r = frame.size();
  Matrix both = BesideFeatures(frame.Encode(states), lift, states);
  const Vector mean = both.colwise().mean();
  both.rowwise() -= mean;
  const Index count = both.cols() - r;
  Matrix rest(both.cols(), count);
  rest << -LeastSquares(both.leftCols(r), both.rightCols(count))
               .Solve(Vector::Constant(r, 1e-20))
               .value_or(Matrix::Zero(r, count)),
      Matrix::Identity(count, count);
  const double size = both.rightCols(count).norm();
  ASSIGN_OR_RETURN(const Svd svd, DecomposeRealSingular(Times(both, rest)));
  const Index kept =
      std::min(kMostLifted, (svd.values.array() > 1e-8 * size).count());
  if (kept == 0) return absl::OkStatus();
  lift.reduce.matrix = TimesTransposed(rest, svd.vectors.topRows(kept)) *
                       std::sqrt(static_cast<double>(both.rows())) /
                       svd.values[0];
  lift.reduce.offset = -Times(mean, lift.reduce.matrix);
  return absl::OkStatus();
}

}  // namespace

Index Frame::size() const {
  return basis.rows() + (lift ? lift->reduce.offset.size() : 0);
}

Frame Frame::Truncated(Index count) const {
  Frame part = {
      extent, basis.topRows(std::min(count, basis.rows())), {}, drivers};
  if (const Index lifted = count - basis.rows(); lift && lifted > 0) {
    part.lift = {lift->window,
                 lift->dictionary,
                 {lift->reduce.matrix.leftCols(lifted),
                  lift->reduce.offset.head(lifted)}};
  }
  return part;
}

Matrix Frame::Encode(ConstMatrixRef states) const {
  Matrix own = TimesTransposed(states.rowwise() - extent.mean, basis);
  own.array().rowwise() /= basis.rowwise().squaredNorm().transpose().array();
  if (!lift) return own;
  Matrix all(states.rows(), size());
  all << own, lift->reduce.Apply(BesideFeatures(own, *lift, states));
  return all;
}

Matrix Frame::Decode(ConstMatrixRef coordinates,
                     std::span<const Index> values) const {
  const auto own = coordinates.leftCols(basis.rows());
  if (values.empty()) return Times(own, basis).rowwise() + extent.mean;
  return Affine{basis(Eigen::all, values), extent.mean(values)}.Apply(own);
}

Affine Frame::InputScaling() const {
  const Index m = std::ssize(drivers.inputs);
  Affine map = {Matrix::Zero(m, m), Vector(m)};
  for (Index j = 0; j < m; ++j) {
    const auto& [name, low, high, column, unit] = drivers.inputs[j];
    map.matrix(j, j) = high > low ? 2 / (high - low) : 0;
    map.offset[j] = Scaled(0, low, high);
  }
  return map;
}

Vector Frame::ScaleParameters(const Vector& parameters) const {
  const Index q = std::ssize(drivers.parameters);
  Vector scaled = Vector::Zero(2 * q);
  for (Index j = 0; j < q; ++j) {
    const auto& [name, low, high, column, unit] = drivers.parameters[j];
    scaled[j] = Scaled(parameters[j], low, high);
    if (low > 0) {
      scaled[q + j] =
          Scaled(1 / std::max(parameters[j], low / 100), 1 / high, 1 / low);
    }
  }
  return scaled;
}

absl::StatusOr<Frame> FitFrame(const Snapshots& data, Index rank,
                               std::optional<Lift> lift, uint64_t seed,
                               const Progress& progress) {
  Frame frame;
  frame.drivers = data.layout().drivers;
  ASSIGN_OR_RETURN(frame.extent, MeasureExtent(data, progress));
  RETURN_IF_ERROR(frame.extent.Check());
  const std::vector<Index> sample =
      Random(seed).Stratified(data.rows(), kMostRowsForAChart);
  const bool own = data.cols() <= std::min(rank, kMostOwnValues);
  const CenteredRows rows(
      data, own ? RowList(Range{0, data.rows()}) : RowList(sample),
      frame.extent.mean, progress, "finding modes");
  ASSIGN_OR_RETURN(frame.basis,
                   own ? OwnValues(rows) : LeadingModes(rows, rank, seed));
  if (!lift) return frame;
  ASSIGN_OR_RETURN(
      const Matrix states,
      data.Gather(Random(seed).Stratified(
                      data.rows(), std::clamp<Index>((1 << 24) / data.cols(),
                                                     64, kMostRowsForAChart)),
                  {0, data.cols()}));
  RETURN_IF_ERROR(ReduceLift(frame, states, *lift));
  if (lift->reduce.offset.size() > 0) frame.lift = std::move(lift);
  return frame;
}

}  // namespace orrery::driven
