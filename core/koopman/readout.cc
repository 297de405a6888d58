#include "core/koopman/readout.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/evaluate/split.h"
#include "core/linalg/spectral.h"

namespace orrery::koopman {
namespace {

// The mean of ψᵀ F, with F about its mean if the targets are centred. It takes
// over the covariance, which is as wide as F.
Matrix MeanProduct(const Reduced& psi, Association& target) {
  Matrix product = std::move(target.covariance);
  if (!psi.centering.targets) product += TransposedTimes(psi.mean, target.mean);
  if (psi.turn.size() == 0) return product;
  return (product + TransposedTimes(psi.turn, QuarterTurn(product))) / 2;
}

Affine WithOffset(const Reduced& psi, Matrix matrix,
                  const Vector& target_mean) {
  Vector offset = Vector::Zero(matrix.cols());
  if (psi.centering.targets) offset = target_mean;
  if (psi.centering.features) offset -= Times(psi.mean, matrix);
  return {std::move(matrix), std::move(offset)};
}

constexpr Index kJackknifeBlocks = 20;

// Pairs that start at consecutive rows, within one block of the jackknife.
struct PairTile {
  Range rows;
  size_t block;
};

// The tiles in batches of about `pairs` pairs.
std::vector<std::vector<PairTile>> BatchTiles(const Lifting& lifting,
                                              const std::vector<Runs>& blocks,
                                              Index pairs) {
  std::vector<std::vector<PairTile>> batches;
  Index room = 0;
  for (size_t b = 0; b < blocks.size(); ++b) {
    for (const Range rows : lifting.Tiles(blocks[b])) {
      if (room <= 0) {
        batches.emplace_back();
        room = pairs;
      }
      batches.back().push_back({rows, b});
      // A tile's moments take as much memory as that many pairs.
      room -= std::max(rows.size(), 2 * lifting.size());
    }
  }
  return batches;
}

// What a batch adds to the sums.
struct BatchWeights {
  std::vector<Index> rows;  // Rising: those at either end of a pair.
  // (rows, 2 (r + 1)): [ψ, 1] of the pair that starts there, and then of the
  // pair that ends there; zero if there is none.
  Matrix weights;
  std::vector<Moments> moments;  // Of each tile.
};

absl::StatusOr<BatchWeights> WeighBatch(const Regressors& on,
                                        const std::vector<PairTile>& tiles) {
  const Lifting& lifting = on.lifting;
  std::vector<Index> ends[2];
  for (const PairTile& tile : tiles) {
    for (Index row = tile.rows.begin; row < tile.rows.end; ++row) {
      ends[0].push_back(row);
      ends[1].push_back(row + lifting.lag);
    }
  }
  BatchWeights batch;
  std::ranges::set_union(ends[0], ends[1], std::back_inserter(batch.rows));
  const Index width = on.directions.cols() + 1;
  batch.weights.setZero(std::ssize(batch.rows), 2 * width);
  batch.moments.resize(tiles.size());
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(tiles), [&](Index t) -> absl::Status {
        const Range rows = tiles[t].rows;
        ASSIGN_OR_RETURN(Lifting::Tile tile, lifting.ReadPairs(rows));
        Matrix weights = Matrix::Ones(rows.size(), width);
        weights.leftCols(width - 1) =
            Times(tile.features.topRows(rows.size()), on.directions).rowwise() -
            on.psi.mean;
        for (const Range run : Intersect(on.skipped, rows))
          weights.middleRows(run.begin - rows.begin, run.size()).setZero();
        for (const Index end : {0, 1}) {
          const auto first = std::ranges::lower_bound(
              batch.rows, rows.begin + end * lifting.lag);
          batch.weights.block(first - batch.rows.begin(), end * width,
                              rows.size(), width) = weights;
        }
        batch.moments[t] =
            Moments::Of(std::move(tile.features), rows.size(), tile.offset);
        return absl::OkStatus();
      }));
  return batch;
}

}  // namespace

