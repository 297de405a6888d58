#include "core/cluster/clustering.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "core/linalg/kernels.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

// Sums of each cluster's members about an anchor near its mean, from which the
// mean and the distortion follow without cancellation.
class Moments {
 public:
  // `anchors` is (K, N).
  static absl::StatusOr<Moments> Measure(const Snapshots& data,
                                         std::vector<Index> labels,
                                         Matrix anchors,
                                         const Progress& progress) {
    Moments moments(std::move(labels), std::move(anchors));
    ASSIGN_OR_RETURN(
        GroupSums groups,
        SumByGroup(data, Range{0, data.rows()}, moments.labels_,
                   moments.anchors_, {progress, "taking centroids"}));
    moments.sums_ = std::move(groups.sums);
    moments.squares_ = groups.squares;
    return moments;
  }

  const std::vector<Index>& labels() const { return labels_; }

  // Moves a snapshot, with values `x` (N), unless that would empty a cluster.
  void Move(Index row, const Vector& x, Index to) {
    const Index from = labels_[row];
    if (sizes_[from] == 1) return;
    for (const auto& [k, sign] : {std::pair(from, -1), std::pair(to, 1)}) {
      sums_.row(k) += sign * (x - anchors_.row(k));
      squares_ += sign * (x - anchors_.row(k)).squaredNorm();
      sizes_[k] += sign;
    }
    labels_[row] = to;
  }

  Matrix Centroids() const {
    Matrix centroids = anchors_;
    for (Index k = 0; k < centroids.rows(); ++k) {
      centroids.row(k) += sums_.row(k) / static_cast<double>(sizes_[k]);
    }
    return centroids;
  }

  Clustering Finish() && {
    double distortion = squares_;
    for (Index k = 0; k < sums_.rows(); ++k) {
      distortion -= sums_.row(k).squaredNorm() / static_cast<double>(sizes_[k]);
    }
    return {std::move(labels_), sizes_, Centroids(), std::max(0.0, distortion)};
  }

 private:
  Moments(std::vector<Index> labels, Matrix anchors)
      : labels_(std::move(labels)),
        sizes_(anchors.rows()),
        anchors_(std::move(anchors)) {
    for (const Index label : labels_) ++sizes_[label];
  }

  std::vector<Index> labels_;
  std::vector<Index> sizes_;
  Matrix anchors_;  // (K, N)
  Matrix sums_;     // (K, N)
  double squares_ = 0;
};

// Tells from the compressed rows alone which snapshots may have a nearer
// centroid than their own. With ⊥ for the part outside the subspace,
// |x - c|² = |z - z_c|² + |c⊥|² - 2 x⊥·c⊥ + |x⊥|², and Cauchy-Schwarz bounds
// how much the product can differ between two centroids.
class Screen {
 public:
  Screen(const Compression& compression, const Matrix& centroids)
      : compression_(compression), table_(FloatMatrix()) {
    const Matrix inside =
        compression.Reduce(centroids).leftCols(compression.size());
    table_ = CenterTable((inside / compression.unit()).cast<float>());
    const Matrix outside =
        (centroids - compression.LiftStates(inside)) / compression.unit();
    outside_squares_ = outside.rowwise().squaredNorm();
    outside_gaps_.resize(centroids.rows(), centroids.rows());
    for (Index k = 0; k < centroids.rows(); ++k) {
      SquaredDistances(outside.row(k).data(), outside,
                       outside_gaps_.row(k).data());
    }
    outside_gaps_ = outside_gaps_.cwiseSqrt();
  }

  std::vector<Index> Doubtful(Range rows,
                              const std::vector<Index>& labels) const {
    std::vector<Index> doubtful;
    std::vector<float> inside(table_.padded_size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto z = compression_.coordinates().row(i);
      table_.SquaredDistances(z.data(), inside.data());
      const Index own = labels[i];
      // Twice the sketch's estimate, which is noisy.
      const double outside = 2 * std::sqrt(compression_.leftovers()[i]);
      const double round_off = 1e-5 * std::sqrt(inside[own] * z.squaredNorm());
      const double to_beat = inside[own] + outside_squares_[own] + round_off;
      for (Index k = 0; k < outside_squares_.size(); ++k) {
        if (k != own && inside[k] + outside_squares_[k] -
                                2 * outside * outside_gaps_(own, k) <=
                            to_beat) {
          doubtful.push_back(i);
          break;
        }
      }
    }
    return doubtful;
  }

 private:
  const Compression& compression_;
  CenterTable table_;
  Vector outside_squares_;  // (K): |c⊥|².
  Matrix outside_gaps_;     // (K, K): |c⊥ - c'⊥|.
};

// A row, and its new cluster.
using Moves = std::vector<std::pair<Index, Index>>;

