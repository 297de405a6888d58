// The noisy logistic map, whose operator is known, and fits to it.

#include <algorithm>

#include "core/systems/registry.h"
#include "tests/core/koopman/fixtures.h"

namespace orrery::koopman {
namespace {

Snapshots LogisticRun(uint64_t seed, Index rows = 10'000) {
  System system = MakeSystem("logistic").value();
  system.seed = seed;
  return Snapshots(Simulate(system, rows).value());
}

Options ChebyshevOptions() {
  return {.features = {FeatureKind::kChebyshev, 8},
          .rank = 8,
          .alpha = 1e-6,
          .domain = Interval{0, 1}};
}

FeatureScore ScoreOf(const LogisticOperator& exact, const Model& model) {
  return exact.Score(model.Encode(exact.nodes().transpose()).value()).value();
}

TEST(LogisticTest, HasItsKnownSpectrumAndSingularValues) {
  ASSERT_OK_AND_ASSIGN(const auto exact, LogisticOperator::Create());
  const auto expected =
      ComplexList(GoldenJson("logistic.json")["exact"]["eigenvalues_top8"]);
  ExpectSameSet({exact.eigenvalues().begin(), exact.eigenvalues().begin() + 8},
                expected, 1e-7);
  EXPECT_NEAR(exact.OptimalityGap({}, 3), 2.8123, 1e-4);
  EXPECT_NEAR(exact.OptimalityGap({}, 8), 5.1892, 1e-4);
}

TEST(LogisticTest, RunsFollowTheInvariantDensityAndTheStep) {
  ASSERT_OK_AND_ASSIGN(const auto exact, LogisticOperator::Create());
  const Matrix powers = Table(exact.nodes().size(), 2, [&](double i, Index j) {
    return j == 0 ? 1 : exact.nodes()[static_cast<Index>(i)];
  });
  ASSERT_OK_AND_ASSIGN(const Matrix x,
                       LogisticRun(1, 100'000).Read({0, 100'000}));
  EXPECT_NEAR(exact.Covariance(powers)(0, 0), 1, 1e-10);
  EXPECT_NEAR(x.mean(), exact.Covariance(powers)(0, 1), 0.003);
  EXPECT_NEAR(x.topRows(99'999).cwiseProduct(x.bottomRows(99'999)).mean(),
              exact.LaggedCovariance(powers)(1, 1), 0.003);
}

TEST(LogisticTest, ChebyshevFitsMatchTheGoldenValues) {
  ASSERT_OK_AND_ASSIGN(const auto exact, LogisticOperator::Create());
  const nlohmann::json file = GoldenJson("logistic.json");
  ASSERT_EQ(file["chebyshev8_fits"].size(), 2);
  for (const auto& entry : file["chebyshev8_fits"]) {
    ASSERT_OK_AND_ASSIGN(
        const Fitted fitted,
        Fit(Snapshots(GoldenMatrix(entry["input"]).topRows(10'000)),
            ChebyshevOptions()));
    ExpectSameSet(fitted.model.eigenvalues, ComplexList(entry["eigenvalues"]),
                  1e-7);
    EXPECT_NEAR(exact.SpectralDistance(fitted.model.eigenvalues),
                entry["distance_to_exact"], 1e-7);
    const FeatureScore score = ScoreOf(exact, fitted.model);
    ExpectSameSet(score.eigenvalues,
                  ComplexList(file["chebyshev8_population"]["eigenvalues"]),
                  1e-5);
    EXPECT_NEAR(exact.SpectralDistance(score.eigenvalues), 0.078876, 1e-5);
  }
}

TEST(LogisticTest, StandardErrorsMatchTheSpreadOverSeeds) {
  const Complex truth = {-0.2081178, 0.3256831};
  Eigen::ArrayXcd estimates(20);
  std::vector<double> errors;
  int covered = 0;
  for (int seed = 0; seed < 20; ++seed) {
    ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                         Fit(LogisticRun(seed), ChebyshevOptions()));
    const SpectralLine line = std::ranges::min(
        fitted.summary.spectrum, {},
        [&](const SpectralLine& l) { return std::abs(l.eigenvalue - truth); });
    estimates[seed] = line.eigenvalue;
    errors.push_back(line.standard_error);
    covered += std::abs(line.eigenvalue - truth) <= 2 * line.standard_error;
  }
  std::ranges::sort(errors);
  const double spread =
      std::sqrt((estimates - estimates.mean()).abs2().sum() / 19);
  EXPECT_GE(covered, 14);
  EXPECT_THAT(errors[10] / spread,
              testing::AllOf(testing::Gt(0.5), testing::Lt(2)));
}

// An untrained network has gaps of about 0.31 and 2.2.
TEST(LogisticTest, NeuralFeaturesLearnTheLeadingSingularFunctions) {
  ASSERT_OK_AND_ASSIGN(const auto exact, LogisticOperator::Create());
  for (const Loss loss : {Loss::kVamp, Loss::kContrastive}) {
    const Options options = {.features = {FeatureKind::kNeural, 8},
                             .domain = Interval{0, 1},
                             .periodic = true,
                             .network = {.hidden = {32, 32},
                                         .loss = loss,
                                         .learning_rate = 3e-3,
                                         .epochs = 20}};
    ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                         Fit(LogisticRun(0, 5000), options));
    const Summary& summary = fitted.summary;
    EXPECT_EQ(summary.rank, 8);
    ASSERT_EQ(summary.epochs.size(), 20);
    EXPECT_EQ(summary.epochs[summary.best_epoch - 1].validation,
              std::ranges::min(summary.epochs, {}, &EpochLoss::validation)
                  .validation);
    const FeatureScore score = ScoreOf(exact, fitted.model);
    EXPECT_LT(exact.OptimalityGap(score, 3), 0.15);
    EXPECT_LT(exact.OptimalityGap(score, 8), 1.6);
  }
}

}  // namespace
}  // namespace orrery::koopman
