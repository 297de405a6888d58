#include "core/linalg/pass_kernels.h"

#include <algorithm>
#include <utility>

#include "core/base/pages.h"
#include "core/data/snapshots.h"
#include "core/linalg/blas.h"
#include "core/linalg/kernels.h"
#include "core/linalg/tiles.h"

namespace orrery {
namespace {

// The columns of a tile. With 96 rows, it stays in the second-level cache.
constexpr Index kBandValues = 1024;
constexpr Index kTileRows = 96;
// Rows of more values than this are shared between threads along their length.
constexpr Index kLongRow = 32 * kBandValues;

Blocks RowTiles(Range positions, Index cols) {
  return {positions, std::clamp<Index>((1 << 15) / cols, kTileRows, 4096)};
}

// One thread's view of a pass's rows, with its buffers.
class TileReader {
 public:
  TileReader(const Snapshots& data, const PassInput& input)
      : data_(data), input_(input) {}

  // Calls visit(position, values) on each run of consecutive rows among
  // `positions` of the list. Values are read in place where they can be.
  template <typename Visit>
  absl::Status ForEachRun(Range positions, Range band, const Visit& visit) {
    const RowList& rows = input_.rows;
    for (Index i = positions.begin; i < positions.end;) {
      Index run = 1;
      while (i + run < positions.end && rows[i + run] == rows[i] + run) ++run;
      ASSIGN_OR_RETURN(const MatrixView values,
                       data_.Read({rows[i], rows[i] + run}, band, buffer_));
      visit(i, values);
      i += run;
    }
    return absl::OkStatus();
  }

  // Sets `tile` to that block of X, times the scale.
  template <typename T>
  absl::Status Center(Range positions, Range band, MatrixOf<T>& tile) {
    tile.resize(positions.size(), band.size());
    return ForEachRun(positions, band, [&](Index i, const MatrixView& values) {
      CenterRows(values, input_.center.data() + band.begin, input_.scale,
                 tile.row(i - positions.begin).data());
    });
  }

  Matrix doubles;
  FloatMatrix floats;
  FloatMatrix product;

 private:
  const Snapshots& data_;
  const PassInput& input_;
  Matrix buffer_;
};

// Fills `out` (n, m) with sums over the values, which add(reader, tile, band,
// sums) adds to `sums` (tile, m).
template <typename T, typename Add>
absl::Status SumOverValues(const Snapshots& data, const PassInput& input,
                           PassStage stage, MatrixOf<T>& out, const Add& add) {
  const Blocks tiles = RowTiles({0, input.rows.size()}, data.cols());
  const Blocks stretches(data.cols(), kLongRow);
  Stage work(stage.progress, stage.name, tiles.count() * stretches.count());
  return TryParallelFor(tiles.count(), [&](Index t) -> absl::Status {
    const auto over_stretch = [&](Index s) -> absl::StatusOr<Matrix> {
      TileReader reader(data, input);
      Matrix sums = Matrix::Zero(tiles[t].size(), out.cols());
      const Blocks bands(stretches[s], kBandValues);
      for (Index b = 0; b < bands.count(); ++b) {
        RETURN_IF_ERROR(add(reader, tiles[t], bands[b], sums));
      }
      RETURN_IF_ERROR(work.Advance(1));
      return sums;
    };
    ASSIGN_OR_RETURN(const Matrix sums,
                     ParallelSum<Matrix>({0, stretches.count()}, over_stretch));
    out.middleRows(tiles[t].begin, sums.rows()) = sums.cast<T>();
    return absl::OkStatus();
  });
}

struct ValueSums {
  Matrix sums;     // (m, N)
  Vector squares;  // One for each band.

