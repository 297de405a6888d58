#include "core/atlas/selection/search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/atlas/dynamics/filter.h"
#include "core/atlas/dynamics/kinds.h"

namespace orrery::atlas {
namespace {

// The work for the candidates that are not plain, at effort 1: for each
// training row, and at least and at most.
constexpr double kRichWorkPerRow = 3e7;
constexpr double kLeastRichWork = 1.5e11;
constexpr double kMostRichWork = 1e12;
// They start at the highest rank up to this, at the highest that a Kalman
// filter takes, at the best for the plain ones, and at the lowest whose
// projection error is under this.
constexpr Index kHighestRichRank = 64;
constexpr double kRoughProjection = 0.1;
// A state that is forecast this well lacks nothing that delays could supply.
constexpr double kWholeStateError = 1e-4;

// K charts at each rank that is worth trying.
struct Ladder {
  Index clusters;
  Geometry charts;
  CentroidDistances distances;
  // By rank: the score of the projection, which no dynamics can beat.
  std::map<Index, double> bounds = {};
};

class Search {
 public:
  Search(const ChartFitter& fitter, const ValidationSet& validation,
         const Options& options, const Progress& progress)
      : fitter_(fitter),
        validation_(validation),
        options_(options),
        judge_(validation, options, progress) {}

  absl::StatusOr<SearchResult> Run() && {
    const std::vector<Index> counts = options_.clusters
                                          ? std::vector{*options_.clusters}
                                          : validation_.ClusterLadder();
    // On chaos, rank is worth more than charts, so one chart gets the most.
    ASSIGN_OR_RETURN(std::optional<Ladder> first, MakeLadder(counts[0]));
    if (!first.has_value()) return SearchResult();
    ASSIGN_OR_RETURN(const Index best_rank,
                     Climb(*first, counts.size() == 1 ? 1 : 0.6));
    const double plain = judge_.best();
    if (counts[0] == 1 || std::isinf(plain))
      RETURN_IF_ERROR(Explore(*first, best_rank));

    // If one chart gained much from richer dynamics, only many can compete.
    const bool rich = judge_.best() < plain - 0.5;
    int failures = 0;
    for (const Index clusters : std::span(counts).subspan(1)) {
      const bool patient = !rich && judge_.spent() < 0.01 * judge_.budget();
      if (judge_.Perfect() || (!patient && failures >= (rich ? 1 : 2))) break;
      if (rich && clusters < std::min<Index>(12, counts.back())) continue;
      const double before = judge_.best();
      ASSIGN_OR_RETURN(const std::optional<Ladder> ladder,
                       MakeLadder(clusters));
      if (ladder.has_value()) RETURN_IF_ERROR(Climb(*ladder, 0.33).status());
      failures = judge_.best() < before - validation_.tie() ? 0 : failures + 1;
    }
    return std::move(judge_).Finish();
  }

 private:
  std::vector<Index> ListRanks(const Geometry& charts) const {
    if (options_.rank.has_value())
      return {std::min(*options_.rank, charts.rank())};
    // A chart needs a few snapshots for each coordinate.
    const Index most = std::clamp<Index>(
        CountRows(validation_.plan().training) / (4 * charts.clusters()), 1,
        std::min<Index>(charts.rank(), 128));
    std::vector<Index> ranks = {1,  2,  3,  4,  6,  8,  11,
                                16, 23, 32, 45, 64, 80, 100};
    std::erase_if(ranks, [&](Index rank) { return rank >= most; });
    ranks.push_back(most);
    return ranks;
  }

  absl::StatusOr<std::optional<Ladder>> MakeLadder(Index clusters) const {
    ASSIGN_OR_RETURN(std::optional<Geometry> charts,
                     validation_.Charts(fitter_, clusters));
    if (!charts.has_value()) return std::nullopt;
    ASSIGN_OR_RETURN(
        CentroidDistances distances,
        CentroidDistances::Measure(validation_.data(), charts->centroids,
                                   judge_.progress()));
    Ladder ladder = {clusters, *std::move(charts), std::move(distances)};
    for (const Index rank : ListRanks(ladder.charts)) {
      if (!CheckSwitchesFit(clusters, rank).ok()) break;
      ASSIGN_OR_RETURN(const RunErrors bound,
                       validation_.validator().ScoreProjection(
                           ladder.charts.Truncated(rank)));
      ladder.bounds[rank] = bound.score;
    }
    if (ladder.bounds.empty()) return std::nullopt;
    return ladder;
  }

