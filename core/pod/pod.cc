#include "core/pod/pod.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/kernels.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

// The shares of a group's energy about the global mean, and of its residual,
// that may be given away. Both leave room, within the promised 1e-12 and 2%,
// for the noise of the sketch.
constexpr double kNegligible = 5e-13;
constexpr double kSlack = 0.01;
constexpr Index kTileRows = 256;

// The coordinates and sketch (rows, R + p) of some snapshots less `center`.
Matrix CenteredTile(const Compression& compression, std::span<const Index> rows,
                    const Vector& center) {
  Matrix tile(std::ssize(rows), center.size());
  for (Index i = 0; i < tile.rows(); ++i) {
    tile.row(i) = -center;
    AddScaled(compression.coordinates().row(rows[i]).data(), center.size(),
              compression.unit(), tile.row(i).data());
  }
  return tile;
}

std::span<const Index> Part(const std::vector<Index>& rows, Range part) {
  return std::span(rows).subspan(part.begin, part.size());
}

// The number of leading `energies` that it takes to leave a negligible rest.
Index CountDirections(const Vector& energies, double negligible) {
  Index count = energies.size();
  for (double rest = 0; count > 0; --count) {
    rest += energies[count - 1];
    if (rest > negligible / 2) break;
  }
  return count;
}

// Projecting lowers every singular value, so an exact SVD leaves at least
// Tail(rank); these modes leave that plus the leftover. Returns how large the
// leftover may be.
double AllowedLeftover(const CompressedPod& pod, Index rank) {
  return std::max(kSlack * pod.Tail(rank), pod.negligible - pod.Tail(rank));
}

void SplitModes(const Matrix& modes, const Vector& energies, Index rank,
                Pod& pod) {
  rank = std::min(rank, modes.rows());
  pod.energies = energies.head(rank);
  pod.modes = modes.topRows(rank);
  pod.extra_modes = modes.bottomRows(modes.rows() - rank);
}

Pod Lift(const Compression& compression, const CompressedPod& compressed,
         Index rank, Index extra) {
  Pod pod;
  const Index count = std::min(rank + extra, compressed.modes.rows());
  SplitModes(compression.LiftDirections(compressed.modes.topRows(count)),
             compressed.energies, rank, pod);
  pod.energy = compressed.Tail(0) + compressed.leftover;
  pod.residual = compressed.Tail(rank) + compressed.leftover;
  pod.compressed_modes = compressed.modes.topRows(pod.modes.rows());
  return pod;
}

// Subspace iteration on the full data, from the compressed modes and some
// random directions, until an iteration gains under a thousandth.
absl::StatusOr<Pod> Refine(const CenteredRows& rows, const Matrix& start,
                           Index rank, Index extra, double negligible,
                           Random& random) {
  constexpr int kMostIterations = 50;
  const Index block = std::min(
      {rank + extra + std::max<Index>(10, rank / 2), rows.rows(), rows.cols()});
  Matrix directions = random.Normal(block, rows.cols());
  const Index known = std::min(start.rows(), block);
  directions.topRows(known) = start.topRows(known);
  Pod pod;
  for (int iteration = 0;; ++iteration) {
    OrthonormalizeRows(directions);
    ASSIGN_OR_RETURN(const auto projection, rows.Project(directions));
    Matrix gram = Matrix::Zero(block, block);
    AddColumnGram(projection.coordinates, gram);
    ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                     DecomposeSymmetric(std::move(gram)));
    const double before = pod.residual;
    pod.energy = projection.squared_norms.sum();
    pod.residual = std::max(
        0.0, pod.energy - eigen.values.head(std::min(rank, block)).sum());
    const bool settled = before - pod.residual <= 1e-3 * pod.residual;
    if ((iteration >= 2 && settled) || iteration == kMostIterations) {
      const Index count =
          std::min(rank + extra, CountDirections(eigen.values, negligible));
      SplitModes(Times(eigen.vectors.topRows(count), directions), eigen.values,
                 rank, pod);
      return pod;
    }
    ASSIGN_OR_RETURN(directions, rows.Combine(TimesTransposed(
                                     projection.coordinates, eigen.vectors)));
  }
}

absl::StatusOr<std::vector<CompressedPod>> FitCompressedPods(
    const Compression& compression, const std::vector<PodGroup>& groups,
    const Progress& progress) {
  std::vector<CompressedPod> pods(groups.size());
  Stage work(progress, "fitting bases", std::ssize(groups));
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(groups), [&](Index g) -> absl::Status {
        ASSIGN_OR_RETURN(pods[g], FitCompressedPod(compression, groups[g]));
        return work.Advance(1);
      }));
  return pods;
}

