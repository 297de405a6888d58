#include "core/koopman/lifting.h"

#include <algorithm>
#include <utility>

#include "core/base/median.h"
#include "core/cluster/kmeans.h"
#include "core/data/select.h"
#include "core/features/training.h"
#include "core/linalg/blas.h"
#include "core/linalg/kernels.h"
#include "core/linalg/spectral.h"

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

// A landmark whose feature vector is within this squared distance of the span
// of the others adds only round-off.
constexpr double kRedundantLandmark = 1e-12;

Runs WindowEnds(const Lifting& lifting) {
  return PairStarts(lifting.coordinates.extents(),
                    lifting.embedding.delays.span(), 0);
}

// Up to `count` windows, drawn without replacement.
absl::StatusOr<Matrix> DrawWindows(const Lifting& lifting, Index count,
                                   Random random) {
  const std::vector<Index> rows = ListRows(WindowEnds(lifting));
  const std::vector<Index> drawn = random.Stratified(std::ssize(rows), count);
  Matrix windows(std::ssize(drawn), lifting.embedding.window_size());
  for (Index i = 0; i < windows.rows(); ++i) {
    const Index row = rows[drawn[i]];
    ASSIGN_OR_RETURN(windows.row(i), lifting.embedding.Windows(
                                         lifting.coordinates, {row, row + 1}));
  }
  return windows;
}

// The median of the squared distances between points that differ: of all, or
// of those from each point to its nearest.
double MedianSquaredDistance(const Matrix& points, bool to_nearest) {
  std::vector<double> squares;
  for (Index i = 0; i < points.rows(); ++i) {
    std::vector<double> own(points.rows());
    SquaredDistances(points.row(i).data(), points, own.data());
    std::erase(own, 0.0);
    if (to_nearest && !own.empty()) own = {std::ranges::min(own)};
    squares.insert(squares.end(), own.begin(), own.end());
  }
  return squares.empty() ? 1 : MiddleOf(std::move(squares)).upper;
}

