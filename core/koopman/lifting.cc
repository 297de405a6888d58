#include "core/koopman/lifting.h"

#include <algorithm>

#include "core/linalg/blas.h"

namespace orrery::koopman {
namespace {

// a b, skipping the rows of zeros that end a band of b's columns. That halves
// the work for a kernel's whitener, which is triangular.
void MultiplyBands(const Matrix& a, const Matrix& b, MatrixRef out) {
  const Blocks bands(b.cols(), 128);
  for (Index i = 0; i < bands.count(); ++i) {
    const auto band = b.middleCols(bands[i].begin, bands[i].size());
    Index depth = b.rows();
    while (depth > 1 && band(depth - 1, band.cols() - 1) == 0 &&
           band.row(depth - 1).isZero(0))
      --depth;
    out.middleCols(bands[i].begin, band.cols()) =
        Times(a.leftCols(depth), band.topRows(depth));
  }
}

}  // namespace

Index Lifting::size() const {
  return basis.size() > 0 ? basis.cols()
                          : dictionary.Count(embedding.window_size());
}

Runs Lifting::pairs() const {
  return PairStarts(coordinates.extents(), embedding.delays.span(), lag);
}

Lifting Lifting::Combined(const Matrix& combinations) const {
  Lifting combined = *this;
  combined.basis = basis.size() > 0 ? Times(basis, combinations) : combinations;
  return combined;
}

absl::StatusOr<Matrix> Lifting::Read(Range rows) const {
  const Index extra = with_coordinates ? coordinates.cols() : 0;
  Matrix features(rows.size(), size() + extra);
  const Blocks blocks(rows, 256);
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index i) -> absl::Status {
    auto out =
        features.middleRows(blocks[i].begin - rows.begin, blocks[i].size());
    ASSIGN_OR_RETURN(Matrix windows, embedding.Windows(coordinates, blocks[i]));
    out.rightCols(extra) = windows.leftCols(extra);
    const Matrix values = dictionary.Apply(std::move(windows));
    if (basis.size() > 0) {
      MultiplyBands(values, basis, out.leftCols(size()));
    } else {
      out.leftCols(size()) = values;
    }
    return absl::OkStatus();
  }));
  return features;
}

absl::StatusOr<Lifting::Tile> Lifting::ReadPairs(Range rows) const {
  if (lag <= rows.size()) {
    ASSIGN_OR_RETURN(Matrix features, Read({rows.begin, rows.end + lag}));
    return Tile{std::move(features), lag};
  }
  ASSIGN_OR_RETURN(const Matrix x, Read(rows));
  ASSIGN_OR_RETURN(const Matrix y, Read({rows.begin + lag, rows.end + lag}));
  Matrix features(2 * x.rows(), x.cols());
  features << x, y;
  return Tile{std::move(features), x.rows()};
}

Runs Lifting::Tiles(const Runs& pairs) const {
  return CutRuns(pairs, size() > 512 ? 2500 : 1024);
}

absl::StatusOr<Moments> Lifting::Accumulate(const Runs& pairs,
                                            Stage& work) const {
  const Runs tiles = Tiles(pairs);
  if (tiles.empty()) return Moments();
  return SumTerms<Moments>(std::ssize(tiles), 3 * size() * size(),
                           [&](Index t) -> absl::StatusOr<Moments> {
                             ASSIGN_OR_RETURN(Tile tile, ReadPairs(tiles[t]));
                             RETURN_IF_ERROR(work.Advance(tiles[t].size()));
                             return Moments::Of(std::move(tile.features),
                                                tiles[t].size(), tile.offset);
                           });
}

}  // namespace orrery::koopman