// Widens the subspace for the groups that leave too much outside it, if any.
absl::StatusOr<bool> WidenIfShort(Compression& compression,
                                  const std::vector<PodGroup>& groups,
                                  const std::vector<CompressedPod>& pods,
                                  Index rank, const Progress& progress) {
  std::vector<float> need(compression.leftovers().size());
  double shrink = 1;
  for (size_t g = 0; g < groups.size(); ++g) {
    const double allowed = AllowedLeftover(pods[g], rank);
    if (pods[g].leftover <= allowed) continue;
    shrink = std::min(shrink, allowed / pods[g].leftover);
    for (const Index row : groups[g].rows) {
      need[row] = compression.leftovers()[row];
    }
  }
  if (shrink == 1) return false;
  // Directions fit their own sample better than the rest, so aim past the goal.
  return compression.Widen(need, shrink / 10, progress);
}

}  // namespace

double CompressedPod::Tail(Index rank) const {
  return energies.tail(energies.size() - std::min(rank, modes.rows())).sum();
}

absl::StatusOr<CompressedPod> FitCompressedPod(const Compression& compression,
                                               const PodGroup& group) {
  const Index size = compression.size();
  const Vector center = compression.Reduce(group.center);
  const Blocks stripes(std::ssize(group.rows), 8192);
  const auto over_stripe = [&](Index s) -> absl::StatusOr<Matrix> {
    // The Gram matrix of the coordinates, and then the sketch's energy.
    Matrix sum = Matrix::Zero(size + 1, size + 1);
    const Blocks tiles(stripes[s], kTileRows);
    for (Index t = 0; t < tiles.count(); ++t) {
      const Matrix tile =
          CenteredTile(compression, Part(group.rows, tiles[t]), center);
      AddColumnGram(tile.leftCols(size), sum.topLeftCorner(size, size));
      sum(size, size) += tile.rightCols(tile.cols() - size).squaredNorm();
    }
    return sum;
  };
  ASSIGN_OR_RETURN(const Matrix sum,
                   ParallelSum<Matrix>({0, std::max<Index>(1, stripes.count())},
                                       over_stripe));
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(sum.topLeftCorner(size, size)));

  CompressedPod pod;
  pod.center = center.head(size);
  pod.energies = eigen.values.cwiseMax(0);
  pod.leftover = sum(size, size);
  pod.negligible =
      kNegligible * (sum.trace() + static_cast<double>(group.rows.size()) *
                                       center.squaredNorm());
  pod.modes =
      eigen.vectors.topRows(CountDirections(pod.energies, pod.negligible));
  return pod;
}

absl::StatusOr<std::vector<Pod>> FitPods(Compression& compression,
                                         const std::vector<PodGroup>& groups,
                                         Index rank, Index extra, uint64_t seed,
                                         const Progress& progress) {
  ASSIGN_OR_RETURN(std::vector<CompressedPod> compressed,
                   FitCompressedPods(compression, groups, progress));
  for (int round = 0; round < 2; ++round) {
    ASSIGN_OR_RETURN(
        const bool widened,
        WidenIfShort(compression, groups, compressed, rank, progress));
    if (!widened) break;
    ASSIGN_OR_RETURN(compressed,
                     FitCompressedPods(compression, groups, progress));
  }

  std::vector<Pod> pods(groups.size());
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(groups), [&](Index g) -> absl::Status {
        pods[g] = Lift(compression, compressed[g], rank, extra);
        if (compressed[g].leftover <= AllowedLeftover(compressed[g], rank)) {
          return absl::OkStatus();
        }
        const CenteredRows rows(compression.data(), groups[g].rows,
                                groups[g].center, progress, "refining bases");
        Random random(seed, g);
        ASSIGN_OR_RETURN(pods[g], Refine(rows, pods[g].modes, rank, extra,
                                         compressed[g].negligible, random));
        return absl::OkStatus();
      }));
  return pods;
}

absl::StatusOr<PodDistances> MeasureRows(const Compression& compression,
                                         const PodGroup& group, const Pod& pod,
                                         const Progress& progress) {
  const Index count = std::ssize(group.rows);
  Vector from_center(count);
  Vector within(count);
  if (pod.compressed_modes.has_value()) {
    const Vector center = compression.Reduce(group.center);
    const NarrowMatrix<double> modes(pod.compressed_modes->transpose());
    const Blocks tiles(count, kTileRows);
    ParallelFor(tiles.count(), [&](Index t) {
      const Matrix tile =
          CenteredTile(compression, Part(group.rows, tiles[t]), center);
      Matrix coordinates;
      modes.Apply(tile.leftCols(compression.size()), coordinates);
      from_center.segment(tiles[t].begin, tile.rows()) =
          tile.rowwise().squaredNorm();
      within.segment(tiles[t].begin, tile.rows()) =
          coordinates.rowwise().squaredNorm();
    });
  } else {
    ASSIGN_OR_RETURN(const auto projection,
                     CenteredRows(compression.data(), group.rows, group.center,
                                  progress, "measuring charts")
                         .Project(pod.modes));
    from_center = projection.squared_norms;
    within = projection.coordinates.rowwise().squaredNorm();
  }
  return PodDistances{from_center, (from_center - within).cwiseMax(0)};
}

PodGroup WholeGroup(Index rows, Vector mean) {
  PodGroup group = {std::move(mean), std::vector<Index>(rows)};
  std::iota(group.rows.begin(), group.rows.end(), 0);
  return group;
}

}  // namespace orrery
