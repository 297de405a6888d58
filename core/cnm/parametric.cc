#include "core/cnm/parametric.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/cluster/clustering.h"
#include "core/evaluate/partition.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/least_squares.h"
#include "fmt/format.h"

namespace orrery::cnm {
namespace {

// The rows of each trajectory that a rotation is fitted to.
constexpr Index kMatchedRows = 1000;
// A rotation is used if it cuts the squared mismatch to this share.
constexpr double kWorthTurning = 0.5;
// The furthest extrapolation, in widths of the trained range.
constexpr double kFurthestReach = 10;

// Of the rows, by their first parameter, then by their second, and so on.
std::vector<Index> RisingOrder(const Matrix& values) {
  std::vector<Index> order(values.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index i, Index j) {
    return std::ranges::lexicographical_compare(values.row(i), values.row(j));
  });
  return order;
}

// (P): shares of the trajectories that sum to 1, and mix their parameters to
// `at`. With several parameters, they are those of Shepard's moving least
// squares, in which the nearest count for far the most.
Vector SharesAt(const Model& model, const Vector& at) {
  const Matrix& values = model.parameters;
  Vector shares = Vector::Zero(values.rows());
  if (values.cols() == 1) {
    const std::vector<Index> order = RisingOrder(values);
    const auto above = std::find_if(order.begin() + 1, order.end() - 1,
                                    [&](Index t) { return values(t) > at[0]; });
    const Index low = *(above - 1);
    shares[*above] = (at[0] - values(low)) / (values(*above) - values(low));
    shares[low] = 1 - shares[*above];
    return shares;
  }
  Matrix terms(values.rows(), 1 + values.cols());
  terms.col(0).setOnes();
  for (Index j = 0; j < values.cols(); ++j) {
    const double width = values.col(j).maxCoeff() - values.col(j).minCoeff();
    terms.col(1 + j) =
        (values.col(j).array() - at[j]) * (width > 0 ? 1 / width : 0);
  }
  Eigen::VectorXd roots =
      (terms.rightCols(at.size()).rowwise().squaredNorm().array() + 1e-12)
          .inverse();
  roots /= roots.maxCoeff();
  Vector penalties = Vector::Constant(terms.cols(), 1e-12);
  penalties[0] = 0;
  return LeastSquares(roots.asDiagonal() * terms, Matrix(roots.asDiagonal()))
      .Solve(penalties)
      .value_or(Matrix::Constant(1, values.rows(), NAN))
      .row(0);
}

// Procrustes: the orthogonal matrix that takes `from` closest to `to`, both
// (n, R) with rows of RMS length 1. Directions that hold no data stay put.
absl::StatusOr<Matrix> BestRotation(const Matrix& from, const Matrix& to) {
  Matrix cross = TransposedTimes(from, to) / static_cast<double>(from.rows());
  cross.diagonal().array() += 1e-3;
  ASSIGN_OR_RETURN(const SymmetricEigen gram,
                   DecomposeSymmetric(TransposedTimes(cross, cross)));
  Matrix images = TimesTransposed(gram.vectors, cross);
  OrthonormalizeRows(images);
  return TransposedTimes(images, gram.vectors);
}

// Snapshots of two chaotic runs come in no pairs, so each is paired with its
// nearest, again and again as the rotation improves. Returns nothing unless the
// rotation clearly helps.
absl::StatusOr<std::optional<Matrix>> MatchByRotation(const Matrix& points,
                                                      const Matrix& target) {
  Matrix rotation = Matrix::Identity(points.cols(), points.cols());
  double first = 0;
  double last = 0;
  for (int round = 0; round < 50; ++round) {
    const Matrix turned = Times(points, rotation);
    const Matrix partners =
        target(NearestCentroids(turned, target), Eigen::all);
    const double before =
        std::exchange(last, (turned - partners).squaredNorm());
    if (round == 0) first = last;
    if (round > 0 && last >= 0.99 * before) break;
    ASSIGN_OR_RETURN(rotation, BestRotation(points, partners));
  }
  return last < kWorthTurning * first ? std::optional(rotation) : std::nullopt;
}

// Centres and scales one trajectory's `rows`.
Alignment Standardize(Matrix& rows) {
  Alignment alignment;
  alignment.shift = rows.colwise().mean();
  rows.rowwise() -= alignment.shift;
  const double scale = rows.norm() / std::sqrt(rows.rows());
  if (scale > 0) alignment.scale = scale;
  rows /= alignment.scale;
  return alignment;
}

// The RMS distance of `centroids` (K, N) from their mean.
double Radius(const Matrix& centroids) {
  return (centroids.rowwise() - centroids.colwise().mean()).norm() /
         std::sqrt(centroids.rows());
}

// (K, N). The size is interpolated apart, as the mean of two turned copies is
// smaller than both.
Matrix BlendCentroids(const Model& model, const Vector& shares) {
  Matrix blend = Matrix::Zero(model.clusters(), model.state_size());
  double wanted = 0;
  for (Index t = 0; t < shares.size(); ++t) {
    if (shares[t] == 0) continue;
    blend += shares[t] * model.CentroidsOf(t);
    wanted += shares[t] * Radius(model.CentroidsOf(t));
  }
  wanted = std::max(0.0, wanted);
  if (const double radius = Radius(blend); radius > 0) {
    const Vector center = blend.colwise().mean();
    blend = ((blend.rowwise() - center) * (wanted / radius)).rowwise() + center;
  }
  return blend;
}

}  // namespace

