#include <cmath>

#include "core/evaluate/partition.h"
#include "core/evaluate/split.h"
#include "core/evaluate/statistics.h"
#include "core/model/ensemble.h"
#include "core/model/error_curve.h"
#include "tests/support/recordings.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

TEST(PartitionTest, NoSwitchSpansTwoTrajectories) {
  const Residence residence =
      MeasureResidence({0, 0, 1, 2, 2, 0, 0, 2}, 3, {{0, 3}, {3, 8}});
  EXPECT_EQ(residence.switches, 3);
  EXPECT_EQ(residence.mean_dwell, 8.0 / 5);
  EXPECT_EQ(residence.transitions,
            (Matrix{{0, 0.5, 0.5}, {0, 0, 0}, {1, 0, 0}}));
}

// The published study of the travelling wave.
TEST(PartitionTest, BicAndElbowGiveThePublishedValues) {
  EXPECT_NEAR(Bic({5000, 5000}, 6.0214e7, 1024), 47.236e6, 5e3);
  EXPECT_EQ(Elbow({2, 3, 4, 6, 8, 10, 12},
                  {47.236, 45.060, 44.852, 41.861, 39.777, 38.288, 36.747}),
            3);
  EXPECT_EQ(Elbow({2, 3, 4}, {3, 2, 1}), std::nullopt);
}

TEST(PartitionTest, AdjustedRandIndexMatchesAHandCount) {
  using Labels = std::vector<Index>;
  EXPECT_EQ(*AdjustedRandIndex(Labels{0, 0, 1, 1}, Labels{7, 7, 3, 3}), 1);
  // Of 6 pairs, 2 and 1 share a cluster, and 1 does in both: (1 - 1/3) / (3/2 -
  // 1/3).
  EXPECT_DOUBLE_EQ(
      *AdjustedRandIndex(Labels{0, 0, 1, 1, -1}, Labels{0, 0, 1, 2, 2}),
      4.0 / 7);
  EXPECT_THAT(AdjustedRandIndex(Labels{0}, Labels{0, 1}),
              IsRejected("1 and 2 snapshots"));
}

TEST(StatisticsTest, AutocorrelationMatchesThePlainSum) {
  Matrix series = Random(7).Normal(50, 3);
  series.rowwise() -= series.colwise().mean().eval();
  const Vector found = Autocorrelation(series.array() + 273.15, 20);
  for (Index lag = 0; lag < 20; ++lag) {
    const double mean = series.topRows(50 - lag)
                            .cwiseProduct(series.bottomRows(50 - lag))
                            .mean();
    EXPECT_NEAR(found[lag], mean / series.cwiseAbs2().mean(), 1e-10);
  }
}

TEST(StatisticsTest, TellsCirclesApartBySizePlaceAndFrequency) {
  const double angle = 2 * std::numbers::pi / 20;
  const Matrix circle = Spiral(2000, angle);
  Index peak = 0;
  PowerSpectrum(Autocorrelation(circle, 100)).maxCoeff(&peak);
  EXPECT_EQ(peak, 200 / 20);

  const LongRunErrors larger = CompareLongRuns(
      {(2 * circle).rowwise() + Vector{{0.3, 0.4}}, 100}, {circle, 100});
  EXPECT_NEAR(larger.mean, 0.5, 1e-9);
  EXPECT_NEAR(larger.variance, 3, 1e-9);
  EXPECT_NEAR(larger.spectrum + larger.autocorrelation, 0, 1e-9);
  const LongRunErrors faster =
      CompareLongRuns({Spiral(2000, 4 * angle), 100}, {circle, 100});
  EXPECT_GT(faster.spectrum, 0.99);
  EXPECT_NEAR(faster.autocorrelation, 1, 1e-9);
}

TEST(StatisticsTest, EnsembleLeavesOutMembersThatDiverged) {
  const auto found =
      DescribeEnsemble(Matrix{{4}, {NAN}, {0}, {2}}, std::vector{0.25, 1.0});
  EXPECT_EQ(found.mean[0], 2);
  EXPECT_DOUBLE_EQ(found.spread[0], std::sqrt(8.0 / 3));
  EXPECT_EQ(found.quantiles, (Matrix{{1}, {4}}));
}

TEST(ErrorCurveTest, InterpolatesButNeverExtrapolates) {
  const ErrorCurve curve = {{1, 11, 21}, {0, 0.05, 0.15}};
  EXPECT_DOUBLE_EQ(*curve.At(3), 0.01);
  EXPECT_EQ(curve.At(22), std::nullopt);
  EXPECT_DOUBLE_EQ(curve.Horizon(), 16);
  for (Index last = 1; last < 300; ++last)
    EXPECT_EQ(SpreadLeads(last, 32).back(), last);
}

TEST(HoldOutTest, SplitsEveryRowOnceAndWithinTrajectories) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    std::vector<Range> trajectories;
    const Index longest = 2 + random.Below(seed % 2 == 0 ? 40 : 4000);
    for (Index t = random.Below(12), begin = 0; t >= 0; --t) {
      trajectories.push_back({begin, begin + 1 + random.Below(longest)});
      begin = trajectories.back().end;
    }
    const std::optional<HoldOut> plan = PlanHoldOut(trajectories);
    if (!plan.has_value()) continue;
    std::vector<Range> parts = plan->training;
    parts.insert(parts.end(), plan->stretches.begin(), plan->stretches.end());
    std::ranges::sort(parts, {}, &Range::begin);
    Index reached = 0;
    for (const Range part : parts) {
      ASSERT_EQ(part.begin, std::exchange(reached, part.end));
      ASSERT_LE(part.end, std::ranges::upper_bound(trajectories, part.begin, {},
                                                   &Range::end)
                              ->end);
    }
    EXPECT_EQ(reached, trajectories.back().end);
    EXPECT_LE(CountRows(plan->stretches), reached / 5);
  }
  EXPECT_EQ(PlanHoldOut({Range{0, 2000}})->stretches.back(),
            (Range{1800, 2000}));
  EXPECT_FALSE(PlanHoldOut({Range{0, 20}}).has_value());
}

}  // namespace
}  // namespace orrery
