#include "core/koopman/lifting.h"

#include <algorithm>

#include "core/linalg/blas.h"

namespace orrery::koopman {
namespace {

// A kernel's whitener is, which halves the work of applying it.
bool IsUpperTriangular(const Matrix& matrix) {
  if (matrix.size() == 0 || matrix.rows() != matrix.cols()) return false;
  for (Index i = 1; i < matrix.rows(); ++i) {
    if (!matrix.row(i).head(i).isZero(0)) return false;
  }
  return true;
}

// term(0) + ... + term(count - 1), for terms of about `values` numbers. Large
// terms are formed two at a time, so that memory does not grow with the
// threads; their own products are parallel.
template <typename T, typename Term>
absl::StatusOr<T> SumTerms(Index count, Index values, const Term& term) {
  if (values <= Index{1} << 20) return ParallelSum<T>({0, count}, term);
  const Blocks waves(count, 2);
  ASSIGN_OR_RETURN(T sum, ParallelSum<T>(waves[0], term));
  for (Index i = 1; i < waves.count(); ++i) {
    ASSIGN_OR_RETURN(const T next, ParallelSum<T>(waves[i], term));
    sum += next;
  }
  return sum;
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
  const bool triangular = IsUpperTriangular(basis);
  const Blocks blocks(rows, 256);
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index i) -> absl::Status {
    auto out =
        features.middleRows(blocks[i].begin - rows.begin, blocks[i].size());
    ASSIGN_OR_RETURN(Matrix windows, embedding.Windows(coordinates, blocks[i]));
    out.rightCols(extra) = windows.leftCols(extra);
    const Matrix values = dictionary.Apply(std::move(windows));
    if (basis.size() > 0 && !triangular) {
      out.leftCols(size()) = Times(values, basis);
    } else {
      out.leftCols(size()) = values;
      if (triangular) MultiplyByUpper(out.leftCols(size()), basis);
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