  Situation SituationAt(Index rank) const {
    return {options_, validation_.texture(), rank};
  }

  std::vector<Setting> Proposals(const Ladder& ladder, Index rank,
                                 bool plain) const {
    std::vector<Setting> settings;
    for (const Candidate& candidate : ProposeAll(SituationAt(rank))) {
      if (candidate.learner->plain() == plain)
        settings.push_back({candidate, ladder.clusters, rank});
    }
    return settings;
  }

  bool Promising(const Ladder& ladder, const Setting& setting,
                 double limit) const {
    return !judge_.Perfect() &&
           ladder.bounds.at(setting.rank) < judge_.best() &&
           judge_.Affords(setting, limit);
  }

  std::vector<double> Bands(const Ladder& ladder) const {
    if (options_.band.has_value() || ladder.clusters == 1)
      return {options_.band.value_or(1)};
    return {1, 1.5, 2.5};
  }

  // Lets a team try the setting together with its wider bands and those that
  // are `next`.
  absl::Status LookAhead(const Ladder& ladder, const Setting& setting,
                         std::span<const Setting> next, double limit) {
    Team* const team = TeamOf(fitter_.data());
    if (team == nullptr) return absl::OkStatus();
    std::vector<Setting> likely;
    for (const double band : Bands(ladder)) {
      if (band >= setting.band) likely.emplace_back(setting).band = band;
    }
    for (const Setting& other : next) {
      if (Fresh(ladder, other, limit))
        likely.emplace_back(other).band = Bands(ladder)[0];
    }
    return judge_.LookAhead(*team, ladder.charts, likely);
  }

  // Tries the first of the `queue`, and widens its band while that helps.
  // Returns the best objective.
  absl::StatusOr<double> Try(const Ladder& ladder,
                             std::span<const Setting> queue, double limit) {
    Setting setting = queue[0];
    if (!setting.learner->plain())
      explored_.emplace_back(setting, setting.rank);
    const Model model = validation_.ModelAt(ladder.charts, setting.rank);
    double best = HUGE_VAL;
    for (const double band : Bands(ladder)) {
      if (best < HUGE_VAL && !judge_.Affords(setting, limit)) break;
      setting.band = band;
      RETURN_IF_ERROR(LookAhead(ladder, setting, queue.subspan(1), limit));
      ASSIGN_OR_RETURN(const double objective,
                       judge_.Try(model, ladder.distances, setting));
      const double gain = best - objective;
      best = std::min(best, objective);
      if (!(gain > validation_.tie())) break;
    }
    return best;
  }

  // Takes the plain candidates up the ranks, until those stop helping or that
  // `share` of the remaining work is spent. Returns the best rank.
  absl::StatusOr<Index> Climb(const Ladder& ladder, double share) {
    const double limit =
        judge_.spent() + share * (judge_.budget() - judge_.spent());
    std::pair best = {HUGE_VAL, ladder.bounds.rbegin()->first};
    int failures = 0;
    for (const auto& [rank, bound] : ladder.bounds) {
      std::vector<Setting> queue;
      for (auto rung = ladder.bounds.find(rank); rung != ladder.bounds.end();
           ++rung) {
        for (const Setting& setting : Proposals(ladder, rung->first, true)) {
          if (Promising(ladder, setting, limit)) queue.push_back(setting);
        }
      }
      const auto own = std::ranges::count(queue, rank, &Setting::rank);
      if (own == 0) continue;
      if (failures >= 2 && !judge_.Cheap(queue[own - 1])) break;
      double least = HUGE_VAL;
      for (Index i = 0; i < own && !judge_.Perfect(); ++i) {
        ASSIGN_OR_RETURN(const double objective,
                         Try(ladder, std::span(queue).subspan(i), limit));
        least = std::min(least, objective);
      }
      failures = least < best.first - validation_.tie() ? 0 : failures + 1;
      best = std::min(best, {least, rank});
    }
    return best.second;
  }

