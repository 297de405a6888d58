// What core promises of every family, without the service.

#include "core/families/families.h"

#include <atomic>

#include "core/base/random.h"
#include "core/data/select.h"
#include "core/evaluate/split.h"
#include "core/model/ensemble.h"
#include "tests/support/recordings.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

using testing::Contains;
using testing::HasSubstr;

// A noisy ellipse of half-axes 1 and 300, about (5, 1000).
Matrix NoisyEllipse(Index rows) {
  Matrix states = Spiral(rows, 0.21) + 0.003 * Random(3).Normal(rows, 2);
  states.col(1) *= 300;
  return states.rowwise() + Vector{{5, 1000}};
}

template <typename Options>
class AnyFamily : public testing::Test {
 protected:
  static Model Fitted(const Snapshots& states) {
    return *LoadModel(
        ToArrays(*FitModel({states}, Options(), {Scaling::kStandard})));
  }

  const Matrix values = NoisyEllipse(600);
  const Snapshots data = Snapshots(values, 0.5);
};

using AllOptions =
    testing::Types<atlas::Options, cnm::Options, koopman::Options>;
TYPED_TEST_SUITE(AnyFamily, AllOptions);

TYPED_TEST(AnyFamily, ForecastsInTheUsersUnits) {
  const Model model = this->Fitted(this->data);
  ASSERT_OK_AND_ASSIGN(const Matrix future,
                       Forecast(model, RowsEndingAt(this->data, 299, 200), 5));
  const Matrix error = future - this->values.middleRows(300, 5);
  EXPECT_LT(error.col(0).cwiseAbs().maxCoeff(), 0.3);
  EXPECT_LT(error.col(1).cwiseAbs().maxCoeff(), 90);
  EXPECT_THAT(Forecast(model, Snapshots(Matrix::Ones(200, 3)), 5),
              IsRejected("have 3 values"));
}

TYPED_TEST(AnyFamily, ACopyOfARunGoesOnAsTheRunDoes) {
  ASSERT_OK_AND_ASSIGN(
      auto run, orrery::Run::Start(this->Fitted(this->data), this->data,
                                   std::vector<Index>{200, 207}, {.seed = 4}));
  ASSERT_OK(run.Advance(7));
  orrery::Run copy = run;
  ASSERT_OK_AND_ASSIGN(const Track stepwise, run.Advance(300));
  ASSERT_OK_AND_ASSIGN(const Track thinned, copy.Advance(1, 300));
  EXPECT_EQ(stepwise.Part({0, 2}, {299, 300}).latent, thinned.members.latent);
}

TYPED_TEST(AnyFamily, DivergesAtTheSameStepWhicheverAreKept) {
  const Model model = this->Fitted(this->data);
  // Row 299 is near the mean, which the ellipse leaves by up to 300.
  const Snapshots start = RowsEndingAt(this->data, 299, 200);
  ASSERT_OK_AND_ASSIGN(const Matrix free, Forecast(model, start, 30));
  const Vector distances =
      (free.rowwise() - model.signature().extent.mean).rowwise().norm();
  const Index within =
      std::ranges::find_if(distances, [](double d) { return d > 200; }) -
      distances.begin();
  ASSERT_TRUE(within > 0 && within < 10) << within;
  for (const Index every : {1, 15}) {
    ASSERT_OK_AND_ASSIGN(
        auto run, orrery::Run::Start(model, start, std::vector<Index>{199},
                                     {.max_norm = 200}));
    ASSERT_OK(run.Advance(30 / every, every));
    EXPECT_EQ(run.Report().diverged_at_step, within + 1) << every;
  }
}

TYPED_TEST(AnyFamily, ALongRunCanBeCancelled) {
  ASSERT_OK_AND_ASSIGN(auto run,
                       orrery::Run::Start(this->Fitted(this->data), this->data,
                                          std::vector<Index>{300}));
  std::atomic<int> reports = 0;
  const Progress progress(
      [&](std::string_view, double) { return ++reports < 3; });
  EXPECT_TRUE(
      absl::IsCancelled(run.Advance(1, Index{1} << 40, progress).status()));
}

TYPED_TEST(AnyFamily, StatesItsErrorOnTheHeldOutRowsBesideTheBaselines) {
  ASSERT_OK_AND_ASSIGN(
      auto fitted, FitModel({this->data}, TypeParam(), {Scaling::kStandard}));
  ASSERT_TRUE(fitted.validation);
  const Evaluation seen = *fitted.validation;
  const std::vector<Index>& starts = seen.trials.starts;
  EXPECT_EQ(RowsWithin(starts, PlanHoldOut({Range{0, 600}})->stretches),
            starts);

  // Scores weigh scaled values alike.
  const Matrix centered =
      this->values.rowwise() - this->values.colwise().mean();
  const Matrix x = centered.colwise().normalized();
  const double spread =
      (x.rowwise() - x.colwise().mean()).norm() / std::sqrt(600);
  double change = 0;
  for (const Index row : starts) change += (x.row(row + 1) - x.row(row)).norm();
  change /= spread * static_cast<double>(starts.size());
  EXPECT_NEAR(seen.baselines[0].forecast->mean_errors[0], change, 1e-6);
  // No forecast can foresee the noise, of which 0.003 √(2/π) √2 is left.
  const double error = seen.models[0].forecast->mean_errors[0];
  EXPECT_GT(error, 0.002);
  EXPECT_LT(error, change);
  EXPECT_EQ(LoadModel(ToArrays(std::move(fitted)))->validation().At(1), error);
}