absl::StatusOr<CommonSpace> AlignTrajectories(const Compression& compression,
                                              const Matrix& parameters,
                                              uint64_t seed,
                                              const Progress& progress) {
  const Snapshots compressed = compression.AsSnapshots();
  std::vector<Trajectory> trajectories(parameters.rows());
  std::vector<Alignment> alignments(parameters.rows());
  Random random(seed);
  Matrix rotation = Matrix::Identity(compressed.cols(), compressed.cols());
  Matrix
      neighbour;  // A sample of the trajectory before, in common coordinates.
  double done = 0;
  for (const Index t : RisingOrder(parameters)) {
    RETURN_IF_ERROR(progress.Report(
        "aligning", done++ / static_cast<double>(parameters.rows())));
    ASSIGN_OR_RETURN(Matrix rows, compressed.Read(compressed.extents()[t]));
    alignments[t] = Standardize(rows);
    const std::vector<Index> sample =
        random.Stratified(rows.rows(), kMatchedRows);
    if (neighbour.size() > 0) {
      ASSIGN_OR_RETURN(
          const std::optional<Matrix> turn,
          MatchByRotation(Times(rows(sample, Eigen::all), rotation),
                          neighbour));
      alignments[t].turned = turn.has_value();
      if (turn.has_value()) rotation = Times(rotation, *turn);
    }
    alignments[t].rotation = rotation;
    rows = Times(rows, rotation);
    neighbour = rows(sample, Eigen::all);
    trajectories[t] = {MakeSource(std::move(rows))};
  }
  ASSIGN_OR_RETURN(
      Snapshots common,
      Snapshots::Create(compressed.layout(), std::move(trajectories)));
  return CommonSpace{std::move(common), std::move(alignments)};
}

absl::StatusOr<double> PlaceCentroids(const Compression& compression,
                                      const CommonSpace& space,
                                      const Matrix& common_centroids,
                                      Model& model, const Progress& progress) {
  const Snapshots& data = compression.data();
  const Index clusters = common_centroids.rows();
  const Index count = std::ssize(model.trajectories);
  model.parameter_centroids.resize(count * clusters, data.cols());
  std::vector<Index> cells =
      model.labels;  // A trajectory and a cluster in one.
  for (Index t = 0; t < count; ++t) {
    const Alignment& map = space.alignments[t];
    const Matrix images =
        (map.scale * TimesTransposed(common_centroids, map.rotation))
            .rowwise() +
        map.shift;
    model.parameter_centroids.middleRows(t * clusters, clusters) =
        compression.LiftStates(images);
    const Range rows = model.trajectories[t];
    for (Index i = rows.begin; i < rows.end; ++i) cells[i] += t * clusters;
  }
  const std::vector<Index> filled = Renumber(cells);
  ASSIGN_OR_RETURN(
      const Clustering own,
      ClusterByLabels(data, std::move(cells), std::ssize(filled), progress));
  model.parameter_centroids(filled, Eigen::all) = own.centroids;
  ASSIGN_OR_RETURN(Clustering pooled,
                   ClusterByLabels(data, model.labels, clusters, progress));
  model.spread = std::sqrt(pooled.Energy() / static_cast<double>(data.rows()));
  model.centroids = std::move(pooled.centroids);
  return own.distortion;
}

absl::StatusOr<Blend> BlendAt(const Model& model, const Visits& visits,
                              const Vector& parameters) {
  for (Index j = 0; const Driver& known : model.drivers.parameters) {
    const double value = parameters[j++];
    const double reach = kFurthestReach * (known.high - known.low);
    if (value >= known.low - reach && value <= known.high + reach) continue;
    return InvalidArgument(
        "{} is {}, far outside the trained range of {} to {}", known.name,
        value, known.low, known.high);
  }
  const Vector shares = SharesAt(model, parameters);
  Blend blend = {BlendCentroids(model, shares), {}};
  if (!blend.centroids.allFinite()) {
    return InvalidArgument("the centroids overflow at the parameter {}",
                           fmt::join(parameters, ", "));
  }
  Eigen::ArrayXd rows(shares.size());
  Eigen::ArrayXd stays(shares.size());
  for (Index t = 0; t < shares.size(); ++t) {
    rows[t] = static_cast<double>(model.trajectories[t].size());
    stays[t] = rows[t] / static_cast<double>(visits.trajectories[t].size());
  }
  // Beyond the range, the pace changes at most twofold.
  const auto used = shares.transpose().array() != 0;
  const double stay = std::clamp(std::exp(shares.dot(stays.log().matrix())),
                                 used.select(stays, HUGE_VAL).minCoeff() / 2,
                                 used.select(stays, 0).maxCoeff() * 2);
  const Vector counted = shares.cwiseMax(0) / shares.cwiseMax(0).sum();
  for (Index t = 0; t < shares.size(); ++t)
    blend.emphases.push_back({counted[t] / rows[t], stay / stays[t]});
  return blend;
}

}  // namespace orrery::cnm