  // Starts each of the other candidates small, on little data, and grows those
  // that do well.
  absl::Status Explore(const Ladder& ladder, Index plain_rank) {
    const auto rows =
        static_cast<double>(CountRows(validation_.plan().training));
    // A low effort cuts this less, since the seeds alone tell much.
    const double limit =
        judge_.spent() +
        std::max(options_.effort, std::sqrt(options_.effort)) *
            std::clamp(kRichWorkPerRow * rows, kLeastRichWork, kMostRichWork);
    std::set<Index> ranks = {plain_rank};
    bool rough = true;
    Index highest = plain_rank;
    Index low = plain_rank;
    for (const auto& [rank, bound] : ladder.bounds) {
      if (rank <= kHighestRichRank) highest = rank;
      if (rank <= kMostKalmanRank) low = rank;
      if (bound < std::log(kRoughProjection + validation_.texture().noise) &&
          std::exchange(rough, false))
        ranks.insert(rank);
    }
    ranks.insert({highest, low});
    std::vector<std::pair<double, Setting>> seeds;
    for (auto rung = ladder.bounds.rbegin(); rung != ladder.bounds.rend();
         ++rung) {
      const Index rank = rung->first;
      // A form that was asked for may be too large at all of those ranks.
      if (!ranks.contains(rank) &&
          (rank > highest || std::isfinite(judge_.best())))
        continue;
      const std::vector<Setting> queue = Proposals(ladder, rank, false);
      for (auto next = queue.begin(); next != queue.end(); ++next) {
        const Setting& setting = *next;
        const bool needless =
            setting.delays > 1 && judge_.best() < std::log(kWholeStateError);
        if (needless || !Fresh(ladder, setting, limit)) continue;
        ASSIGN_OR_RETURN(const double objective,
                         Try(ladder, {next, queue.end()}, limit));
        seeds.emplace_back(objective, setting);
      }
    }
    std::ranges::stable_sort(seeds, {},
                             [](const auto& seed) { return seed.first; });
    for (const auto& [objective, setting] : seeds)
      RETURN_IF_ERROR(Grow(ladder, setting, objective, limit));
    return absl::OkStatus();
  }

  bool Fresh(const Ladder& ladder, const Setting& setting, double limit) const {
    const std::pair<Candidate, Index> key = {setting, setting.rank};
    return Promising(ladder, setting, limit) &&
           std::ranges::count(explored_, key) == 0;
  }

  // Its learner's variants, and itself at the ranks on either side.
  std::vector<Setting> Neighbours(const Ladder& ladder,
                                  const Setting& setting) const {
    std::vector<Setting> all;
    for (const Candidate& candidate :
         setting.learner->Vary(setting, SituationAt(setting.rank)))
      all.push_back({candidate, ladder.clusters, setting.rank});
    if (setting.delays > 1) return all;
    const auto own = ladder.bounds.find(setting.rank);
    if (own != ladder.bounds.begin())
      all.push_back({setting, ladder.clusters, std::prev(own)->first});
    if (std::next(own) != ladder.bounds.end())
      all.push_back({setting, ladder.clusters, std::next(own)->first});
    return all;
  }

  // How far behind the best a setting may be and still grow. While nothing does
  // well, little is known of what will.
  double Leeway() const {
    return std::max(-0.1 * judge_.best(), 1 + 0.3 * judge_.best());
  }

  // Moves to a better neighbour, for as long as there is one and the setting
  // could catch up with the best at the rate that it gains.
  absl::Status Grow(const Ladder& ladder, Setting setting, double objective,
                    double limit) {
    // The first neighbour shows that rate.
    double gain = 0.2 * std::abs(judge_.best());
    for (bool moved = std::isfinite(objective); std::exchange(moved, false);) {
      const std::vector<Setting> queue = Neighbours(ladder, setting);
      for (auto next = queue.begin(); next != queue.end(); ++next) {
        if (objective - 4 * gain > judge_.best() + Leeway()) break;
        if (!Fresh(ladder, *next, limit)) continue;
        ASSIGN_OR_RETURN(const double tried,
                         Try(ladder, {next, queue.end()}, limit));
        gain = std::max(0.0, objective - tried);
        moved = gain > validation_.tie();
        if (!moved) continue;
        setting = *next;
        objective = tried;
        break;
      }
    }
    return absl::OkStatus();
  }

  const ChartFitter& fitter_;
  const ValidationSet& validation_;
  const Options& options_;
  Judge judge_;
  std::vector<std::pair<Candidate, Index>> explored_;  // With their ranks.
};

}  // namespace

absl::StatusOr<SearchResult> SearchSettings(const ChartFitter& fitter,
                                            const ValidationSet& validation,
                                            const Options& options,
                                            const Progress& progress) {
  return Search(fitter, validation, options, progress).Run();
}

}  // namespace orrery::atlas
