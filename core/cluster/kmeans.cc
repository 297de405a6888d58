#include "core/cluster/kmeans.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "core/linalg/errand.h"

namespace orrery {
namespace {

struct Sample {
  FloatMatrix rows;
  std::vector<float> weights;

  Points points() const { return {rows, weights}; }
};

// About `size` rows, weighted so that sums over them estimate sums over all.
// Half are drawn by their squared distance from a rough solution, so that a
// small, distant group is not missed.
Sample DrawSample(const Points& all, Index size, const FloatMatrix& rough,
                  Random& random) {
  std::vector<float> chances = NearestSquaredDistances(all, rough);
  const double mean = std::accumulate(chances.begin(), chances.end(), 0.0) /
                      static_cast<double>(all.count());
  for (float& chance : chances) {
    chance = mean > 0 ? static_cast<float>(0.5 + 0.5 * chance / mean) : 1;
  }
  const std::vector<Index> drawn = random.Stratified(chances, size);
  Sample sample = {all.rows(drawn, Eigen::all), {}};
  for (const Index i : drawn) sample.weights.push_back(1 / chances[i]);
  return sample;
}

double Distortion(const Points& points, const FloatMatrix& centers) {
  const std::vector<float> distances = NearestSquaredDistances(points, centers);
  double sum = 0;
  for (Index i = 0; i < points.count(); ++i) {
    sum += points.weight(i) * distances[i];
  }
  return sum;
}

struct Restarts {
  using Result = FloatMatrix;  // The centres.

  Sample sample;
  Index clusters;
  uint64_t seed;
  Index count;
  int iterations;

  Index parts() const { return count; }
  absl::StatusOr<Result> Do(Index part, const Progress& progress) const {
    Random random(seed, part + 1);
    FloatMatrix centers = SeedCenters(sample.points(), clusters, random);
    if (iterations == 0) return centers;
    ASSIGN_OR_RETURN(KMeansResult result, RunLloyd(sample.points(), centers,
                                                   1e-3, iterations, progress));
    return std::move(result.centers);
  }
  void serialize(auto& archive) {
    archive(sample.rows, sample.weights, clusters, seed, count, iterations);
  }
};

// The best of the restarts, run on `sample` and judged on `judges`.
absl::StatusOr<FloatMatrix> BestRestart(const Points& sample,
                                        const Points& judges,
                                        const KMeansOptions& options,
                                        const Progress& progress) {
  const bool full = options.method == KMeansMethod::kFull;
  // Small data has many local optima that differ, and restarts cost it little.
  const Index work =
      sample.count() * options.clusters * (sample.rows.cols() + 16);
  const Index restarts =
      full ? std::clamp<Index>(20'000'000 / work, 10, 100) : 3;
  const Restarts job = {
      {sample.rows, {sample.weights.begin(), sample.weights.end()}},
      options.clusters,
      options.seed,
      restarts,
      full ? 100 : 0};
  ASSIGN_OR_RETURN(const std::vector<FloatMatrix> centers,
                   DealOut(job, options.team, progress));
  std::vector<double> distortions(restarts);
  ParallelFor(restarts, [&](Index i) {
    distortions[i] = Distortion(judges, centers[i]);
  });
  return centers[std::ranges::min_element(distortions) - distortions.begin()];
}

absl::StatusOr<FloatMatrix> StartingCenters(const Points& all,
                                            const KMeansOptions& options,
                                            Random& random,
                                            const Progress& progress) {
  const Index size = std::max<Index>(4096, 200 * options.clusters);
  if (all.count() <= 2 * size) return BestRestart(all, all, options, progress);
  const FloatMatrix uniform =
      all.rows(random.Stratified(all.count(), size / 4), Eigen::all);
  const FloatMatrix rough = SeedCenters({uniform}, options.clusters, random);
  const Sample sample = DrawSample(all, size, rough, random);
  // A restart fits its own sample too well, so a fresh, larger one judges.
  const Sample judges =
      DrawSample(all, std::min(4 * size, all.count()), rough, random);
  return BestRestart(sample.points(), judges.points(), options, progress);
}

}  // namespace

const Errand kRestartsErrand = DoShare<Restarts>;

absl::StatusOr<KMeansResult> KMeans(const Eigen::Ref<const FloatMatrix>& rows,
                                    const KMeansOptions& options,
                                    const Progress& progress) {
  const Points all = {rows};
  if (options.clusters == 1) {
    return RunLloyd(all, FloatMatrix::Zero(1, rows.cols()), 0, 0, progress);
  }
  Random random(options.seed);
  ASSIGN_OR_RETURN(FloatMatrix centers,
                   StartingCenters(all, options, random, progress));
  if (options.method != KMeansMethod::kFull) {
    centers = RunMinibatch(all, std::move(centers), random);
  }
  const int iterations = options.method == KMeansMethod::kMinibatch ? 0 : 300;
  ASSIGN_OR_RETURN(KMeansResult result, RunLloyd(all, std::move(centers), 3e-4,
                                                 iterations, progress));
  const std::set<Index> used(result.labels.begin(), result.labels.end());
  if (std::ssize(used) < options.clusters) {
    return InvalidArgument(
        "clusters is {}, but only {} snapshots differ by more than round-off: "
        "ask for fewer",
        options.clusters, used.size());
  }
  return result;
}

}  // namespace orrery
