#include "core/cluster/lloyd.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/linalg/kernels.h"
#include "core/linalg/parallel.h"

namespace orrery {
namespace {

constexpr Index kBlockRows = 4096;

class Lloyd {
 public:
  Lloyd(const Points& points, FloatMatrix centers)
      : points_(points),
        blocks_(points.count(), kBlockRows),
        table_(std::move(centers)),
        labels_(points.count()),
        upper_(points.count()),
        lower_(points.count()) {
    sums_ = *ParallelSum<Matrix>(
        {0, blocks_.count()},
        [&](Index b) -> absl::StatusOr<Matrix> { return Start(blocks_[b]); });
  }

  // Moves the centres to their means, and the points to their nearest centres.
  // Returns how many points moved.
  Index Iterate() {
    const Index refilled = FillEmptyClusters();
    const FloatMatrix means = Means();
    shifts_ = (means - table_.centers()).rowwise().norm();
    table_ = CenterTable(means);
    std::vector<std::vector<Move>> moves(blocks_.count());
    ParallelFor(blocks_.count(),
                [&](Index b) { moves[b] = FindMoves(blocks_[b]); });
    Index moved = refilled;
    for (const std::vector<Move>& block : moves) {
      for (const Move& move : block) Apply(move);
      moved += std::ssize(block);
    }
    return moved;
  }

  KMeansResult Finish() && {
    FillEmptyClusters();
    return {std::move(labels_), Means()};
  }

 private:
  struct Move {
    Index point;
    Index to;
  };

  Index clusters() const { return table_.centers().rows(); }
  Index width() const { return points_.rows.cols(); }
  double Mass(Index k) const { return sums_(k, width()); }
  double Count(Index k) const { return sums_(k, width() + 1); }

  void Add(Index point, double sign, Index k, Matrix& sums) const {
    const double weight = sign * points_.weight(point);
    sums.row(k).head(width()) +=
        weight * points_.rows.row(point).cast<double>();
    sums(k, width()) += weight;
    sums(k, width() + 1) += sign;
  }

  Index Search(Index point, std::vector<float>& scratch) {
    const auto nearest = table_.FindNearest(points_[point], scratch.data());
    upper_[point] = std::sqrt(nearest.first);
    lower_[point] = std::sqrt(nearest.second);
    return nearest.center;
  }

  Matrix Start(Range block) {
    Matrix sums = Matrix::Zero(clusters(), width() + 2);
    std::vector<float> scratch(table_.padded_size());
    for (Index i = block.begin; i < block.end; ++i) {
      labels_[i] = Search(i, scratch);
      Add(i, 1, labels_[i], sums);
    }
    return sums;
  }

  std::vector<Move> FindMoves(Range block) {
    const float largest_shift = shifts_.maxCoeff();
    // Two loops: the first has no branch to mispredict, and the second can ask
    // for its rows ahead of time.
    std::vector<Index> doubtful(block.size());
    Index count = 0;
    for (Index i = block.begin; i < block.end; ++i) {
      upper_[i] += shifts_[labels_[i]];
      lower_[i] -= largest_shift;
      doubtful[count] = i;
      count += upper_[i] > lower_[i] ? 1 : 0;
    }
    std::vector<float> scratch(table_.padded_size());
    std::vector<Move> moves;
    for (Index d = 0; d < count; ++d) {
      const float* ahead = points_[doubtful[std::min(d + 4, count - 1)]];
      for (Index j = 0; j < width(); j += 16) __builtin_prefetch(ahead + j);
      const Index point = doubtful[d];
      const Index nearest = Search(point, scratch);
      if (nearest != labels_[point]) moves.push_back({point, nearest});
    }
    return moves;
  }

  void Apply(const Move& move) {
    Add(move.point, -1, labels_[move.point], sums_);
    Add(move.point, 1, move.to, sums_);
    labels_[move.point] = move.to;
  }

  Index FillEmptyClusters() {
    Index filled = 0;
    for (Index k = 0; k < clusters(); ++k) {
      if (Count(k) > 0) continue;
      Index furthest = -1;
      float largest = 0;
      for (Index i = 0; i < points_.count(); ++i) {
        const float distance = SquaredDistance(
            points_[i], table_.centers().row(labels_[i]).data(), width());
        if (distance > largest && Count(labels_[i]) > 1) {
          furthest = i;
          largest = distance;
        }
      }
      if (furthest < 0) break;
      sums_.row(k).setZero();
      Apply({furthest, k});
      lower_[furthest] = -1;
      ++filled;
    }
    return filled;
  }