  void operator+=(const ValueSums& other) {
    sums += other.sums;
    squares += other.squares;
  }
};

// Sums (m, N) over the rows, which add(reader, tile, band, sums, squares) adds
// to `sums` (m, band) and to the number `squares`.
template <typename Add>
absl::StatusOr<PassOutput> SumOverRows(const Snapshots& data,
                                       const PassInput& input, PassStage stage,
                                       Index m, const Add& add) {
  const Index rows = input.rows.size();
  const Blocks bands(data.cols(), kBandValues);
  Stage work(stage.progress, stage.name, rows * bands.count());
  const auto add_bands = [&](Range positions, Range which,
                             ValueSums& out) -> absl::Status {
    TileReader reader(data, input);
    const Blocks tiles = RowTiles(positions, data.cols());
    for (Index t = 0; t < tiles.count(); ++t) {
      for (Index b = which.begin; b < which.end; ++b) {
        RETURN_IF_ERROR(
            add(reader, tiles[t], bands[b],
                out.sums.middleCols(bands[b].begin, bands[b].size()),
                out.squares[b]));
      }
      RETURN_IF_ERROR(work.Advance(tiles[t].size() * which.size()));
    }
    return absl::OkStatus();
  };
  const auto zeros = [&] {
    ValueSums empty = {LargeMatrix<double>(m, data.cols()),
                       Vector::Zero(bands.count())};
    const Blocks parts(empty.sums.size(), 1 << 20);
    ParallelFor(parts.count(), [&](Index i) {
      std::fill_n(empty.sums.data() + parts[i].begin, parts[i].size(), 0.0);
    });
    return empty;
  };

  ValueSums all;
  if (data.cols() <= kLongRow && rows > 0) {
    const Blocks stripes = Stripes(rows);
    const auto over_stripe = [&](Index s) -> absl::StatusOr<ValueSums> {
      ValueSums part = zeros();
      RETURN_IF_ERROR(add_bands(stripes[s], {0, bands.count()}, part));
      return part;
    };
    ASSIGN_OR_RETURN(all,
                     ParallelSum<ValueSums>({0, stripes.count()}, over_stripe));
  } else {
    // Partial sums would be large, so threads add to their own columns of one.
    // They go down the file together, a wave of rows at a time.
    all = zeros();
    const Blocks waves(rows, 6 * kTileRows);
    for (Index w = 0; w < waves.count(); ++w) {
      RETURN_IF_ERROR(TryParallelFor(bands.count(), [&](Index b) {
        return add_bands(waves[w], {b, b + 1}, all);
      }));
    }
  }
  return PassOutput{.by_value = std::move(all.sums),
                    .total = Matrix::Constant(1, 1, all.squares.sum())};
}

absl::StatusOr<PassOutput> RunProject(const Snapshots& data,
                                      const PassInput& input, PassStage stage) {
  const Index m = input.by_value.rows();
  PassOutput out = {.by_row = Matrix(input.rows.size(), m + 1)};
  const auto add = [&](TileReader& reader, Range tile, Range band,
                       Matrix& sums) -> absl::Status {
    RETURN_IF_ERROR(reader.Center(tile, band, reader.doubles));
    sums.col(m) += reader.doubles.rowwise().squaredNorm();
    if (m > 0) {
      AddTimesTransposed(reader.doubles,
                         input.by_value.middleCols(band.begin, band.size()),
                         sums.leftCols(m));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(SumOverValues(data, input, stage, out.by_row, add));
  return out;
}

// The short float32 sums of each band are added in float64.
absl::StatusOr<PassOutput> RunFloats(const Snapshots& data,
                                     const PassInput& input, PassStage stage) {
  const Index m = input.by_value.rows();
  const NarrowMatrix<float> factor(input.by_value.transpose());
  PassOutput out = {.floats_by_row = LargeMatrix<float>(
                        input.rows.size(), m > 0 ? m : data.cols())};
  const auto add = [&](TileReader& reader, Range tile, Range band,
                       Matrix& sums) -> absl::Status {
    RETURN_IF_ERROR(reader.Center(tile, band, reader.floats));
    if (m == 0) {
      sums.middleCols(band.begin, band.size()) = reader.floats.cast<double>();
    } else {
      factor.Apply(reader.floats, reader.product, band.begin);
      sums += reader.product.leftCols(m).cast<double>();
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(SumOverValues(data, input, stage, out.floats_by_row, add));
  return out;
}

absl::StatusOr<PassOutput> RunDistances(const Snapshots& data,
                                        const PassInput& input,
                                        PassStage stage) {
  const Matrix& centers = input.by_value;
  PassOutput out = {.by_row = Matrix(input.rows.size(), centers.rows())};
  const auto add = [&](TileReader& reader, Range tile, Range band,
                       Matrix& sums) {
    Vector squares(centers.rows());
    return reader.ForEachRun(tile, band, [&](Index i, const MatrixView& run) {
      for (Index j = 0; j < run.rows(); ++j) {
        SquaredDistances(run.row(j).data(),
                         centers.middleCols(band.begin, band.size()),
                         squares.data());
        sums.row(i + j - tile.begin) += squares;
      }
    });
  };
  RETURN_IF_ERROR(SumOverValues(data, input, stage, out.by_row, add));
  return out;
}

absl::StatusOr<PassOutput> RunPicks(const Snapshots& data,
                                    const PassInput& input,
                                    PassStage /*stage*/) {
  const std::span<const Index> picks = input.picks;
  PassOutput out = {.by_row =
                        Matrix::Zero(input.rows.size(), std::ssize(picks))};
  const Index cols = data.cols();
  // A read costs as much as a few hundred more values in it.
  const bool sparse = cols > 256 * std::ssize(picks);
  const auto pick = [&](Index i) -> absl::Status {
    const Range row = {input.rows[i], input.rows[i] + 1};
    Matrix buffer;
    Range held;
    const double* values = nullptr;
    for (Index p = 0; p < std::ssize(picks); ++p) {
      const Index j = picks[p];
      if (j < 0 || j >= cols) continue;
      if (j < held.begin || j >= held.end) {
        held = sparse ? Range{j, j + 1} : Range{0, cols};
        ASSIGN_OR_RETURN(const MatrixView view, data.Read(row, held, buffer));
        values = view.data();
      }
      out.by_row(i, p) = values[j - held.begin];
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(TryParallelFor(input.rows.size(), pick));
  return out;
}

absl::StatusOr<PassOutput> RunCombine(const Snapshots& data,
                                      const PassInput& input, PassStage stage) {
  return SumOverRows(
      data, input, stage, input.by_row.cols(),
      [&](TileReader& reader, Range tile, Range band, MatrixRef sums,
          double& /*squares*/) -> absl::Status {
        RETURN_IF_ERROR(reader.Center(tile, band, reader.doubles));
        AddTransposedTimes(input.by_row.middleRows(tile.begin, tile.size()),
                           reader.doubles, sums);
        return absl::OkStatus();
      });
}

absl::StatusOr<PassOutput> RunColumnSums(const Snapshots& data,
                                         const PassInput& input,
                                         PassStage stage) {
  return SumOverRows(
      data, input, stage, 2,
      [&](TileReader& reader, Range tile, Range band, MatrixRef sums,
          double& /*squares*/) -> absl::Status {
        RETURN_IF_ERROR(reader.Center(tile, band, reader.doubles));
        for (const auto& row : reader.doubles.rowwise()) {
          sums.row(0) += row;
          sums.row(1) += row.cwiseAbs2();
        }
        return absl::OkStatus();
      });
}

absl::StatusOr<PassOutput> RunGroupSums(const Snapshots& data,
                                        const PassInput& input,
                                        PassStage stage) {
  const Matrix& anchors = input.by_value;
  const bool grouped = input.by_row.size() > 0;
  return SumOverRows(
      data, input, stage, anchors.rows(),
      [&](TileReader& reader, Range tile, Range band, MatrixRef sums,
          double& squares) {
        double own = 0;
        absl::Status status =
            reader.ForEachRun(tile, band, [&](Index i, const MatrixView& run) {
              for (Index j = 0; j < run.rows(); ++j) {
                const auto k =
                    grouped ? static_cast<Index>(input.by_row(i + j, 0)) : 0;
                own += AddDeviation(run.row(j).data(), &anchors(k, band.begin),
                                    band.size(), sums.row(k).data());
              }
            });
        squares += own;
        return status;
      });
}

absl::StatusOr<PassOutput> RunRowGram(const Snapshots& data,
                                      const PassInput& input, PassStage stage) {
  const Index n = input.rows.size();
  // A large matrix is formed once, and threads share each product instead.
  const Index parts = n > 1024 ? 1 : 32;
  const Blocks stretches(data.cols(),
                         std::max<Index>(512, data.cols() / parts + 1));
  Stage work(stage.progress, stage.name, data.cols());
  const auto over_stretch = [&](Index s) -> absl::StatusOr<Matrix> {
    TileReader reader(data, input);
    Matrix gram = Matrix::Zero(n, n);
    const Blocks bands(stretches[s], 512);
    for (Index b = 0; b < bands.count(); ++b) {
      RETURN_IF_ERROR(reader.Center({0, n}, bands[b], reader.doubles));
      AddRowGram(reader.doubles, gram);
      RETURN_IF_ERROR(work.Advance(bands[b].size()));
    }
    return gram;
  };
  PassOutput out;
  ASSIGN_OR_RETURN(out.total,
                   ParallelSum<Matrix>({0, stretches.count()}, over_stretch));
  return out;
}

}  // namespace

const Pass kProjectPass = {RunProject};
const Pass kFloatPass = {RunFloats};
const Pass kDistancePass = {RunDistances};
const Pass kPickPass = {RunPicks};
const Pass kCombinePass = {RunCombine};
const Pass kColumnSumPass = {RunColumnSums};
const Pass kGroupSumPass = {RunGroupSums};
const Pass kRowGramPass = {.run = RunRowGram, .couples_rows = true};

}  // namespace orrery
