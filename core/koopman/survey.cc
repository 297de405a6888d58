#include "core/koopman/survey.h"

#include <algorithm>
#include <utility>

#include "core/metrics/hold_out.h"

namespace orrery::koopman {
namespace {

constexpr Index kJackknifeBlocks = 20;

// Adds `weights`ᵀ (k, rows) times the target's `rows`, less its mean, to
// `sums`.
absl::Status AddProducts(const Matrix& weights, const Target& target,
                         Range rows, MatrixRef sums) {
  const Blocks bands(target.values.cols(), 512);
  return TryParallelFor(bands.count(), [&](Index b) -> absl::Status {
    const Range band = bands[b];
    const Blocks tiles(rows, 256);
    Matrix buffer;
    Matrix centered;
    for (Index t = 0; t < tiles.count(); ++t) {
      ASSIGN_OR_RETURN(const MatrixView tile,
                       target.values.Read(tiles[t], band, buffer));
      centered = tile.rowwise() - target.mean.segment(band.begin, band.size());
      sums.middleCols(band.begin, band.size()) += TransposedTimes(
          weights.middleRows(tiles[t].begin - rows.begin, tile.rows()),
          centered);
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<Survey> SurveyPairs(const Lifting& lifting,
                                   const Matrix& directions,
                                   const Vector& psi_mean,
                                   const std::vector<Target>& targets,
                                   const Progress& progress) {
  const Index count = CountRows(lifting.pairs());
  const std::vector<Runs> blocks =
      SplitEvenly(lifting.pairs(), std::min(kJackknifeBlocks, count));
  const Index rank = directions.cols();
  Index width = 0;
  for (const Target& target : targets) width += 2 * target.values.cols();
  Survey survey = {std::vector<Moments>(blocks.size()), {}, {}};
  Stage work(progress, "fitting modes", count);

  // (r + 1, width): [ψ, 1]ᵀ times each target now and next, side by side.
  const auto over_block = [&](Index b) -> absl::StatusOr<Matrix> {
    Matrix sums = Matrix::Zero(rank + 1, width);
    for (const Range rows : lifting.Tiles(blocks[b])) {
      ASSIGN_OR_RETURN(Lifting::Tile tile, lifting.ReadPairs(rows));
      Matrix weights = Matrix::Ones(rows.size(), rank + 1);
      weights.leftCols(rank) =
          Times(tile.features.topRows(rows.size()), directions).rowwise() -
          psi_mean;
      survey.blocks[b] +=
          Moments::Of(std::move(tile.features), rows.size(), tile.offset);
      Index first = 0;
      for (const Target& target : targets) {
        for (const Index ahead : {Index{0}, lifting.lag}) {
          RETURN_IF_ERROR(AddProducts(
              weights, target, {rows.begin + ahead, rows.end + ahead},
              sums.middleCols(first, target.values.cols())));
          first += target.values.cols();
        }
      }
      RETURN_IF_ERROR(work.Advance(rows.size()));
    }
    return sums;
  };
  ASSIGN_OR_RETURN(
      Matrix means,
      SumTerms<Matrix>(std::ssize(blocks), (rank + 1) * width, over_block));
  means /= static_cast<double>(count);

  Index first = 0;
  for (const Target& target : targets) {
    for (std::vector<Association>* list : {&survey.now, &survey.next}) {
      const auto own = means.middleCols(first, target.values.cols());
      list->push_back({target.mean + own.row(rank), own.topRows(rank)});
      first += own.cols();
    }
  }
  return survey;
}

}  // namespace orrery::koopman