// The snapshots that have a nearer centroid than their own, by exact distances.
absl::StatusOr<Moves> FindMoves(const Compression& compression,
                                const Moments& moments,
                                const Progress& progress) {
  const Snapshots& data = compression.data();
  const Matrix centroids = moments.Centroids();
  const Screen screen(compression, centroids);
  const Blocks tiles(data.rows(), 4096);
  std::vector<std::vector<Index>> doubtful(tiles.count());
  ParallelFor(tiles.count(), [&](Index t) {
    doubtful[t] = screen.Doubtful(tiles[t], moments.labels());
  });
  std::vector<Index> rows;
  for (const auto& part : doubtful) {
    rows.insert(rows.end(), part.begin(), part.end());
  }
  Moves moves;
  const auto compare = [&](Range positions, const Matrix& squares) {
    for (Index i = 0; i < squares.rows(); ++i) {
      const Index row = rows[positions.begin + i];
      Index nearest = 0;
      if (squares.row(i).minCoeff(&nearest) <
          squares(i, moments.labels()[row])) {
        moves.emplace_back(row, nearest);
      }
    }
  };
  RETURN_IF_ERROR(ForEachDistances(data, rows, centroids,
                                   {progress, "checking clusters"}, compare));
  return moves;
}

// Lloyd's algorithm on the full data, reading only the doubtful snapshots.
absl::Status Polish(const Compression& compression, Moments& moments,
                    const Progress& progress) {
  const Snapshots& data = compression.data();
  // Each round lowers J, so the bound only guards against round-off cycles.
  for (int round = 0; round < 1000; ++round) {
    ASSIGN_OR_RETURN(const Moves moves,
                     FindMoves(compression, moments, progress));
    if (std::ssize(moves) <= data.rows() / 1000) break;
    for (const auto& [row, to] : moves) {
      ASSIGN_OR_RETURN(const Vector state, data.Read({row, row + 1}));
      moments.Move(row, state, to);
    }
  }
  return absl::OkStatus();
}

// Counts distinct snapshots, and stops at `enough`.
absl::StatusOr<Index> CountDistinct(const Snapshots& data, Index enough) {
  std::unordered_set<size_t> hashes;
  const Blocks tiles = Tiles({0, data.rows()}, data.cols());
  for (Index t = 0; t < tiles.count(); ++t) {
    ASSIGN_OR_RETURN(Matrix tile, data.Read(tiles[t]));
    tile.array() += 0.0;  // Turns -0 into 0.
    for (Index i = 0; i < tile.rows(); ++i) {
      hashes.insert(std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(tile.row(i).data()),
           tile.cols() * sizeof(double)}));
      if (std::ssize(hashes) == enough) return enough;
    }
  }
  return std::ssize(hashes);
}

}  // namespace

Vector Clustering::Mean() const {
  Vector offset = Vector::Zero(centroids.cols());
  for (Index k = 1; k < centroids.rows(); ++k) {
    offset +=
        static_cast<double>(sizes[k]) * (centroids.row(k) - centroids.row(0));
  }
  return centroids.row(0) + offset / static_cast<double>(labels.size());
}

double Clustering::Energy() const {
  const Vector mean = Mean();
  double energy = distortion;
  for (Index k = 0; k < centroids.rows(); ++k) {
    energy +=
        static_cast<double>(sizes[k]) * (centroids.row(k) - mean).squaredNorm();
  }
  return energy;
}

absl::Status CheckClusterable(const Snapshots& data, Index clusters) {
  if (data.rows() == 1) {
    return InvalidArgument(
        "the data has only one snapshot, and a model needs several. The first "
        "axis must be time");
  }
  if (clusters > data.rows()) {
    return InvalidArgument(
        "clusters is {}, but there are only {} snapshots: ask for fewer",
        clusters, data.rows());
  }
  const Index enough = std::max<Index>(2, clusters);
  ASSIGN_OR_RETURN(const Index distinct, CountDistinct(data, enough));
  if (distinct == enough) return absl::OkStatus();
  RETURN_IF_ERROR(CheckAllFinite(data));
  if (distinct == 1) {
    return InvalidArgument(
        "the data is constant: all {} snapshots are the same, so there is "
        "nothing to model",
        data.rows());
  }
  return InvalidArgument(
      "clusters is {}, but there are only {} distinct snapshots: ask for fewer",
      clusters, distinct);
}

absl::StatusOr<Clustering> Cluster(const Compression& compression,
                                   const KMeansOptions& options,
                                   const Progress& progress) {
  ASSIGN_OR_RETURN(KMeansResult rough,
                   KMeans(compression.coordinates(), options, progress));
  ASSIGN_OR_RETURN(
      Moments moments,
      Moments::Measure(compression.data(), std::move(rough.labels),
                       compression.LiftStates(rough.centers.cast<double>() *
                                              compression.unit()),
                       progress));
  if (options.clusters > 1 && options.method != KMeansMethod::kMinibatch) {
    RETURN_IF_ERROR(Polish(compression, moments, progress));
  }
  return std::move(moments).Finish();
}

absl::StatusOr<Clustering> ClusterByLabels(const Snapshots& data,
                                           std::vector<Index> labels,
                                           Index clusters,
                                           const Progress& progress) {
  std::vector<Index> first_members;
  for (const std::vector<Index>& members : MembersOf(labels, clusters)) {
    first_members.push_back(members.front());
  }
  ASSIGN_OR_RETURN(Matrix anchors,
                   data.Gather(first_members, {0, data.cols()}));
  ASSIGN_OR_RETURN(
      Moments moments,
      Moments::Measure(data, std::move(labels), std::move(anchors), progress));
  return std::move(moments).Finish();
}

std::vector<std::vector<Index>> MembersOf(const std::vector<Index>& labels,
                                          Index clusters) {
  std::vector<std::vector<Index>> members(clusters);
  for (Index i = 0; i < std::ssize(labels); ++i)
    members[labels[i]].push_back(i);
  return members;
}

}  // namespace orrery
