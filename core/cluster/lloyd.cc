#include "core/cluster/lloyd.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/linalg/kernels.h"
#include "core/linalg/parallel.h"

namespace orrery {
namespace {

constexpr Index kBlockRows = 4096;

std::vector<Index> IndicesIn(Range range) {
  std::vector<Index> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return indices;
}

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
    AddScaled(points_[point], width(), weight, &sums(k, 0));
    sums(k, width()) += weight;
    sums(k, width() + 1) += sign;
  }

  // Finds the nearest centres of the listed points, and renews their bounds.
  std::vector<CenterTable::Nearest> Search(std::span<const Index> listed) {
    auto found = table_.FindNearest(points_.rows, listed);
    for (size_t i = 0; i < listed.size(); ++i) {
      upper_[listed[i]] = std::sqrt(found[i].first);
      lower_[listed[i]] = std::sqrt(found[i].second);
    }
    return found;
  }

  Matrix Start(Range block) {
    Matrix sums = Matrix::Zero(clusters(), width() + 2);
    const auto found = Search(IndicesIn(block));
    for (Index i = block.begin; i < block.end; ++i) {
      labels_[i] = found[i - block.begin].center;
      Add(i, 1, labels_[i], sums);
    }
    return sums;
  }

  std::vector<Move> FindMoves(Range block) {
    const float largest_shift = shifts_.maxCoeff();
    // Listing the doubtful points first leaves no branch to mispredict.
    std::vector<Index> doubtful(block.size());
    Index count = 0;
    for (Index i = block.begin; i < block.end; ++i) {
      upper_[i] += shifts_[labels_[i]];
      lower_[i] -= largest_shift;
      doubtful[count] = i;
      count += upper_[i] > lower_[i] ? 1 : 0;
    }
    const auto found = Search(std::span(doubtful).first(count));
    std::vector<Move> moves;
    for (Index d = 0; d < count; ++d) {
      if (found[d].center == labels_[doubtful[d]]) continue;
      moves.push_back({doubtful[d], found[d].center});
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
      UnwindIfStopped();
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

// The points, laid out so that distances to a few candidates fill whole vectors
// however short the rows are.
class PointTable {
 public:
  explicit PointTable(const Points& points) : blocks_(points.count(), 240) {
    for (Index b = 0; b < blocks_.count(); ++b) {
      tables_.emplace_back(
          points.rows.middleRows(blocks_[b].begin, blocks_[b].size()));
    }
  }

  // Sets the first M columns of `out` (candidates, padded M).
  void SquaredDistances(const FloatMatrix& candidates, FloatMatrix& out) const {
    out.resize(candidates.rows(), blocks_[blocks_.count() - 1].begin +
                                      tables_.back().padded_size());
    for (Index b = 0; b < blocks_.count(); ++b) {
      for (Index c = 0; c < candidates.rows(); ++c) {
        tables_[b].SquaredDistances(candidates.row(c).data(),
                                    &out(c, blocks_[b].begin));
      }
    }
  }

 private:
  Blocks blocks_;  // Each but the last fills its padding exactly.
  std::vector<CenterTable> tables_;
};

}  // namespace

FloatMatrix SeedCenters(const Points& points, Index clusters, Random& random) {
  using Row = Eigen::RowVectorXf;
  const Index count = points.count();
  const Index tries = 2 + static_cast<Index>(std::log(clusters));
  const PointTable table(points);
  const Row weights = points.weights.empty()
                          ? Row(Row::Ones(count))
                          : Row(Row::Map(points.weights.data(), count));
  FloatMatrix centers(clusters, points.rows.cols());
  Row nearest = Row::Constant(count, std::numeric_limits<float>::max());
  Row chances = weights;
  FloatMatrix distances;
  for (Index k = 0; k < clusters; ++k) {
    UnwindIfStopped();
    const FloatMatrix candidates = points.rows(
        random.Stratified(std::span(chances.data(), count), k == 0 ? 1 : tries),
        Eigen::all);
    table.SquaredDistances(candidates, distances);
    std::vector<float> costs(candidates.rows());
    for (Index c = 0; c < candidates.rows(); ++c) {
      costs[c] = distances.row(c).head(count).cwiseMin(nearest).dot(weights);
    }
    const Index best = std::ranges::min_element(costs) - costs.begin();
    centers.row(k) = candidates.row(best);
    nearest = nearest.cwiseMin(distances.row(best).head(count));
    chances = weights.cwiseProduct(nearest);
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
    UnwindIfStopped();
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
    const auto found = table.FindNearest(points.rows, IndicesIn(blocks[b]));
    std::ranges::transform(found, distances.begin() + blocks[b].begin,
                           &CenterTable::Nearest::first);
  });
  return distances;
}

}  // namespace orrery