absl::Status PlaceCenters(const Options& options, const Progress& progress,
                          Lifting& lifting) {
  ASSIGN_OR_RETURN(const Matrix sample,
                   DrawWindows(lifting, 20'000, Random(options.seed)));
  const FloatMatrix rows = sample.cast<float>();
  ASSIGN_OR_RETURN(
      const KMeansResult clusters,
      KMeans(rows,
             {options.features.size, KMeansMethod::kWarmStart, options.seed},
             progress));
  Dictionary& dictionary = lifting.dictionary;
  dictionary.centers = clusters.centers.cast<double>();
  // A deviation of twice the gap between neighbours overlaps them smoothly.
  dictionary.gamma = options.gamma.value_or(
      1 / (8 * MedianSquaredDistance(dictionary.centers, true)));
  return absl::OkStatus();
}

// Whitened by the landmarks' Gram matrix, kernel values are orthonormal
// coordinates in the kernel's own space, so the linear estimators on them are
// the kernel estimators. With every window as a landmark, they are exact.
absl::Status DrawLandmarks(const Options& options, Lifting& lifting) {
  Dictionary& dictionary = lifting.dictionary;
  if (options.gamma.has_value()) {
    dictionary.gamma = *options.gamma;
  } else {
    ASSIGN_OR_RETURN(const Matrix sample,
                     DrawWindows(lifting, 1000, Random(options.seed, 1)));
    dictionary.gamma = 1 / (2 * MedianSquaredDistance(sample, false));
  }
  const bool exact = options.features.kind == FeatureKind::kKernel;
  ASSIGN_OR_RETURN(
      const Matrix landmarks,
      DrawWindows(lifting, exact ? kMostFeatures : options.features.size,
                  Random(options.seed)));
  dictionary.centers = landmarks;
  PivotedWhitener whitener =
      WhitenByPivoting(dictionary.Apply(landmarks), kRedundantLandmark);
  dictionary.centers = landmarks(whitener.pivots, Eigen::all);
  lifting.basis = std::move(whitener.matrix);
  return absl::OkStatus();
}

absl::Status LearnFeatures(const Options& options, const Progress& progress,
                           Lifting& lifting, Summary& summary) {
  Dictionary& dictionary = lifting.dictionary;
  FloatMatrix inputs = FloatMatrix::Zero(
      lifting.coordinates.rows(),
      dictionary.CountNetworkInputs(lifting.embedding.window_size()));
  for (const Range rows : CutRuns(WindowEnds(lifting), 4096)) {
    ASSIGN_OR_RETURN(const Matrix windows,
                     lifting.embedding.Windows(lifting.coordinates, rows));
    inputs.middleRows(rows.begin, rows.size()) =
        dictionary.NetworkInputs(windows).cast<float>();
  }
  ASSIGN_OR_RETURN(TrainedNetwork trained,
                   TrainNetwork(inputs, HoldOutPairs(lifting), options.step(),
                                options.features.size, options.network,
                                options.seed, progress));
  dictionary.network = std::move(trained.network);
  summary.epochs = std::move(trained.epochs);
  summary.best_epoch = trained.best_epoch;
  return absl::OkStatus();
}

absl::Status CheckFeatureCount(const Lifting& lifting) {
  const Index count = std::max(lifting.size(), lifting.embedding.window_size());
  if (count <= kMostFeatures) return absl::OkStatus();
  return InvalidArgument(
      "{} on {} values with delays {} makes {} features, but the limit is {}: "
      "ask for fewer, or compress the state with `pod_rank`",
      ToString(lifting.dictionary.features), lifting.coordinates.cols(),
      lifting.embedding.delays.count, count, kMostFeatures);
}

}  // namespace

Index Lifting::size() const {
  return basis.size() > 0 ? basis.cols()
                          : dictionary.Count(embedding.window_size());
}

Matrix Lifting::Turn() const {
  if (!complex) return {};
  const Index extra = with_coordinates ? coordinates.cols() : 0;
  Matrix turn = QuarterTurn(Matrix::Identity(size() + extra, size() + extra));
  if (basis.size() > 0) {
    turn.topLeftCorner(size(), size()) = TurnWithin(
        QuarterTurn(Matrix::Identity(basis.rows(), basis.rows())), basis);
  }
  return turn;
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
  const Matrix turn = Turn();
  return SumTerms<Moments>(std::ssize(tiles), 3 * size() * size(),
                           [&](Index t) -> absl::StatusOr<Moments> {
                             ASSIGN_OR_RETURN(Tile tile, ReadPairs(tiles[t]));
                             RETURN_IF_ERROR(work.Advance(tiles[t].size()));
                             Moments moments =
                                 Moments::Of(std::move(tile.features),
                                             tiles[t].size(), tile.offset);
                             moments.turn = turn;
                             return moments;
                           });
}

HoldOut HoldOutPairs(const Lifting& lifting) {
  // A pair is held out if its later state is.
  const Runs pairs = lifting.pairs();
  Runs held;
  if (const auto rows = PlanHoldOut(lifting.coordinates.extents())) {
    for (const auto [begin, end] : rows->stretches) {
      std::ranges::copy(
          Intersect(pairs, {begin - lifting.lag, end - lifting.lag}),
          back_inserter(held));
    }
  }
  const Runs rest = Complement(pairs, held);
  return rest.empty() ? HoldOut{pairs, {}} : HoldOut{rest, held};
}

absl::StatusOr<Lifting> FitDictionary(const EmbeddedData& data,
                                      const Options& options,
                                      const Progress& progress,
                                      Summary& summary) {
  Lifting lifting = {data.coordinates, data.embedding, {}, options.step()};
  lifting.complex = data.complex;
  lifting.dictionary.features = options.features;
  lifting.dictionary.periodic = options.periodic;
  RETURN_IF_ERROR(CheckFeatureCount(lifting));
  const FeatureKind kind = options.features.kind;
  if (kind == FeatureKind::kRbf) {
    RETURN_IF_ERROR(PlaceCenters(options, progress, lifting));
  } else if (kind == FeatureKind::kKernel || kind == FeatureKind::kNystroem) {
    RETURN_IF_ERROR(DrawLandmarks(options, lifting));
  } else if (kind == FeatureKind::kNeural) {
    RETURN_IF_ERROR(LearnFeatures(options, progress, lifting, summary));
  }
  if (lifting.dictionary.centers.size() > 0)
    summary.gamma = lifting.dictionary.gamma;
  return lifting;
}

}  // namespace orrery::koopman