  FloatMatrix Means() const {
    FloatMatrix means = table_.centers();
    for (Index k = 0; k < clusters(); ++k) {
      if (Count(k) == 0) continue;
      means.row(k) = (sums_.row(k).head(width()) / Mass(k)).cast<float>();
    }
    return means;
  }

  const Points& points_;
  Blocks blocks_;
  CenterTable table_;
  std::vector<Index> labels_;
  // Bounds on each point's distance to its own centre, and to any other.
  std::vector<float> upper_, lower_;
  // (K, n + 2): each cluster's weighted sum, its weight and its size.
  Matrix sums_;
  Eigen::VectorXf shifts_;  // (K): how far each centre just moved.
};

}  // namespace

FloatMatrix SeedCenters(const Points& points, Index clusters, Random& random) {
  const Index tries = 2 + static_cast<Index>(std::log(clusters));
  FloatMatrix centers(clusters, points.rows.cols());
  std::vector<float> nearest(points.count(), std::numeric_limits<float>::max());
  std::vector<float> chances(points.count());
  for (Index i = 0; i < points.count(); ++i) {
    chances[i] = static_cast<float>(points.weight(i));
  }
  FloatMatrix distances;  // (M, candidates, padded)
  for (Index k = 0; k < clusters; ++k) {
    const CenterTable candidates(points.rows(
        random.Stratified(chances, k == 0 ? 1 : tries), Eigen::all));
    const Index count = candidates.centers().rows();
    distances.resize(points.count(), candidates.padded_size());
    std::vector<double> costs(count);
    for (Index i = 0; i < points.count(); ++i) {
      candidates.SquaredDistances(points[i], distances.row(i).data());
      for (Index c = 0; c < count; ++c) {
        costs[c] += points.weight(i) * std::min(nearest[i], distances(i, c));
      }
    }
    const Index best = std::ranges::min_element(costs) - costs.begin();
    centers.row(k) = candidates.centers().row(best);
    for (Index i = 0; i < points.count(); ++i) {
      nearest[i] = std::min(nearest[i], distances(i, best));
      chances[i] = static_cast<float>(points.weight(i) * nearest[i]);
    }
  }
  return centers;
}

absl::StatusOr<KMeansResult> RunLloyd(const Points& points, FloatMatrix centers,
                                      double tolerance, int most_iterations,
                                      const Progress& progress) {
  Lloyd lloyd(points, std::move(centers));
  const double settled = tolerance * static_cast<double>(points.count());
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    RETURN_IF_ERROR(progress.Report(
        "clustering", static_cast<double>(iteration) / most_iterations));
    if (static_cast<double>(lloyd.Iterate()) <= settled) break;
  }
  return std::move(lloyd).Finish();
}

FloatMatrix RunMinibatch(const Points& points, FloatMatrix centers,
                         Random& random) {
  constexpr int kBatches = 100;
  const Index batch = std::max<Index>(1024, 16 * centers.rows());
  std::vector<float> seen(centers.rows());
  for (int b = 0; b < kBatches; ++b) {
    const CenterTable table(centers);
    std::vector<float> scratch(table.padded_size());
    for (const Index i : random.Stratified(points.count(), batch)) {
      const int k = table.FindNearest(points[i], scratch.data()).center;
      centers.row(k) += (points.rows.row(i) - centers.row(k)) / ++seen[k];
    }
  }
  return centers;
}

std::vector<float> NearestSquaredDistances(const Points& points,
                                           const FloatMatrix& centers) {
  const CenterTable table(centers);
  std::vector<float> distances(points.count());
  const Blocks blocks(points.count(), kBlockRows);
  ParallelFor(blocks.count(), [&](Index b) {
    std::vector<float> scratch(table.padded_size());
    for (Index i = blocks[b].begin; i < blocks[b].end; ++i) {
      distances[i] = table.FindNearest(points[i], scratch.data()).first;
    }
  });
  return distances;
}

}  // namespace orrery
