#include "core/koopman/embedding.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/data/views.h"
#include "core/koopman/moments.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/passes.h"
#include "core/pod/pod.h"
#include "core/pod/span.h"

namespace orrery::koopman {

std::optional<Index> PodRankFor(const Options& options, Index cols) {
  if (options.pod_rank.has_value()) {
    return *options.pod_rank < cols ? options.pod_rank : std::nullopt;
  }
  if (options.domain.has_value() || options.periodic) return std::nullopt;
  const Index delays = GivenDelays(options).count;
  const FeatureKind kind = options.features.kind;
  // With nothing to search, the exact answer is affordable for wider states.
  const bool direct =
      kind == FeatureKind::kIdentity && options.textbook() && options.rank;
  // The basis of a huge state is kept to a gigabyte.
  const Index usual = std::max(std::clamp<Index>((1 << 27) / cols, 16, 64),
                               2 * options.rank.value_or(0));
  if (cols <= usual || (direct && cols * delays <= 512)) return std::nullopt;
  if (kind == FeatureKind::kPolynomial) return 16;
  return std::clamp<Index>(2048 / delays, 1, usual);
}

namespace {

// (rank, N), of which only the `exact` first must be as good as an SVD's.
absl::StatusOr<Matrix> LeadingModes(const Snapshots& data, const Vector& mean,
                                    Index rank, Index exact, uint64_t seed,
                                    const Progress& progress) {
  ASSIGN_OR_RETURN(const std::optional<SnapshotSpan> span,
                   SnapshotSpan::Find(data, {}, progress));
  const Snapshots& states = span ? span->coordinates() : data;
  ASSIGN_OR_RETURN(Vector center,
                   span ? MeanOf(states, Range{0, states.rows()}) : mean);
  ASSIGN_OR_RETURN(
      Compression compression,
      Compression::Create(states, DirectionsForRank(rank), seed, progress));
  ASSIGN_OR_RETURN(
      const std::vector<Pod> pods,
      FitPods(compression, {WholeGroup(states.rows(), std::move(center))},
              exact, rank - exact, seed, progress));
  const Pod& pod = pods[0];
  Matrix modes(pod.modes.rows() + pod.extra_modes.rows(), states.cols());
  modes << pod.modes, pod.extra_modes;
  if (span) {
    RETURN_IF_ERROR(span->Lift({}, {&modes}, progress));
    OrthonormalizeRows(modes);
  }
  return modes;
}

// An orthonormal basis of the complex multiples of the rows: each of its own is
// followed by i times that.
Matrix ComplexSpan(const Matrix& rows) {
  Matrix span(2 * rows.rows(), rows.cols());
  Index count = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    Matrix rest = rows.row(i);
    for (int pass = 0; pass < 2 && count > 0; ++pass)
      rest -= Times(TimesTransposed(rest, span.topRows(count)),
                    span.topRows(count));
    if (rest.norm() < 1e-6) continue;
    span.row(count++) = rest.normalized();
    span.row(count++) = QuarterTurn(rest.normalized());
  }
  return span.topRows(count);
}

absl::StatusOr<EmbeddedData> Compress(const Snapshots& data, Extent extent,
                                      Index rank, const Options& options,
                                      const Progress& progress) {
  // The operator keeps only the leading modes.
  ASSIGN_OR_RETURN(Matrix basis,
                   LeadingModes(data, extent.mean, rank,
                                std::min(rank, options.rank.value_or(rank)),
                                options.seed, progress));
  if (!options.centered() && basis.rows() < data.cols()) {
    // A fit about the origin also needs the way from there to the mean.
    basis.conservativeResize(basis.rows() + 1, Eigen::NoChange);
    basis.bottomRows(1) = extent.mean;
    OrthonormalizeRows(basis);
  }
  if (options.complex(data.layout())) basis = ComplexSpan(basis);
  ASSIGN_OR_RETURN(auto projection,
                   CenteredRows(data, Range{0, data.rows()}, extent.mean,
                                progress, "projecting")
                       .Project(basis));
  Embedding embedding;
  embedding.basis = std::make_shared<const Matrix>(std::move(basis));
  projection.coordinates.rowwise() += embedding.Reduce(extent.mean).row(0);
  return EmbeddedData{std::move(embedding),
                      WithValues(data, projection.coordinates),
                      std::move(extent)};
}

// For each coordinate (n).
struct ColumnRanges {
  Vector low;
  Vector high;
  Vector squares;  // Summed about the mean.

