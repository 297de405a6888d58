#include "core/driven/units.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/median.h"
#include "core/linalg/parallel.h"

namespace orrery::driven {
namespace {

constexpr Index kMostRacers = 12;
constexpr double kStepsForEachRacer = 50;
constexpr Index kMostSteps = 400;
constexpr Index kCandidates = 24;
constexpr Index kCandidateSteps = 100;
constexpr size_t kMostMembers = 12;

// Under new inputs, a sound fit stays within this many times its seed's swing.
constexpr double kMostGain = 3;

// For each `listed` run (rows, r), its mean squared distance from their median.
std::vector<double> Disagreements(const std::vector<Matrix>& runs,
                                  const std::vector<Index>& listed) {
  Matrix middle = runs[0];
  std::vector<double> values(listed.size());
  for (Index i = 0; i < middle.size(); ++i) {
    for (size_t k = 0; k < listed.size(); ++k) values[k] = runs[listed[k]](i);
    middle(i) = Median(values);
  }
  for (size_t k = 0; k < listed.size(); ++k)
    values[k] = (runs[listed[k]] - middle).cwiseAbs2().mean();
  return values;
}

}  // namespace

Refinement Race(const std::vector<Refinement>& seeds, Index units,
                Arena& arena) {
  std::vector<std::pair<double, Refinement>> racers;
  double work = 0;  // Of a step of each.
  for (Index i = 0;
       i < kMostRacers && kStepsForEachRacer * work <= arena.left(); ++i) {
    racers.emplace_back(
        0, seeds[i % seeds.size()].WithUnits(units, arena.options.seed, i));
    work += racers.back().second.StepWork();
  }
  while (racers.size() > 1) {
    const double rounds = std::log2(3 * racers.size());
    const auto steps = static_cast<Index>(
        std::clamp<double>(arena.left() / work / rounds, 8, kMostSteps));
    for (auto& [score, racer] : racers) {
      arena.Descend(racer, steps);
      score = arena.judge.Score(racer.Filtered(1)).score;
    }
    std::ranges::stable_sort(racers, {}, &decltype(racers)::value_type::first);
    racers.erase(racers.begin() + (std::ssize(racers) + 1) / 2, racers.end());
    work = 0;
    for (const auto& [score, racer] : racers) work += racer.StepWork();
  }
  arena.Descend(racers[0].second, static_cast<Index>(std::clamp<double>(
                                      arena.left() / work, 30, kMostSteps)));
  return std::move(racers[0].second);
}

double CommitteeWork(const std::vector<Refinement>& seeds, Index units) {
  return seeds[0].WithUnits(units, 0, 0).StepWork() * kCandidates *
         kCandidateSteps;
}

std::vector<Refinement> Committee(const std::vector<Refinement>& seeds,
                                  Index units, Arena& arena) {
  std::vector<Refinement> all;
  all.reserve(kCandidates);
  for (Index i = 0; i < kCandidates; ++i)
    all.push_back(
        seeds[i % seeds.size()].WithUnits(units, arena.options.seed, i));
  ParallelFor(kCandidates,
              [&](Index i) { arena.Descend(all[i], kCandidateSteps); });
  std::ranges::stable_sort(all, {}, &Refinement::error);
  std::vector<Matrix> runs(all.size());
  ParallelFor(kCandidates, [&](Index i) {
    runs[i] = arena.judge.Stress(all[i].Filtered(1));
  });
  const double bound =
      kMostGain * kMostGain *
      (1 + arena.judge.Stress(seeds[0].Filtered(1)).cwiseAbs2().mean());
  std::vector<Index> kept;
  for (Index i = 0; i < kCandidates; ++i) {
    if (runs[i].cwiseAbs2().mean() < bound) kept.push_back(i);
  }
  if (kept.empty()) return {all[0]};
  // Of few independent errors, the least is partly luck.
  const Refinement& good = all[kept[kept.size() / 4]];
  const double tolerated =
      good.error() * (1.05 + 6 / std::sqrt(good.independent_errors()));
  std::erase_if(kept, [&](Index i) { return all[i].error() > tolerated; });
  const std::vector<double> apart = Disagreements(runs, kept);
  const double usual = Median(apart);
  std::vector<Refinement> members;
  for (size_t k = 0; k < kept.size() && members.size() < kMostMembers; ++k) {
    if (apart[k] <= 3 * usual) members.push_back(all[kept[k]]);
  }
  return members;
}

}  // namespace orrery::driven
