#include "core/driven/ladder.h"

#include <algorithm>
#include <array>

#include "core/evaluate/split.h"
#include "core/linalg/parallel.h"

namespace orrery::driven {
namespace {

constexpr std::array<Index, 12> kDelayLadder = {1,  2,  3,  4,  6,  8,
                                                12, 16, 24, 32, 40, 48};
constexpr std::array kPenaltyLadder = {1e-26, 1e-21, 1e-17, 1e-14, 1e-12,
                                       1e-10, 1e-8,  1e-6,  1e-4,  1e-2};
constexpr Index kMostTermsTried = 800;
// For the factorization of one trial, and of the final fit.
constexpr double kTrialWork = 2e9;
constexpr double kFinalWork = 2e10;

bool IsExact(const Verdict& verdict) {
  return verdict.score < 2 * std::log(kExactError);
}

Index RowsFor(double terms, double work) {
  return static_cast<Index>(std::clamp(work / (2 * terms * terms), 8 * terms,
                                       8 * terms + work / 5e4));
}

}  // namespace

void Arena::Spend(double work) {
  spent += static_cast<Index>(work);
  if (!progress.Report("searching", 1 - left() / budget).ok()) cancelled = true;
}

void Arena::Descend(Refinement& refinement, Index steps) {
  for (; steps > 0 && !refinement.settled() && !cancelled; --steps) {
    refinement.Step();
    Spend(refinement.StepWork());
  }
}

bool Arena::Beats(const Rung& one, const Rung& other) const {
  const bool smaller = one.map.weights() < other.map.weights() &&
                       one.map.window() <= other.map.window() + 16;
  return one.score() < other.score() - (smaller ? -margin : margin);
}

void Ladder::ChoosePenalties(const Regression& regression, Rung& rung) const {
  const Options& options = arena_.options;
  std::vector<Rung> rungs;
  const auto add = [&](const std::vector<std::array<double, 2>>& pairs) {
    const size_t first = rungs.size();
    rungs.resize(first + pairs.size(), rung);
    ParallelFor(std::ssize(pairs), [&](Index i) {
      Rung& one = rungs[first + i];
      one.linear_penalty = options.linear_penalty.value_or(pairs[i][0]);
      one.higher_penalty = options.quadratic_penalty.value_or(pairs[i][1]);
      if (auto map = regression.Solve(one.linear_penalty, one.higher_penalty)) {
        one.verdict = arena_.judge.Score(*map);
        one.map = *std::move(map);
      }
    });
    return std::ranges::min(rungs, {}, &Rung::score);
  };
  const bool linear = rung.structure.degree == 1;
  std::vector<std::array<double, 2>> pairs;
  pairs.reserve(std::size(kPenaltyLadder));
  for (const double penalty : kPenaltyLadder)
    pairs.push_back({linear ? penalty : penalty / 100, penalty});
  Rung best = add(pairs);
  if (const double found = best.higher_penalty; !linear && found > 1e-17)
    best = add({{found * 1e-4, found},
                {found, found},
                {found / 10, found * 10},
                {found / 1000, found / 10}});
  // Smaller weights carry further beyond the data, so they win a near tie.
  const double tolerated = best.score() + (linear ? 0 : 0.04);
  for (Rung& one : rungs) {
    if (one.score() <= tolerated && one.higher_penalty > best.higher_penalty)
      best = std::move(one);
  }
  // An unstable map loses to any other.
  if (!linear && best.score() < HUGE_VAL && !arena_.judge.Withstands(best.map))
    best.verdict.score += kFrail;
  rung = std::move(best);
}

const Rung& Ladder::Try(const Structure& structure) {
  const auto [entry, fresh] = tried_.try_emplace(structure, Rung{structure});
  Rung& rung = entry->second;
  const double terms = structure.CountTerms(arena_.series);
  // What was asked for is tried whatever it costs.
  const bool first = std::ranges::none_of(tried_, [&](const auto& other) {
    return other.second.verdict.score < HUGE_VAL &&
           (other.first.degree > 1) == (structure.degree > 1) &&
           other.first.continuous == structure.continuous;
  });
  if (!fresh || terms > (first ? kMostTerms : kMostTermsTried) ||
      (!first && (arena_.left() < arena_.budget / 2 ||
                  terms > static_cast<double>(CountRows(arena_.training))))) {
    return rung;
  }
  const Regression regression(arena_.series, arena_.training, structure,
                              arena_.centroids, RowsFor(terms, kTrialWork));
  if (regression.rows() < 2) return rung;
  ChoosePenalties(regression, rung);
  const auto runs =
      static_cast<double>(arena_.judge.steps() * (1 + 4 * rung.map.substeps));
  arena_.Spend(3 * static_cast<double>(regression.rows()) * terms * terms +
               kPenaltyLadder.size() * terms *
                   (2 * terms * terms +
                    8 * runs * static_cast<double>(structure.rank + 4)));
  return rung;
}

bool Ladder::Consider(const Structure& structure, Rung& best) {
  const Rung& rung = Try(structure);
  const bool better =
      arena_.Beats(rung, best) ||
      (IsExact(rung.verdict) && rung.map.weights() < best.map.weights());
  if (better) best = rung;
  return better;
}

void Ladder::Climb(Index Structure::*setting, std::span<const Index> values,
                   Rung& best, int patience) {
  Structure structure = best.structure;
  int failures = 0;
  for (const Index value : values) {
    if (value <= structure.*setting) continue;
    if (IsExact(best.verdict) || failures == patience) return;
    structure.*setting = value;
    failures = Consider(structure, best) ? 0 : failures + 1;
  }
}

std::vector<Index> Ladder::Ranks() const {
  const Series& series = arena_.series;
  const Index all = series.coordinates.cols();
  // A narrow state keeps all its values, and a lifted one those that it is.
  const Index fewest =
      all > series.scored || all <= kMostOwnValues ? series.scored : 4;
  std::vector<Index> ranks;
  for (Index rank = fewest; rank < all && !arena_.options.rank;
       rank += std::max<Index>(2, rank / 4)) {
    ranks.push_back(rank);
  }
  ranks.push_back(std::min(all, arena_.options.rank.value_or(all)));
  return ranks;
}

void Ladder::ClimbDelays(Rung& best) {
  const Series& series = arena_.series;
  const Options& options = arena_.options;
  // Then a start is all that a field needs.
  if (options.delays ||
      (series.inputs.cols() == 0 && series.scored > kMostOwnValues))
    return;
  Climb(&Structure::delays, kDelayLadder, best,
        series.scored > kMostOwnValues ? 1 : 3);
}

void Ladder::VarySchedule(Rung& best) {
  const Matrix& parameters = arena_.series.parameters;
  if (parameters.cols() == 0) return;
  const bool positive = !parameters.rightCols(parameters.cols() / 2).isZero(0);
  for (const Index all : {0, 1}) {
    for (const Index schedule : {kLinear, kReciprocal, kQuadratic, kBoth}) {
      if (IsExact(best.verdict) || (all == 1 && best.structure.degree == 1) ||
          (!positive && (schedule == kReciprocal || schedule == kBoth))) {
        continue;
      }
      Structure structure = best.structure;
      structure.schedule = schedule;
      structure.schedule_all = all;
      Consider(structure, best);
    }
  }
}

Rung Ladder::BestLinear() {
  const Options& options = arena_.options;
  const Index m = arena_.series.inputs.cols();
  const std::vector<Index> ranks = Ranks();
  Structure structure = {.rank = ranks[0],
                         .delays = options.delays.value_or(1),
                         .input_delays = options.input_delays.value_or(0)};
  Rung best = Try(structure);
  if (options.lift && m > 0) {
    Climb(&Structure::rank, ranks, best, 3);
    structure.bilinear = 1;
    Rung bilinear = Try(structure);
    Climb(&Structure::rank, ranks, bilinear, 3);
    Consider(bilinear.structure, best);
  }
  Climb(&Structure::rank, ranks, best, 3);
  if (!IsExact(best.verdict) && !options.input_delays) {
    structure = best.structure;
    structure.dead_times = FindDeadTimes(arena_.series, arena_.training);
    // Noise hides the first rows of a response, which is why one is kept.
    for (Index& dead : structure.dead_times)
      dead = std::max<Index>(0, dead - 1);
    if (m > 0 && !structure.dead_times.empty() &&
        std::ranges::max(structure.dead_times) > 1) {
      Rung delayed = Try(structure);
      Climb(&Structure::rank, ranks, delayed, 3);
      ClimbDelays(delayed);
      ClimbDelays(best);
      // It explains the same with fewer weights, and so wins a near tie.
      if (delayed.verdict.score < best.verdict.score + 2 * arena_.margin)
        best = std::move(delayed);
    }
  }
  ClimbDelays(best);
  VarySchedule(best);
  if (m > 0 && !options.input_delays) {
    structure = best.structure;
    structure.input_delays = structure.delays;
    // A start that needs no past inputs is worth an error that nobody sees.
    if (const Rung& rung = Try(structure);
        rung.verdict.score <
        std::max(best.verdict.score + arena_.margin, 2 * std::log(1e-10))) {
      best = rung;
    }
  }
  return best;
}

Rung Ladder::BestPolynomial(const Rung& linear, bool continuous) {
  const Options& options = arena_.options;
  const bool wide = arena_.series.scored > kMostOwnValues;
  const std::vector<Index> ranks = Ranks();
  Structure structure = linear.structure;
  structure.schedule = kLinear;
  structure.continuous = continuous ? 1 : 0;
  structure.degree = options.degree.value_or(2);
  structure.components = wide ? kMostRank : structure.rank;
  if (continuous || wide || arena_.series.inputs.cols() == 0)
    structure.delays = options.delays.value_or(1);
  if (wide) structure.rank = ranks[std::min<size_t>(2, ranks.size() - 1)];
  structure.input_delays = options.input_delays.value_or(0);
  Rung best = Try(structure);
  for (int round = 0; round < 2; ++round) {
    Climb(&Structure::rank, ranks, best);
    VarySchedule(best);
    if (!options.degree)
      Climb(&Structure::degree, std::array<Index, 4>{3, 4, 5, 7}, best,
            wide ? 1 : 2);
    if (continuous) continue;
    // Monomials of one row may say nothing until they have the next.
    structure = best.structure;
    structure.degree =
        options.degree.value_or(std::max<Index>(3, structure.degree));
    structure.reach = std::max<Index>(2, structure.reach);
    structure.delays = std::max(structure.delays, structure.reach);
    if (!wide && options.delays.value_or(structure.delays) == structure.delays)
      Consider(structure, best);
    ClimbDelays(best);
    std::vector<Index> reaches = {2, 3, 4, 6};
    std::erase_if(reaches, [&](Index r) { return r > best.structure.delays; });
    Climb(&Structure::reach, reaches, best);
  }
  // The weaker modes of a field can still act linearly.
  if (wide && !options.rank) {
    best.structure.components = best.structure.rank;
    Climb(&Structure::rank, ranks, best);
  }
  return best;
}

std::optional<StepMap> Ladder::Refit(const Rung& rung,
                                     const std::vector<Range>& ranges) const {
  return Regression(arena_.series, ranges, rung.structure, arena_.centroids,
                    RowsFor(static_cast<double>(rung.map.terms()), kFinalWork))
      .Solve(rung.linear_penalty, rung.higher_penalty);
}

}  // namespace orrery::driven
