#include "core/atlas/learner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/atlas/monomials.h"
#include "core/base/random.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {
namespace {

constexpr std::string_view kLearning = "learning dynamics";

struct PairRows {
  std::vector<Index> starts;
  // By the chart that they come from, the positions in `starts` of arrivals.
  std::map<Index, std::vector<Index>> arrivals;
};

PairRows ChoosePairs(const Learner::Training& training, Index k, double band,
                     Index most) {
  const std::vector<Index>& nearest = training.territory.nearest();
  std::vector<std::pair<Index, Index>>
      all;  // Row, and the chart it comes from.
  for (const Range stretch : training.stretches) {
    for (Index row = stretch.begin; row + 1 < stretch.end; ++row) {
      if (!training.territory.Within(row, k, band)) continue;
      const bool may_arrive = nearest[row] == k && row > stretch.begin;
      all.emplace_back(row, may_arrive ? nearest[row - 1] : k);
    }
  }
  PairRows pairs;
  for (const Index i : Random(k).Stratified(std::ssize(all), most)) {
    const auto [row, from] = all[i];
    if (from != k) pairs.arrivals[from].push_back(std::ssize(pairs.starts));
    pairs.starts.push_back(row);
  }
  return pairs;
}

absl::StatusOr<Matrix> Inputs(const Snapshots& data, const PairRows& pairs,
                              const Geometry& geometry,
                              const Switches& switches, Index k,
                              const Progress& progress) {
  ASSIGN_OR_RETURN(Matrix inputs,
                   CoordinatesOf(data, pairs.starts, geometry, k, progress));
  for (const auto& [from, positions] : pairs.arrivals) {
    std::vector<Index> rows;
    rows.reserve(positions.size());
    for (const Index position : positions)
      rows.push_back(pairs.starts[position]);
    ASSIGN_OR_RETURN(const Matrix before,
                     CoordinatesOf(data, rows, geometry, from, progress));
    for (Index i = 0; i < before.rows(); ++i) {
      inputs.row(positions[i]) =
          switches.Map(from, k, before.data() + i * before.cols());
    }
  }
  return inputs;
}

// The factors that bring the furthest of the coordinates `seen` (n, r), in
// units of each one's deviation, to length 1.
Vector GuardFor(const Matrix& seen) {
  if (seen.size() == 0) return Vector::Zero(seen.cols());
  const Vector deviations = seen.colwise().norm();
  const Vector factors =
      (deviations.array() > 0).select(deviations.cwiseInverse(), 0);
  const double furthest = (seen.array().rowwise() * factors.array())
                              .matrix()
                              .rowwise()
                              .norm()
                              .maxCoeff();
  return furthest > 0 ? Vector(factors / furthest) : factors;
}

}  // namespace

absl::StatusOr<Matrix> CoordinatesOf(const Snapshots& data,
                                     const std::vector<Index>& rows,
                                     const Geometry& geometry, Index k,
                                     const Progress& progress) {
  Matrix basis = geometry.bases[k];
  if (geometry.weights.size() > 0) {
    basis.array().rowwise() *= geometry.weights.array();
  }
  const Vector centroid = geometry.centroids.row(k);
  ASSIGN_OR_RETURN(
      auto projection,
      CenteredRows(data, rows, centroid, progress, kLearning).Project(basis));
  return std::move(projection.coordinates);
}

Index Learner::MostPairs(Index clusters, Index rank, int degree) {
  constexpr Index kEnough = 25'000;
  return std::clamp(10 * CountMonomials(rank, degree), kEnough / clusters,
                    kEnough);
}

absl::StatusOr<Learner> Learner::Create(const Training& training,
                                        const Geometry& geometry,
                                        const Switches& switches, int degree,
                                        double band, const Progress& progress) {
  Learner learner;
  learner.regressions_.resize(geometry.clusters());
  learner.guards_.resize(geometry.clusters());
  const Index most = training.thoroughness *
                     MostPairs(geometry.clusters(), geometry.rank(), degree);
  const auto train = [&](Index k) -> absl::Status {
    const PairRows pairs = ChoosePairs(training, k, band, most);
    std::vector<Index> ends = pairs.starts;
    for (Index& row : ends) ++row;
    ASSIGN_OR_RETURN(const Matrix inputs, Inputs(training.data, pairs, geometry,
                                                 switches, k, progress));
    ASSIGN_OR_RETURN(const Matrix outputs,
                     CoordinatesOf(training.data, ends, geometry, k, progress));
    learner.guards_[k] = GuardFor(outputs);
    ASSIGN_OR_RETURN(learner.regressions_[k],
                     Regression::Create(inputs, outputs - inputs, degree,
                                        progress, kLearning));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(TryParallelFor(geometry.clusters(), train));
  return learner;
}

std::optional<std::vector<LearnedStep>> Learner::Solve(
    const Setting& setting) const {
  std::vector<LearnedStep> steps(regressions_.size());
  std::atomic<bool> solved = true;
  ParallelFor(std::ssize(steps), [&](Index k) {
    std::optional<Matrix> coefficients = regressions_[k].Solve(
        setting.degree, setting.linear_penalty, setting.quadratic_penalty);
    if (coefficients.has_value()) {
      steps[k] = {*std::move(coefficients), guards_[k]};
    } else {
      solved = false;
    }
  });
  return solved ? std::optional(std::move(steps)) : std::nullopt;
}

}  // namespace orrery::atlas
