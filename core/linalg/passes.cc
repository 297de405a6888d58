#include "core/linalg/passes.h"

#include "core/linalg/blas.h"

namespace orrery {
namespace {

// Enough rows for a product to run near its peak.
constexpr Index kProductRows = 128;

}  // namespace

absl::Status ForEachTile(
    const Snapshots& data, const Progress& progress, std::string_view stage,
    const std::function<void(Range rows, const MatrixView& tile)>& visit) {
  const Blocks tiles = Tiles({0, data.rows()}, data.cols());
  Stage work(progress, stage, tiles.count());
  return TryParallelFor(tiles.count(), [&](Index i) -> absl::Status {
    Matrix buffer;
    ASSIGN_OR_RETURN(const MatrixView tile,
                     data.Read(tiles[i], {0, data.cols()}, buffer));
    visit(tiles[i], tile);
    return work.Advance(1);
  });
}

absl::StatusOr<Vector> MeanOf(const Snapshots& data,
                              std::span<const Index> rows) {
  // About the first row, so that the mean of equal rows is exact.
  ASSIGN_OR_RETURN(const Vector first, data.Read({rows[0], rows[0] + 1}));
  const Index count = std::ssize(rows);
  ASSIGN_OR_RETURN(
      const Vector sum,
      CenteredRows(data, rows, first, {}, "").Combine(Matrix::Ones(count, 1)));
  return Vector(first + sum / static_cast<double>(count));
}

absl::StatusOr<Matrix> CenteredRows::Block(Range rows, Range cols) const {
  ASSIGN_OR_RETURN(Matrix block,
                   data_.Gather(rows_.subspan(rows.begin, rows.size()), cols));
  block.rowwise() -= center_.segment(cols.begin, cols.size());
  return block;
}

absl::StatusOr<CenteredRows::Projection> CenteredRows::Project(
    const Matrix& directions) const {
  Projection result = {Matrix::Zero(rows(), directions.rows()),
                       Vector::Zero(rows())};
  const Blocks tiles(rows(), kProductRows);
  const Blocks bands = Bands(cols());
  Stage work(progress_, stage_, tiles.count() * bands.count());
  RETURN_IF_ERROR(TryParallelFor(tiles.count(), [&](Index t) -> absl::Status {
    const Range tile = tiles[t];
    for (Index b = 0; b < bands.count(); ++b) {
      ASSIGN_OR_RETURN(const Matrix block, Block(tile, bands[b]));
      result.coordinates.middleRows(tile.begin, tile.size()) += TimesTransposed(
          block, directions.middleCols(bands[b].begin, bands[b].size()));
      result.squared_norms.segment(tile.begin, tile.size()) +=
          block.rowwise().squaredNorm().transpose();
      RETURN_IF_ERROR(work.Advance(1));
    }
    return absl::OkStatus();
  }));
  return result;
}

absl::StatusOr<Matrix> CenteredRows::Combine(const Matrix& amounts) const {
  Matrix result(amounts.cols(), cols());
  const Blocks stripes = Stripes(rows());
  const Blocks bands = Bands(cols());
  Stage work(progress_, stage_, rows() * bands.count());
  RETURN_IF_ERROR(TryParallelFor(bands.count(), [&](Index b) -> absl::Status {
    const auto over_stripe = [&](Index s) -> absl::StatusOr<Matrix> {
      Matrix sum = Matrix::Zero(amounts.cols(), bands[b].size());
      const Blocks tiles(stripes[s], kProductRows);
      for (Index t = 0; t < tiles.count(); ++t) {
        ASSIGN_OR_RETURN(const Matrix block, Block(tiles[t], bands[b]));
        sum += TransposedTimes(amounts.middleRows(tiles[t].begin, block.rows()),
                               block);
        RETURN_IF_ERROR(work.Advance(block.rows()));
      }
      return sum;
    };
    ASSIGN_OR_RETURN(result.middleCols(bands[b].begin, bands[b].size()),
                     ParallelSum<Matrix>({0, stripes.count()}, over_stripe));
    return absl::OkStatus();
  }));
  return result;
}

absl::StatusOr<Matrix> CenteredRows::RowGram() const {
  const Blocks bands(cols(), 512);
  Stage work(progress_, stage_, bands.count());
  return ParallelSum<Matrix>(
      {0, bands.count()}, [&](Index b) -> absl::StatusOr<Matrix> {
        ASSIGN_OR_RETURN(const Matrix block, Block({0, rows()}, bands[b]));
        Matrix gram = Matrix::Zero(rows(), rows());
        AddRowGram(block, gram);
        RETURN_IF_ERROR(work.Advance(1));
        return gram;
      });
}

}  // namespace orrery
