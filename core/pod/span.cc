#include "core/pod/span.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/pages.h"
#include "core/data/views.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

constexpr std::string_view kComparing = "comparing snapshots";
// The share of a Gram matrix's largest eigenvalue that is round-off.
constexpr double kGramRoundOff = 2e-15;

// A point among the snapshots (N) that one outlier cannot drag away.
absl::StatusOr<Vector> MedianOfThree(const Snapshots& data) {
  const std::array rows = {data.rows() / 4, data.rows() / 2,
                           3 * data.rows() / 4};
  ASSIGN_OR_RETURN(const Matrix three, data.Gather(rows, {0, data.cols()}));
  return Vector(
      three.row(0)
          .cwiseMin(three.row(1))
          .cwiseMax(
              three.row(0).cwiseMax(three.row(1)).cwiseMin(three.row(2))));
}

}  // namespace

bool SnapshotSpan::Suits(const Snapshots& data) {
  // The Gram matrix costs M products for each value read, where sampling costs
  // a few hundred. With more than 1,024 snapshots that pays only once the
  // directions that sampling holds would run to gigabytes.
  const Index most = std::clamp<Index>(data.cols() / 2048, 1024, 8192);
  return data.cols() >= std::max<Index>(1 << 15, 64 * data.rows()) &&
         data.rows() <= most;
}

double SnapshotSpan::Values(const Snapshots& data) {
  const auto rows = static_cast<double>(data.rows());
  return 6 * rows * rows + 4 * static_cast<double>(data.cols());
}

absl::StatusOr<std::optional<SnapshotSpan>> SnapshotSpan::Find(
    const Snapshots& data, const Vector& weights, const Progress& progress) {
  if (!Suits(data)) return std::nullopt;
  SnapshotSpan span(data);
  ASSIGN_OR_RETURN(span.origin_, MedianOfThree(data));
  ASSIGN_OR_RETURN(Matrix gram, CenteredRows(data, Range{0, data.rows()},
                                             span.origin_, progress, kComparing)
                                    .RowGram());
  if (!gram.allFinite() || !(gram.trace() > 1e-200)) return std::nullopt;

  // Long rows are scaled down, so that an outlier's round-off does not drown
  // the others.
  Vector lengths = gram.diagonal().cwiseSqrt();
  std::vector<double> sorted(lengths.begin(), lengths.end());
  std::erase(sorted, 0.0);
  std::ranges::sort(sorted);
  lengths = lengths.cwiseMax(sorted[sorted.size() / 2]);
  gram = (gram.array().rowwise() / lengths.array()).colwise() /
         lengths.transpose().array();
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(std::move(gram)));
  // Directions that are only round-off stay, so that any mean of snapshots is
  // lifted exactly, but with coordinates too small to count.
  const auto resolved = eigen.values.array() > kGramRoundOff * eigen.values[0];
  const Vector roots =
      resolved.select(eigen.values, 1e-18 * eigen.values[0]).cwiseSqrt();
  const auto vectors = eigen.vectors.array();
  span.axes_ = (vectors.colwise() / roots.transpose().array()).rowwise() /
               lengths.array();
  Matrix coordinates =
      ((vectors.colwise() * roots.transpose().array()).rowwise() *
       lengths.array())
          .transpose();
  if (weights.size() > 0) {
    RETURN_IF_ERROR(
        span.TurnToWeights(weights, resolved.count(), progress, coordinates));
  }
  span.coordinates_ = WithValues(data, coordinates);
  return span;
}

// In the axes that diagonalize the weighted inner product, it is again one
// weight for each coordinate. Only the first `resolved` axes are turned.
absl::Status SnapshotSpan::TurnToWeights(const Vector& weights, Index resolved,
                                         const Progress& progress,
                                         Matrix& coordinates) {
  const Vector roots = weights.cwiseSqrt();
  ASSIGN_OR_RETURN(
      const Matrix lower,
      CenteredRows(data_.Scaled(roots), Range{0, data_.rows()},
                   origin_.cwiseProduct(roots), progress, kComparing)
          .RowGram());
  const Matrix gram = lower.selfadjointView<Eigen::Lower>();
  auto axes = axes_.topRows(resolved);
  ASSIGN_OR_RETURN(
      const SymmetricEigen eigen,
      DecomposeSymmetric(TimesTransposed(Times(axes, gram), axes)));
  weights_.setConstant(axes_.rows(), weights.minCoeff());
  weights_.head(resolved) = eigen.values.cwiseMax(weights.minCoeff());
  axes = Times(eigen.vectors, axes);
  coordinates.leftCols(resolved) =
      TimesTransposed(coordinates.leftCols(resolved), eigen.vectors);
  return absl::OkStatus();
}

absl::Status SnapshotSpan::Lift(const std::vector<Matrix*>& states,
                                const std::vector<Matrix*>& directions,
                                const Progress& progress) const {
  std::vector<Matrix*> all = states;
  all.insert(all.end(), directions.begin(), directions.end());
  std::vector<Index> starts = {0};
  for (const Matrix* part : all) starts.push_back(starts.back() + part->rows());
  Matrix amounts(data_.rows(), starts.back());
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i]->rows() == 0) continue;
    amounts.middleCols(starts[i], all[i]->rows()) =
        Times(*all[i], axes_).transpose();
  }
  ASSIGN_OR_RETURN(Matrix lifted, CenteredRows(data_, Range{0, data_.rows()},
                                               origin_, progress, "lifting")
                                      .Combine(amounts));
  // From the end, so that memory is given back as it is copied.
  for (Index i = std::ssize(all) - 1; i >= 0; --i) {
    *all[i] = LargeMatrix<double>(all[i]->rows(), data_.cols());
    ParallelFor(all[i]->rows(), [&](Index row) {
      all[i]->row(row) = lifted.row(starts[i] + row);
      if (i < std::ssize(states)) all[i]->row(row) += origin_;
    });
    lifted.conservativeResize(starts[i], Eigen::NoChange);
  }
  return absl::OkStatus();
}

}  // namespace orrery
