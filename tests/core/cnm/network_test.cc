#include "core/cnm/network.h"

#include <map>

#include "core/cnm/likelihood.h"
#include "tests/core/cnm/examples.h"

namespace orrery::cnm {
namespace {

using Clusters = std::vector<Index>;

Visits RandomVisits(Index trajectories, Index clusters, Random& random) {
  Clusters labels;
  std::vector<Range> ranges;
  for (Index t = 0; t < trajectories; ++t) {
    const Series more = RandomLabels(1 + random.Below(200), clusters, random);
    ranges.push_back(
        {std::ssize(labels), std::ssize(labels) + std::ssize(more)});
    labels.insert(labels.end(), more.begin(), more.end());
  }
  return MergeVisits(labels, ranges);
}

// The times of the jumps after each history, by a plain table.
using JumpTable = std::map<Clusters, std::map<Index, Series>>;
JumpTable Tabulate(const Visits& visits, Index highest) {
  JumpTable table;
  for (const Range range : visits.trajectories) {
    for (Index v = range.begin + 1; v < range.end; ++v) {
      const auto next = visits.clusters.begin() + v;
      for (Index order = 1; order <= std::min(highest, v - range.begin);
           ++order) {
        table[{next - order, next}][*next].push_back(
            static_cast<double>(visits.stays[v - 1] + visits.stays[v]) / 2);
      }
    }
  }
  return table;
}

TEST(CnmNetwork, FindsTheLongestKnownSuffixAsAPlainTableDoes) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const Index clusters = 2 + random.Below(4);
    const Index order = 1 + random.Below(9);
    const Visits visits = RandomVisits(1 + random.Below(4), clusters, random);
    const JumpTable table = Tabulate(visits, order);
    const Network network(visits);
    Network::History history;
    Clusters recent;
    for (const Index cluster : RandomVisits(1, clusters + 1, random).clusters) {
      history = network.Extend(history, cluster, order);
      recent.push_back(cluster);
      Clusters known = recent;
      while (!known.empty() && !table.contains(known))
        known.erase(known.begin());
      ASSERT_EQ(network.WithWayOut(history).length, std::ssize(known));
      if (known.empty()) continue;
      const Network::Jumps jumps =
          network.JumpsFrom(network.WithWayOut(history));
      ASSERT_EQ(jumps.size(), table.at(known).size());
      for (const Jump& jump : jumps) {
        const Matrix times = Column(table.at(known).at(jump.next));
        EXPECT_EQ(jump.count, times.size());
        EXPECT_NEAR(jump.time, times.mean(), 1e-12);
      }
    }
  }
}

TEST(CnmNetwork, NoJumpSpansTwoTrajectories) {
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, FitLabels({{0, 1, 0}, {2, 3, 2}}));
  EXPECT_EQ(fitted.summary.transition_count, 4);
  EXPECT_EQ(fitted.summary.markov_matrix(0, 2), 0);
}

TEST(CnmNetwork, LikelihoodFindsThePlantedOrder) {
  // After 0 comes, nine times in ten, the cluster of three visits before.
  Random random(1);
  Clusters labels = {1, 0, 2, 0};
  for (Index i = 0; i < 2000; ++i) {
    labels.push_back(random.Uniform() < 0.9 ? labels[labels.size() - 4]
                                            : 1 + random.Below(3));
    labels.push_back(0);
  }
  const auto scores = ScoreOrders(Network(MergeVisits(labels, {{0, 3000}})),
                                  MergeVisits(labels, {{3000, 4000}}), 4, 12);
  ASSERT_TRUE(scores.has_value());
  EXPECT_EQ(scores->ChooseOrder(), 4);
}

TEST(CnmMarkov, ACycleKeepsItsDirection) {
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       FitLabels({{0, 1, 2, 0, 1, 2, 0, 1, 2}}));
  EXPECT_EQ(
      EvolveProbabilities(fitted.summary.markov_matrix, Vector{{1, 0, 0}}, 3),
      Matrix({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}));
  EXPECT_TRUE(fitted.summary.markov.stationary.isConstant(1.0 / 3, 1e-14));
  EXPECT_TRUE(std::isinf(fitted.summary.markov.time_scales[1]));
}

TEST(CnmMarkov, NamesTransientAndDisconnectedClusters) {
  // 7 drains into 0 and 2, which then hold 6 of the 10 snapshots.
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       FitLabels({{7, 0, 2, 0, 2, 0}, {5, 9, 5, 9}}));
  const MarkovAnalysis& markov = fitted.summary.markov;
  EXPECT_THAT(markov.transient, testing::ElementsAre(7));
  EXPECT_THAT(markov.disconnected, testing::ElementsAre(5, 9));
  EXPECT_TRUE(markov.stationary.isApprox(Vector{{0.3, 0.3, 0.2, 0, 0.2}}));
}

}  // namespace
}  // namespace orrery::cnm
