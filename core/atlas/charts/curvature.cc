#include "core/atlas/charts/curvature.h"

#include <utility>

#include "core/atlas/charts/samples.h"
#include "core/features/monomials.h"
#include "core/features/regression.h"
#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

constexpr std::string_view kCurving = "curving charts";
// A quadratic fitted to one chart's members alone overfits them.
constexpr double kBand = 1.5;

// `both` is (n, r + m): coordinates, then targets, in the order of time.
// Returns nothing if no penalty beats predicting zero.
absl::StatusOr<std::optional<double>> ChoosePenalty(const Matrix& both,
                                                    Index rank,
                                                    const Progress& progress) {
  // Neighbours in time are near copies, so whole blocks are held out.
  std::vector<Index> parts[2];
  for (Index i = 0; i < both.rows(); ++i) {
    parts[i * 15 / both.rows() % 5 == 4 ? 1 : 0].push_back(i);
  }
  const Matrix training = both(parts[0], Eigen::all);
  const Matrix held_out = both(parts[1], Eigen::all);
  const Index modes = both.cols() - rank;
  ASSIGN_OR_RETURN(
      const Regression regression,
      Regression::Create(training.leftCols(rank), training.rightCols(modes), 2,
                         progress, kCurving));
  const Matrix monomials = Monomials(held_out.leftCols(rank), 2);
  std::optional<double> best;
  double least = held_out.rightCols(modes).squaredNorm();
  for (const double penalty : {1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12}) {
    const std::optional<Matrix> coefficients =
        regression.Solve(2, penalty, penalty);
    if (!coefficients.has_value()) break;
    const double error =
        (Times(monomials, *coefficients) - held_out.rightCols(modes))
            .squaredNorm();
    if (error < least) {
      best = penalty;
      least = error;
    }
  }
  return best;
}

absl::StatusOr<Curvature> FitCurvature(const Matrix& both, const Matrix& modes,
                                       const Progress& progress) {
  const Index rank = both.cols() - modes.rows();
  Curvature flat = {Matrix(CountMonomials(rank, 2), 0),
                    Matrix(0, modes.cols())};
  if (modes.rows() == 0) return flat;
  ASSIGN_OR_RETURN(const auto penalty, ChoosePenalty(both, rank, progress));
  if (!penalty.has_value()) return flat;
  ASSIGN_OR_RETURN(
      const Regression regression,
      Regression::Create(both.leftCols(rank), both.rightCols(modes.rows()), 2,
                         progress, kCurving));
  std::optional<Matrix> coefficients = regression.Solve(2, *penalty, *penalty);
  return coefficients ? Curvature{*std::move(coefficients), modes} : flat;
}

}  // namespace

absl::StatusOr<std::vector<Curvature>> FitCurvatures(
    const Snapshots& data, const std::vector<Range>& training,
    const Geometry& geometry, const std::vector<Matrix>& extra_modes,
    const Progress& progress) {
  ASSIGN_OR_RETURN(
      const CentroidDistances distances,
      CentroidDistances::Measure(data, geometry.centroids, progress));
  std::vector<Curvature> curvatures(geometry.clusters());
  const Index most =
      MostSamples(geometry.clusters(), CountMonomials(geometry.rank(), 2));
  const auto fit = [&](Index k) -> absl::Status {
    const std::vector<Index> rows = distances.Sample(k, kBand, training, most);
    Matrix all_modes(geometry.bases[k].rows() + extra_modes[k].rows(),
                     data.cols());
    all_modes << geometry.bases[k], extra_modes[k];
    const Geometry wide = {
        geometry.centroids.row(k), {all_modes}, geometry.weights};
    ASSIGN_OR_RETURN(const Matrix both,
                     CoordinatesOf(data, rows, wide, 0, progress));
    ASSIGN_OR_RETURN(curvatures[k],
                     FitCurvature(both, extra_modes[k], progress));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(TryParallelFor(geometry.clusters(), fit));
  return curvatures;
}

}  // namespace orrery::atlas
