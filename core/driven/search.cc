#include "core/driven/search.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/data/select.h"
#include "core/driven/ladder.h"
#include "core/driven/latent.h"
#include "core/driven/refine.h"
#include "core/driven/units.h"
#include "core/features/delays.h"
#include "core/linalg/parallel.h"

namespace orrery::driven {
namespace {

// About twenty seconds of two cores.
constexpr double kUsualBudget = 7e11;
// More weights than these keep the regression's values.
constexpr Index kMostWeightsRefined = 700;
constexpr Index kMostMovingFiltered = 64;
constexpr Index kMostRowsRefined = 12'000;
// The rows of a shot, and of one that chaos or noise would soon lead astray.
constexpr Index kLongShot = 512;
constexpr Index kShortShot = 32;
constexpr Index kMediumShot = 128;
constexpr std::array<Index, 9> kOrderLadder = {1, 2, 3, 4, 5, 6, 8, 12, 16};
constexpr std::array kProcessLadder = {1e-4, 1e-2, 1.0, 1e2};
// Below this error, neither latent coordinates nor units have anything to add.
constexpr double kCleanError = 1e-4;
// Of the variance: the squared changes of rows that correlate by 0.85.
constexpr double kSmoothChanges = 0.3;

// Training rows with more independent errors than these afford this order.
constexpr double kAmpleErrors = 200;
constexpr Index kSpareOrder = 8;
constexpr Index kRowsForEachUnit = 250;
constexpr Index kFolds = 5;
// Held-out rows with fewer independent errors than these settle no close
// choice.
constexpr double kFewErrors = 40;

// A regression or, if it has any `members`, the mean of those.
struct Entry : Rung {
  std::vector<Refinement> members = {};
  double process = 0;  // Of its filter; 0 for none.
  std::optional<Index> shot =
      {};  // Its shots' rows, unless they are the usual.
  // Of a committee: the linear maps that it started from, and its units.
  std::vector<StepMap> seeds = {};
  Index units = 0;
};

// Which maps the options allow.
struct Allowed {
  explicit Allowed(const Options& options, const Series& series);

  std::optional<Index> order;  // The latent coordinates, if they are given.
  bool windowed;               // Without any.
  bool latent;
  bool linear;
  bool polynomial;
  bool continuous;
  bool units;
  bool refined;
};

Allowed::Allowed(const Options& options, const Series& series)
    : order(options.latent) {
  const bool narrow = series.scored <= kMostOwnValues;
  if (options.linear && !options.lift && !options.delays && !order && narrow &&
      options.rank > series.scored) {
    order = std::min(*options.rank, kMostLatent);
  }
  const bool tanh = options.form == Form::kTanh || options.units;
  const bool any = options.form == Form::kAny && !tanh;
  const bool curved = !options.linear && options.degree != 1;
  const bool forced = series.inputs.cols() > 0;
  refined =
      !options.linear_penalty && !options.quadratic_penalty && !options.lift;
  windowed = order.value_or(0) == 0;
  linear = options.form != Form::kContinuous && !tanh &&
           options.degree.value_or(1) == 1;
  polynomial = windowed && curved && (any || options.form == Form::kPolynomial);
  // One forced value is seldom a whole state.
  continuous = options.form == Form::kContinuous ||
               (polynomial && any && options.delays.value_or(1) == 1 &&
                (series.scored > 1 || !forced));
  units = tanh || (refined && curved && any && !options.degree);
  latent = order ? *order > 0
                 : refined && (linear || tanh) && (narrow || forced) &&
                       !options.delays && !options.input_delays &&
                       options.clusters == 1;
}

// Akaike's criterion for a linear map with latent coordinates.
double Akaike(const Entry& entry, double errors) {
  const StepMap& map = entry.members[0].map();
  return errors * std::log(entry.members[0].error()) +
         2 * static_cast<double>((map.size - map.observed) *
                                 (map.observed + map.inputs));
}

// Of linear maps of rising order, keeps a few about the likeliest, the highest
// first. What they leave out is systematic, so held-out rows tell them apart
// poorly, and it may hide states that a nonlinear map needs. Ample data
// therefore gets spare ones.
void KeepLikely(std::vector<Entry>& entries) {
  std::erase_if(entries,
                [](const Entry& one) { return one.score() == HUGE_VAL; });
  if (entries.empty()) return;
  const auto error = [&](Index i) { return entries[i].members[0].error(); };
  const double errors = entries.back().members[0].independent_errors();
  const Index best =
      std::ranges::min_element(
          entries, {}, [&](const Entry& one) { return Akaike(one, errors); }) -
      entries.begin();
  const Index first =
      best > 0 && error(best - 1) < 1.2 * error(best) ? best - 1 : best;
  Index last = std::min(best + 1, std::ssize(entries) - 1);
  for (Index i = last; i < std::ssize(entries) && errors > kAmpleErrors; ++i) {
    if (entries[i].map.size - entries[i].map.observed <= kSpareOrder) last = i;
  }
  std::vector<Entry> kept;
  for (const Index i :
       std::set<Index, std::greater<>>{first, (first + last + 1) / 2, last})
    kept.push_back(std::move(entries[i]));
  entries = std::move(kept);
}

class Searcher {
 public:
  explicit Searcher(Arena& arena)
      : arena_(arena), allowed_(arena.options, arena.series), ladder_(arena) {}