  ColumnRanges& operator+=(const ColumnRanges& other) {
    low = low.cwiseMin(other.low);
    high = high.cwiseMax(other.high);
    squares += other.squares;
    return *this;
  }
};

absl::StatusOr<ColumnRanges> MeasureColumns(const Snapshots& data,
                                            const Vector& mean) {
  const Blocks tiles = Tiles({0, data.rows()}, data.cols());
  return ParallelSum<ColumnRanges>(
      {0, tiles.count()}, [&](Index t) -> absl::StatusOr<ColumnRanges> {
        ASSIGN_OR_RETURN(const Matrix tile, data.Read(tiles[t]));
        return ColumnRanges{tile.colwise().minCoeff(),
                            tile.colwise().maxCoeff(),
                            (tile.rowwise() - mean).colwise().squaredNorm()};
      });
}

absl::Status ChooseScaling(const Options& options, EmbeddedData& data) {
  using enum FeatureKind;
  Embedding& embedding = data.embedding;
  const FeatureKind kind = options.features.kind;
  embedding.origin = embedding.Reduce(data.extent.mean);
  embedding.scale.setOnes(embedding.origin.size());
  if (kind == kIdentity && !options.centered()) embedding.origin.setZero();
  if (kind == kIdentity || kind == kKernel || kind == kNystroem)
    return absl::OkStatus();

  ASSIGN_OR_RETURN(ColumnRanges columns,
                   MeasureColumns(data.coordinates, embedding.origin));
  if (options.domain.has_value()) {
    columns.low.setConstant(options.domain->low);
    columns.high.setConstant(options.domain->high);
  }
  Vector unit = (columns.high - columns.low) / 2;
  if (kind == kNeural && !options.periodic) {
    unit = (columns.squares / static_cast<double>(data.coordinates.rows()))
               .cwiseSqrt();
  } else {
    embedding.origin = columns.low + unit;
  }
  // A coordinate that never changes counts for nothing.
  embedding.scale = (unit.array() > 0).select(unit.cwiseInverse(), 0);
  return absl::OkStatus();
}

}  // namespace

Delays GivenDelays(const Options& options) {
  return {std::max<Index>(1, options.delays.value_or(1)),
          options.delay_spacing.value_or(1)};
}

Matrix Embedding::Reduce(ConstMatrixRef states) const {
  return basis ? TimesTransposed(states, *basis) : Matrix(states);
}

absl::StatusOr<Matrix> Embedding::Windows(const Snapshots& coordinates,
                                          Range rows) const {
  ASSIGN_OR_RETURN(Matrix windows, delays.Windows(coordinates, rows));
  windows.rowwise() -= Vector(origin.replicate(1, delays.count));
  windows.array().rowwise() *= Vector(scale.replicate(1, delays.count)).array();
  return windows;
}

absl::StatusOr<EmbeddedData> Embed(const Snapshots& data,
                                   const Options& options,
                                   const Progress& progress) {
  ASSIGN_OR_RETURN(Extent extent, MeasureExtent(data, progress));
  RETURN_IF_ERROR(extent.Check());
  EmbeddedData embedded = {{}, data, extent};
  if (const std::optional<Index> rank = PodRankFor(options, data.cols())) {
    ASSIGN_OR_RETURN(
        embedded, Compress(data, std::move(extent), *rank, options, progress));
  }
  embedded.complex = options.complex(data.layout());
  embedded.embedding.delays = GivenDelays(options);
  RETURN_IF_ERROR(ChooseScaling(options, embedded));
  return embedded;
}

}  // namespace orrery::koopman