TYPED_TEST(AnyFamily, WarnsThatNoiseCannotBeForecast) {
  ASSERT_OK_AND_ASSIGN(
      const auto fitted,
      FitModel({Snapshots(Random(5).Normal(3000, 3))}, TypeParam()));
  EXPECT_THAT(fitted.summary.warnings,
              Contains(HasSubstr("no better than \"always the mean\"")));
}

TYPED_TEST(AnyFamily, LeavesOutEqualStartUpSpikes) {
  Matrix spiked = this->values;
  spiked.topRows(3).setConstant(1e7);
  ASSERT_OK_AND_ASSIGN(const auto fitted,
                       FitModel({Snapshots(spiked)}, TypeParam()));
  EXPECT_THAT(fitted.summary.warnings, Contains(HasSubstr("and 2 more are")));
  EXPECT_EQ(*Forecast(this->Fitted(Snapshots(spiked)), this->data, 3),
            *Forecast(this->Fitted(Snapshots(spiked.bottomRows(597))),
                      this->data, 3));
}

TEST(FitModel, StatesTheErrorOfTheWholeField) {
  // A narrow pulse, most of which lies outside any few POD coordinates.
  const Matrix pulse = Matrix::NullaryExpr(1500, 1024, [](Index t, Index x) {
    return std::exp((std::cos(2 * M_PI * x / 1024 - 0.0371 * t) - 1) / 2.25e-4);
  });
  const Snapshots data(pulse);
  ASSERT_OK_AND_ASSIGN(auto fitted, FitModel({RowsEndingAt(data, 1199, 1200)},
                                             koopman::Options{.pod_rank = 8}));
  ASSERT_OK_AND_ASSIGN(const Model model,
                       LoadModel(ToArrays(std::move(fitted))));
  ASSERT_OK_AND_ASSIGN(const Evaluation later,
                       Evaluate({{"m", model, RowsEndingAt(data, 1499, 300)}}));
  const double real = later.models[0].forecast->mean_errors[0];
  EXPECT_GT(real, 0.5);
  EXPECT_NEAR(*model.validation().At(1), real, 0.1);
}

TEST(FitModel, ScreensSideDataWithTheStates) {
  Matrix states = Spiral(300, 0.3);
  const Matrix observable = 2 * states.col(0) - states.col(1);
  states(0, 0) = 1e6;
  ASSERT_OK_AND_ASSIGN(
      auto fitted, FitModel({Snapshots(states),
                             {{Recording::kObservable, Snapshots(observable)}}},
                            koopman::Options()));
  EXPECT_EQ(fitted.states.rows(), 299);
  ASSERT_OK_AND_ASSIGN(const Model model,
                       LoadModel(ToArrays(std::move(fitted))));
  ASSERT_OK_AND_ASSIGN(auto run, orrery::Run::Start(model, Snapshots(states),
                                                    std::vector<Index>{99}));
  EXPECT_TRUE(model.rom()
                  .Observe(run.Advance(20)->members)
                  .isApprox(observable.middleRows(100, 20), 1e-6));
}

TEST(Recording, SelectsEveryChannelAlike) {
  const Matrix rows = Eigen::VectorXd::LinSpaced(10, 0, 9);
  // The observable comes in other pieces than the states.
  Recording recording = {
      Snapshots(rows),
      {{Recording::kObservable,
        SelectRanges(Snapshots(0.5 * rows), {{0, 3}, {3, 10}})}}};
  ASSERT_OK_AND_ASSIGN(const Recording part,
                       recording.Select({{1, 5}, {8, 10}}));
  EXPECT_THAT(part.states.extents(),
              testing::ElementsAre(Range{0, 4}, Range{4, 6}));
  EXPECT_EQ(part.Find(Recording::kObservable)->Read({0, 6})->transpose(),
            (Vector{{0.5, 1, 1.5, 2, 4, 4.5}}));
  recording.side.emplace(Recording::kLabels, Snapshots(rows.topRows(9)));
  EXPECT_THAT(recording.Select({{1, 5}}), IsRejected("9 rows of labels"));
}

TEST(CnmTables, CanBeCancelled) {
  const Model model = *LoadModel(
      ToArrays(*FitModel({Snapshots(Spiral(300, 0.3))}, cnm::Options())));
  const Progress stop([](std::string_view, double) { return false; });
  for (const std::string table : {"visits", "probabilities"}) {
    ASSERT_OK_AND_ASSIGN(auto run, StartEnsemble(model, std::nullopt,
                                                 {.run = {.table = table}}));
    EXPECT_TRUE(
        absl::IsCancelled(run.run.Tabulate(table, 100'000, 1, stop).status()));
  }
}

}  // namespace
}  // namespace orrery