Reduced Reduced::Of(const Operator& op, const Moments& moments,
                    const Matrix& xx, Estimator estimator,
                    Centering centering) {
  const Matrix& u = op.directions;
  Reduced psi = {estimator,
                 centering,
                 {op.transition, Vector::Zero(op.rank())},
                 Times(moments.mean_x, u),
                 TransposedTimes(u, Times(xx, u)),
                 TurnWithin(moments.turn, u)};
  if (centering.features) {
    psi.step.offset = Times(moments.mean_y, u) - Times(psi.mean, op.transition);
  }
  return psi;
}

absl::StatusOr<Affine> Reduced::Decoder(Association now) const {
  ASSIGN_OR_RETURN(const Matrix whitener, Whitener(covariance));
  return WithOffset(
      *this,
      Times(TimesTransposed(whitener, whitener), MeanProduct(*this, now)),
      now.mean);
}

absl::StatusOr<Affine> Reduced::Readout(const Association& now,
                                        Association next) const {
  if (estimator != Estimator::kTotalLeastSquares) {
    return WithOffset(*this, MeanProduct(*this, next), next.mean);
  }
  // A regression of the next F would bring the false decay back.
  ASSIGN_OR_RETURN(const Affine decoder, Decoder(now));
  return step.Then(decoder);
}

absl::StatusOr<std::vector<Associations>> AssociatePairs(
    const std::vector<Regressors>& regressors,
    const std::vector<Target>& targets, const Progress& progress) {
  const Lifting& lifting = regressors[0].lifting;
  const Index count = CountRows(lifting.pairs());
  const std::vector<Runs> blocks =
      SplitEvenly(lifting.pairs(), std::min(kJackknifeBlocks, count));
  std::vector<Associations> found(
      regressors.size(), {std::vector<Moments>(blocks.size()), {}, {}});
  // For each target, the weights of all batches times it: (2 (r + 1), m) for
  // each of the regressors in turn.
  std::vector<Matrix> sums(targets.size());
  // A batch's weights may take as much memory as its sums do anyway.
  const auto batches =
      BatchTiles(lifting, blocks,
                 std::max((1 << 20) / (regressors[0].directions.cols() + 1),
                          targets[0].values.cols()));
  for (size_t i = 0; i < batches.size(); ++i) {
    const Progress within = progress.Part(i, batches.size());
    BatchWeights batch;
    Matrix weights;
    for (size_t k = 0; k < regressors.size(); ++k) {
      ASSIGN_OR_RETURN(batch, WeighBatch(regressors[k], batches[i]));
      for (size_t t = 0; t < batches[i].size(); ++t)
        found[k].blocks[batches[i][t].block] += batch.moments[t];
      weights.conservativeResize(batch.weights.rows(),
                                 weights.cols() + batch.weights.cols());
      weights.rightCols(batch.weights.cols()) = batch.weights;
    }
    for (size_t j = 0; j < targets.size(); ++j) {
      ASSIGN_OR_RETURN(Matrix part,
                       CenteredRows(targets[j].values, batch.rows,
                                    targets[j].mean, within, "fitting modes")
                           .Combine(weights));
      if (i > 0) part += sums[j];
      sums[j] = std::move(part);
    }
  }

  const Matrix turn = lifting.Turn();
  for (Moments& block : found[0].blocks) block.turn = turn;

  // From the end, so that memory is given back as it is copied.
  for (size_t j = 0; j < targets.size(); ++j) {
    Matrix& rest = sums[j];
    for (Index k = std::ssize(regressors) - 1; k >= 0; --k) {
      const Index rank = regressors[k].directions.cols();
      const auto pairs =
          static_cast<double>(count - CountRows(regressors[k].skipped));
      for (auto* list : {&found[k].next, &found[k].now}) {
        const Index first = rest.rows() - rank - 1;
        list->push_back({targets[j].mean + rest.row(first + rank) / pairs,
                         rest.middleRows(first, rank) / pairs});
        rest.conservativeResize(first, Eigen::NoChange);
      }
    }
  }
  return found;
}

}  // namespace orrery::koopman
