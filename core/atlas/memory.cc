#include <algorithm>
#include <cmath>

#include "core/atlas/charts/curvature.h"
#include "core/atlas/charts/waves.h"
#include "core/atlas/fit.h"
#include "core/features/monomials.h"
#include "core/pod/memory.h"
#include "core/pod/pod.h"
#include "core/pod/span.h"

namespace orrery::atlas {
namespace {

// What a search is taken to choose, and the highest rank that it tries.
constexpr Index kLikelyClusters = 8;
constexpr Index kLikelyRank = 50;
constexpr Index kHighestTriedRank = 128;
// The Gram matrices that the search's budget of work pays for, at effort 1.
constexpr double kAffordableGramValues = 3e7;
// Those of a trial and of the final fit, and the copies being solved.
constexpr double kGramCopies = 4;
// Tiles, validation runs and the like.
constexpr double kWorkspaceValues = 4e6;

// The Gram matrices of all charts' regressions, once.
double GramValues(const Options& options, const Snapshots& data,
                  double clusters, Index rank) {
  const bool learned = options.dynamics == DynamicsKind::kLearned;
  if (!learned && !options.curved) return 0;
  const auto gram = [&](int degree) {
    const auto monomials = static_cast<double>(CountMonomials(rank, degree));
    return clusters * monomials * monomials;
  };
  if (options.degree > 2 || options.units) {
    const auto terms = static_cast<double>(std::min(
        options.rank ? kMostTerms : std::min(data.rows(), kMostTerms / 4),
        CountMonomials(rank, options.degree.value_or(1)) +
            options.units.value_or(0)));
    return 2 * (options.clusters ? clusters : 1) * terms * terms;
  }
  if (options.curved || (options.degree == 2 && options.rank)) return gram(2);
  if (options.degree == 1) return gram(1);
  if (options.rank && options.clusters)
    return gram(2) <= kMostGramValues ? gram(2) : gram(1);
  // Past its first trial, the search tries no more monomials, in all charts,
  // than there are rows.
  const auto rows = static_cast<double>(data.rows());
  const auto monomials = static_cast<double>(CountMonomials(
      options.rank ? rank : std::min(kHighestTriedRank, data.cols()), 2));
  const double first = options.rank ? monomials * monomials : 0;
  return std::max(
      first <= kMostGramValues ? first : 0,
      std::min({kMostGramValues, kAffordableGramValues * options.effort,
                clusters * monomials * monomials,
                rows * std::min(rows, monomials)}));
}

}  // namespace

double FitBytes(const Options& options, const Snapshots& data) {
  const auto rows = static_cast<double>(data.rows());
  const auto cols = static_cast<double>(data.cols());
  const Index asked = options.rank.value_or(kLikelyRank);
  const Index rank = std::min({asked, data.rows(), data.cols()});
  const auto clusters =
      static_cast<double>(std::min({options.clusters.value_or(kLikelyClusters),
                                    data.rows(), kMostClusters}));

  const int compressions =
      1 + (options.weights.size() > 0 ? 1 : 0) +
      (std::holds_alternative<PhysicalSpace>(options.cluster_space) ? 0 : 1);
  const double compressed =
      FitsInSpan(options, data)
          ? SnapshotSpan::Values(data)
          : compressions * CompressionValues(data, DirectionsForRank(asked));
  // Labels, bounds and lists of members, and a float32 ratio for each chart.
  const double bookkeeping = rows * (16 + clusters / 2);
  // A chart has no more modes than members. The bases are held three times: as
  // decompositions, as the model, and as its arrays.
  const auto per_chart =
      static_cast<double>(rank + (options.curved ? CurvatureModes(rank) : 0));
  double modes = std::min(clusters * per_chart, rows) + per_chart;
  // The search leaves a chart four rows for each of its modes.
  if (!options.rank && !options.curved &&
      options.dynamics == DynamicsKind::kLearned)
    modes = std::min(modes, rows / 4);
  const double charts = 3 * (modes + clusters) * cols;
  const auto r = static_cast<double>(rank);
  const double galerkin = options.dynamics == DynamicsKind::kGalerkin
                              ? 2 * clusters * r * r * r
                              : 0;
  // The switches between charts relate every mode to every other.
  const double switches = options.dynamics == DynamicsKind::kNone
                              ? 0
                              : 2 * std::pow(std::min(clusters * r, rows), 2);
  const double windows =
      options.delays > 1
          ? 3 * std::min(rows, 1e5) * r * static_cast<double>(*options.delays)
          : 0;
  const double pod = compressed + bookkeeping + charts + galerkin + switches +
                     windows +
                     kGramCopies * GramValues(options, data, clusters, rank);
  // The search for a Fourier chart comes first, and holds several bases.
  const double waves =
      options.AllowsWaves() &&
              !ListPeriodicAxes(data.layout(), options.periodic_axes).empty()
          ? 6 * std::min<double>(kMostBasisValues,
                                 cols * std::min<double>(cols, kMostRank))
          : 0;
  return sizeof(double) * (kWorkspaceValues + std::max(pod, waves));
}

}  // namespace orrery::atlas