  absl::Status Run();
  // Returns whether it was called for.
  bool CrossValidate();
  const Entry& best() const { return best_; }
  // The same kind of map, fitted to other rows. Also counts its members.
  StepMap Refit(const Entry& entry, const std::vector<Range>& ranges,
                Index* count = nullptr);

 private:
  // Whether the best so far leaves an error above that, and work is left.
  bool Leaves(double error) const {
    return best_.score() > 2 * std::log(error) &&
           (arena_.left() > 0 || best_.score() == HUGE_VAL);
  }
  bool LeavesOnlyNoise(const Entry& linear) const;
  void Offer(Entry entry);
  Refinement Shoot(const StepMap& map, const std::vector<Range>& ranges,
                   std::optional<Index> length = {},
                   Index most_rows = kMostRowsRefined) const;
  Entry Rate(const Structure& structure, std::vector<Refinement> members) const;
  Entry Refine(const Rung& rung);
  std::vector<Rung> TryPolynomials(const Rung& linear);
  std::vector<Entry> TryOrders(const Rung& linear);
  void TryUnits(const std::vector<Entry>& entries);

  Arena& arena_;
  const Allowed allowed_;
  Ladder ladder_;
  Index shot_ = kLongShot;
  Entry best_;
  // The best linear map, polynomial and map with units.
  std::array<Entry, 3> leaders_;
};

// What a linear map misses of a smooth output is smooth too. So if its errors
// are all but independent, no other map can gain the margin.
bool Searcher::LeavesOnlyNoise(const Entry& linear) const {
  const auto x = arena_.series.coordinates.leftCols(linear.map.observed);
  const double changes =
      (x.topRows(x.rows() - 1) - x.bottomRows(x.rows() - 1)).squaredNorm();
  return changes < kSmoothChanges * x.squaredNorm() &&
         linear.members[0].persistence() < arena_.margin;
}

void Searcher::Offer(Entry entry) {
  Entry& leader = leaders_[entry.map.layer.size() > 0   ? 2
                           : entry.structure.degree > 1 ? 1
                                                        : 0];
  if (arena_.Beats(entry, leader)) leader = entry;
  if (arena_.Beats(entry, best_)) best_ = std::move(entry);
}

Refinement Searcher::Shoot(const StepMap& map, const std::vector<Range>& ranges,
                           std::optional<Index> length, Index most_rows) const {
  return {arena_.series, map,
          PlanShots(arena_.series, ranges, std::max(map.delays, map.span - 1),
                    length.value_or(shot_),
                    most_rows / std::min<Index>(map.observed, 4))};
}

Entry Searcher::Rate(const Structure& structure,
                     std::vector<Refinement> members) const {
  const Refinement mean = Refinement::Average(members);
  Entry entry;
  entry.structure = structure;
  entry.members = std::move(members);
  if (!(mean.error() < HUGE_VAL)) return entry;
  if (mean.map().size == mean.map().observed) {
    entry.map = mean.map();
    entry.map.filter = {};
    entry.verdict = arena_.judge.Score(entry.map);
  }
  for (const double process : kProcessLadder) {
    if (entry.map.moving() > kMostMovingFiltered && entry.process == 0) break;
    StepMap map = mean.Filtered(process);
    const Verdict verdict = arena_.judge.Score(map);
    // A start without a filter is simpler, and wins a near tie.
    if (!(verdict.score < entry.score() - (entry.process > 0 ? 0 : 0.01)))
      continue;
    entry.map = std::move(map);
    entry.verdict = verdict;
    entry.process = process;
  }
  if (!mean.map().IsLinear() && entry.score() < HUGE_VAL &&
      !arena_.judge.Withstands(entry.map))
    entry.verdict.score += kFrail;
  return entry;
}

Entry Searcher::Refine(const Rung& rung) {
  constexpr Index kSteps = 12;
  if (rung.score() == HUGE_VAL || rung.map.weights() > kMostWeightsRefined)
    return {};
  Refinement refinement = Shoot(rung.map, arena_.training);
  if (refinement.StepWork() * kSteps > arena_.budget / 16) return {};
  arena_.Descend(refinement, kSteps);
  Entry entry = Rate(rung.structure, {std::move(refinement)});
  if (shot_ >= kMediumShot || entry.score() == HUGE_VAL) return entry;
  // It now follows chaos for longer, and longer shots pin it down better.
  refinement =
      Shoot(entry.map, arena_.training, kMediumShot, 4 * kMostRowsRefined);
  arena_.Descend(refinement, kSteps);
  Entry longer = Rate(rung.structure, {std::move(refinement)});
  longer.shot = kMediumShot;
  return longer.score() < entry.score() ? longer : entry;
}

// In continuous time, and of the step.
std::vector<Rung> Searcher::TryPolynomials(const Rung& linear) {
  std::vector<Rung> found;
  if (allowed_.continuous && Leaves(kExactError)) {
    found.push_back(ladder_.BestPolynomial(linear, /*continuous=*/true));
    // An equation that fits this well is not bettered by a map of its step.
    if (found[0].score() < 2 * std::log(1e-3)) return found;
  }
  if (allowed_.polynomial && Leaves(kExactError))
    found.push_back(ladder_.BestPolynomial(linear, /*continuous=*/false));
  return found;
}

// Linear maps with latent coordinates, of rising order.
std::vector<Entry> Searcher::TryOrders(const Rung& linear) {
  const std::optional<Index>& order = allowed_.order;
  Structure structure = linear.structure;
  structure.input_delays = 0;
  structure.delays =
      std::max(structure.delays,
               std::clamp<Index>(std::min(TypicalLength(arena_.training) / 8,
                                          CountRows(arena_.training) / 60),
                                 2, std::max<Index>(2, 32 / structure.rank)));
  if (!order && structure.rank > kMostOwnValues) return {};
  const std::optional<StepMap> arx =
      Regression(arena_.series, arena_.training, structure, {},
                 2 * kMostRowsRefined)
          .Solve(1e-14, 1e-14);
  if (!arx) return {};
  const Realization realization(arena_.series, arena_.training, structure,
                                *arx);
  structure.delays = structure.input_delays = 1;
  std::vector<Index> orders(kOrderLadder.begin(), kOrderLadder.end());
  if (order) orders = {*order};
  std::vector<Entry> entries;
  double lowest = HUGE_VAL;
  int failures = 0;
  for (const Index tried : orders) {
    const std::optional<StepMap> map = realization.OfOrder(tried);
    if (!map || failures == 4 ||
        (!entries.empty() && arena_.left() < arena_.budget / 2))
      break;
    Refinement refinement = Shoot(*map, arena_.training);
    if (map->weights() <= kMostWeightsRefined) arena_.Descend(refinement, 30);
    entries.push_back(Rate(structure, {std::move(refinement)}));
    const double score = entries.back().score();
    failures = score < lowest - arena_.margin ? 0 : failures + 1;
    lowest = std::min(lowest, score);
  }
  return entries;
}

void Searcher::TryUnits(const std::vector<Entry>& entries) {
  const Options& options = arena_.options;
  if (entries.empty()) return;
  const Entry& first = entries[0];
  const Index units = options.units.value_or(std::clamp<Index>(
      CountRows(arena_.training) * first.map.observed / kRowsForEachUnit, 3,
      10));
  std::vector<Refinement> seeds;
  std::vector<StepMap> latent;
  for (const Entry& entry : entries) {
    const StepMap& map = entry.members[0].map();
    if (&entry != &entries.back() &&
        map.weights() + units * (map.size + map.terms()) > kMostWeightsRefined)
      continue;
    seeds.push_back(entry.members[0]);
    if (map.size > map.observed) latent.push_back(entry.map);
  }
  if (best_.score() < HUGE_VAL &&
      60 * seeds[0].WithUnits(units, 0, 0).StepWork() > arena_.left())
    return;
  // Sizes that were given are those of one map.
  if (latent.empty() || options.units || options.latent ||
      3 * CommitteeWork(seeds, units) > arena_.left()) {
    Refinement winner = Race(seeds, units, arena_);
    const bool hidden = winner.map().size > winner.map().observed;
    return Offer(
        Rate((hidden ? first : entries.back()).structure, {std::move(winner)}));
  }
  seeds.erase(seeds.begin() + std::ssize(latent), seeds.end());
  Entry entry = Rate(first.structure, Committee(seeds, units, arena_));
  entry.seeds = std::move(latent);
  entry.units = units;
  Offer(std::move(entry));
}

// Where the held-out rows hold only a few slow swings, one event in them can
// decide. The leaders are then scored on each part of the recording in turn.
bool Searcher::CrossValidate() {
  const std::vector<Range>& all = arena_.series.extents;
  const Entry& committee = leaders_[2];
  if (committee.seeds.empty() || arena_.series.parameters.cols() > 0 ||
      Shoot(committee.seeds[0], arena_.training).independent_errors() >
          (kFolds - 1) * kFewErrors ||
      committee.members[0].StepWork() * 4000 > arena_.left()) {
    return false;
  }
  std::array<double, 3> sums = {};
  for (const Runs& fold : SplitEvenly(all, kFolds)) {
    const Judge judge(arena_.series, fold);
    for (size_t k = 0; k < leaders_.size(); ++k) {
      const double score =
          leaders_[k].score() < kFrail / 4
              ? judge.Score(Refit(leaders_[k], Complement(all, fold))).score
              : HUGE_VAL;
      sums[k] += score;
    }
  }
  const auto best = std::ranges::min_element(sums);
  if (*best < HUGE_VAL) best_ = leaders_[best - sums.begin()];
  return true;
}

absl::Status Searcher::Run() {
  const Rung linear = ladder_.BestLinear();
  if (allowed_.linear && allowed_.windowed) Offer({linear});
  const std::vector<Rung> polynomials = TryPolynomials(linear);
  double late_error = linear.verdict.late_error;
  for (const Rung& polynomial : polynomials) {
    late_error = std::min(late_error, polynomial.verdict.late_error);
    Offer({polynomial});
  }
  const bool chaotic = arena_.series.inputs.cols() == 0 && late_error > 0.3;
  shot_ = std::max(chaotic ? kShortShot : kLongShot, 4 * linear.map.delays);
  for (const Rung& polynomial : polynomials) {
    if (!allowed_.refined || !Leaves(kExactError)) break;
    Offer(Refine(polynomial));
    // Noise makes a regression want terms that a simulation does without.
    Structure plain = polynomial.structure;
    plain.schedule = kLinear;
    plain.schedule_all = 0;
    if (plain != polynomial.structure) Offer(Refine(ladder_.Try(plain)));
  }
  // What follows starts from linear maps, which say nothing of chaos.
  if (chaotic && best_.score() < HUGE_VAL) return absl::OkStatus();
  std::vector<Entry> seeds;
  if (allowed_.latent && Leaves(kCleanError)) seeds = TryOrders(linear);
  for (const Entry& seed : seeds) {
    if (allowed_.linear) Offer(seed);
  }
  KeepLikely(seeds);
  if (allowed_.windowed && (allowed_.refined || allowed_.units) &&
      Leaves(kExactError)) {
    const Entry entry = Refine(linear);
    if (allowed_.linear) Offer(entry);
    if (entry.score() < HUGE_VAL && (seeds.empty() || linear.map.delays <= 2))
      seeds.push_back(entry);
  }
  const bool explained = best_.score() < HUGE_VAL && best_.map.IsLinear() &&
                         std::ranges::any_of(seeds, [&](const Entry& seed) {
                           return LeavesOnlyNoise(seed);
                         });
  if (allowed_.units && Leaves(kCleanError) && !explained) TryUnits(seeds);
  if (best_.score() < HUGE_VAL) return absl::OkStatus();
  return InvalidArgument(
      "these data determine no such model, or it has too many terms: lower "
      "`rank`, `delays`, `degree` or `latent`, or give a longer recording");
}

StepMap Searcher::Refit(const Entry& entry, const std::vector<Range>& ranges,
                        Index* count) {
  if (count != nullptr) *count = std::ssize(entry.members);
  if (entry.members.empty())
    return ladder_.Refit(entry, ranges).value_or(entry.map);
  if (!entry.seeds.empty()) {
    std::vector<Refinement> seeds;
    for (const StepMap& seed : entry.seeds) {
      seeds.push_back(Shoot(seed, ranges));
      arena_.Descend(seeds.back(), 30);
    }
    const std::vector<Refinement> members =
        Committee(seeds, entry.units, arena_);
    if (count != nullptr) *count = std::ssize(members);
    return Refinement::Average(members).Filtered(entry.process);
  }
  Refinement again = Shoot(entry.map, ranges, entry.shot, 6 * kMostRowsRefined);
  arena_.Descend(again, static_cast<Index>(std::clamp(
                            arena_.budget / 4 / again.StepWork(), 4.0, 60.0)));
  // A shot that it has not seen may throw it off.
  if (!(again.error() < 100 * entry.members[0].error() + 1e-20))
    return entry.map;
  return entry.process > 0 ? again.Filtered(entry.process) : again.map();
}

}  // namespace

absl::StatusOr<Choice> Search(const Series& series,
                              const std::optional<HoldOut>& split,
                              const Matrix& centroids, const Options& options,
                              const Progress& progress) {
  const std::vector<Range>& held = split ? split->stretches : series.extents;
  const double budget = kUsualBudget * options.effort;
  Arena arena = {series,
                 split ? split->training : series.extents,
                 centroids,
                 options,
                 Judge(series, held),
                 0.005 + 0.5 / std::sqrt(CountRows(held)),
                 budget,
                 progress};
  Searcher searcher(arena);
  RETURN_IF_ERROR(searcher.Run());
  Choice choice;
  choice.cross_validated = searcher.CrossValidate();
  const Entry& best = searcher.best();
  choice.structure = best.structure;
  choice.map = searcher.Refit(best, series.extents, &choice.refined);
  if (!choice.map.IsLinear() && !arena.judge.Withstands(choice.map) &&
      arena.judge.Withstands(best.map)) {
    choice.map = best.map;
    choice.refined = std::ssize(best.members);
  }
  RETURN_IF_ERROR(progress.Report("searching", 1));
  if (split) choice.finalist = best.map;
  return choice;
}

}  // namespace orrery::driven
