#include "core/cnm/fit.h"

#include <limits>

#include "core/data/forcing.h"
#include "core/evaluate/statistics.h"
#include "tests/core/cnm/examples.h"

namespace orrery::cnm {
namespace {

Vector Deviations(const Matrix& states) {
  return (states.rowwise() - states.colwise().mean()).colwise().norm() /
         std::sqrt(states.rows());
}

TEST(CnmFit, HasTheLongRunStatisticsOfLorenz) {
  constexpr Index kRows = 57'000;
  const Matrix both = Lorenz(2 * kRows);
  const Matrix truth = both.bottomRows(kRows);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(both.topRows(kRows)), Sized(50, 22)));
  ASSERT_OK_AND_ASSIGN(const Process process, Process::Create(fitted.model));
  const Matrix run = RunFromStart(process, kRows);
  const LongRunErrors errors = CompareLongRuns({run, 600}, {truth, 600});
  EXPECT_LE(errors.autocorrelation, 0.045);
  EXPECT_NEAR(errors.variance, 0, 0.05);
  EXPECT_LE(TotalVariation(SharesOf(Project(fitted.model, run).clusters, 50),
                           SharesOf(Project(fitted.model, truth).clusters, 50)),
            0.12);
}

Snapshots At(const std::vector<Matrix>& runs, const Matrix& values) {
  std::vector<std::string> names = {kUsualParameterName, "other"};
  names.resize(values.cols());
  return *WithParameters(Joined(runs), names, values);
}

TEST(CnmFit, InterpolatesLorenzToAnUnseenParameter) {
  constexpr Index kRows = 30'000;
  const Matrix values = Column({40, 28, 44, 32});
  std::vector<Matrix> runs;
  runs.reserve(4);
  for (const double rho : values.reshaped()) runs.push_back(Lorenz(kRows, rho));
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(At(runs, values), Sized(50, 10)));
  ASSERT_OK_AND_ASSIGN(const Process process,
                       Process::Create(fitted.model, Vector{{36.0}}));
  const Matrix run = RunFromStart(process, kRows);
  const Matrix truth = Lorenz(kRows, 36);
  EXPECT_NEAR(run.col(2).mean() / truth.col(2).mean(), 1, 0.01);
  EXPECT_LE((Deviations(run).array() / Deviations(truth).array() - 1)
                .abs()
                .maxCoeff(),
            0.05);
  EXPECT_LE(CompareLongRuns({run, 600}, {truth, 600}).autocorrelation, 0.07);

  // The stated error is that at a value which it has not seen.
  EXPECT_EQ(fitted.finalist.value_or(Model()).parameters, Column({40, 28, 44}));
  EXPECT_THAT(Process::Create(fitted.model), IsRejected("`parameter`"));
  EXPECT_THAT(Process::Create(fitted.model, Vector{{500.0}}),
              IsRejected("far outside"));
}

// An ellipse that grows, moves, speeds up and tilts with p.
Matrix Ellipse(double p) {
  Matrix states(4000, 3);
  for (Index i = 0; i < states.rows(); ++i) {
    const double phase = (0.05 + 0.01 * p) * static_cast<double>(i);
    const double major = 2 * (1 + p) * std::cos(phase);
    states.row(i) << major * std::cos(0.8 * p),
        (1 + p) * std::sin(phase) + 5 * p, major * std::sin(0.8 * p);
  }
  return states;
}

TEST(CnmFit, InterpolatesShiftScaleRotationAndPace) {
  ASSERT_OK_AND_ASSIGN(
      const Fitted fitted,
      Fit(At({Ellipse(0), Ellipse(1)}, Column({0, 1})), Sized(24, 2)));
  EXPECT_THAT(fitted.summary.choices,
              testing::Contains(testing::HasSubstr("rotation")));
  ASSERT_OK_AND_ASSIGN(const Process process,
                       Process::Create(fitted.model, Vector{{0.5}}));
  const LongRunErrors errors =
      CompareLongRuns({RunFromStart(process, 4000), 300}, {Ellipse(0.5), 300});
  EXPECT_LT(errors.mean, 0.03);
  EXPECT_NEAR(errors.variance, 0, 0.05);
  EXPECT_LT(errors.autocorrelation, 0.1);
}

TEST(CnmFit, InterpolatesBetweenSeveralParameters) {
  const auto run = [](double size, double shift) -> Matrix {
    return ((1 + size) * Ellipse(0)).array() + shift;
  };
  const Matrix values{{0, 0}, {1, 0}, {0, 10}, {1, 10}, {0.5, 4}};
  std::vector<Matrix> runs;
  for (const auto row : values.rowwise()) runs.push_back(run(row[0], row[1]));
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(At(runs, values), Sized(24, 2)));
  ASSERT_OK_AND_ASSIGN(const Model loaded, FromArrays(ToArrays(fitted.model)));
  for (const auto& [size, shift] : {std::pair(0.3, 8.0), {1.0, 0.0}}) {
    ASSERT_OK_AND_ASSIGN(const Process process,
                         Process::Create(loaded, Vector{{size, shift}}));
    const LongRunErrors errors = CompareLongRuns(
        {RunFromStart(process, 4000), 300}, {run(size, shift), 300});
    EXPECT_LT(errors.mean, 0.03);
    EXPECT_NEAR(errors.variance, 0, 0.05);
  }
}

TEST(CnmFit, ChoicesDependOnNeitherUnitsNorOrigin) {
  const Matrix states = Lorenz(1500);
  ASSERT_OK_AND_ASSIGN(const Fitted plain, Fit(Snapshots(states), {}));
  EXPECT_GE(plain.model.clusters(), 10);
  for (const Matrix& other : {Matrix(1e-6 * states), Matrix(1e6 * states),
                              Matrix(states.array() + 273.15)}) {
    ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(other), {}));
    EXPECT_EQ(fitted.model.labels, plain.model.labels);
    EXPECT_EQ(fitted.model.order, plain.model.order);
  }
}

TEST(CnmFit, DataTooShortToHoldOutGetsTheSimplestModel) {
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(Column({0, 1, 0, 1, 0})), {}));
  EXPECT_EQ(fitted.model.clusters(), 2);
  EXPECT_EQ(fitted.model.order, 1);
  EXPECT_EQ(fitted.summary.warnings.size(), 2);
  ASSERT_OK_AND_ASSIGN(const Fitted lowered, FitLabels({{0, 1, 0, 1}}, 9));
  EXPECT_EQ(lowered.model.order, 3);
}

TEST(CnmFit, RefusesBadInputByName) {
  const Snapshots data(Column({0, 0, 0, 1, 1}));
  EXPECT_THAT(Fit(data, Sized(3, 1)), IsRejected("only 2 distinct"));
  EXPECT_THAT(Fit(data, Sized(-1, 1)), IsRejected("clusters is -1"));
  EXPECT_THAT(Fit(data, Sized(2, 0)), IsRejected("order is 0"));
  EXPECT_THAT(Fit(Snapshots(Column({1})), {}), IsRejected("one snapshot"));
  EXPECT_THAT(Fit(Snapshots(Column({1, 1})), {}), IsRejected("constant"));
  EXPECT_THAT(FitLabels({{0, 1, 0.5}}), IsRejected("row 2"));
  Options options;
  options.lag = 5;
  EXPECT_THAT(Fit(data, options), IsRejected("lag is 5"));
  EXPECT_THAT(WithParameters(data, {"p"}, Column({1, 2})),
              IsRejected("one value for each"));
  EXPECT_THAT(Fit(At({Column({0, 1}), Column({0, 1})}, Column({1, 1})), {}),
              IsRejected("1 twice"));
  EXPECT_THAT(Fit(*WithInputs(data, data), {}),
              IsRejected("an atlas or a koopman"));
  options = {};
  options.labels = data;
  EXPECT_THAT(Fit(Snapshots(Column({0, 1})), options),
              IsRejected("one label for each"));
  const Snapshots holed(
      Column({0, 1, 2, std::numeric_limits<double>::quiet_NaN(), 4}));
  EXPECT_THAT(Fit(holed, options), IsRejected("row 3"));
  EXPECT_THAT(Fit(holed, {}), IsRejected("row 3"));
}

TEST(CnmSweep, ScoresOnTheTestData) {
  const Matrix states = Lorenz(6000);
  const Snapshots training(states.topRows(4000));
  SweepOptions options = {{20, 3}, {4, 1}, Snapshots(states.bottomRows(2000))};
  ASSERT_OK_AND_ASSIGN(const std::vector<Trial> trials,
                       Sweep(training, options));
  ASSERT_EQ(trials.size(), 4);
  EXPECT_EQ(SuggestTrial(trials).clusters, 20);
  EXPECT_GT(trials[3].replayed_share, trials[2].replayed_share);

  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(training, Sized(3, 1)));
  const Matrix test = states.bottomRows(2000);
  const double error =
      (Project(fitted.model, test).centroids - test).norm() / std::sqrt(2000);
  EXPECT_NEAR(trials[0].representation_error,
              error / Deviations(states.topRows(4000)).norm(), 1e-3);
}

TEST(CnmArrays, KeepTheUsersLabelsAndComeBackWhole) {
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       FitLabels({{5, 0, 2, 5}, {0, 2}}, 2));
  const NamedArrays arrays = ToArrays(fitted.model);
  EXPECT_EQ(arrays.at("labels"), ToArray(std::vector<Index>{5, 0, 2, 5, 0, 2}));
  EXPECT_EQ(arrays.at("next_clusters"), ToArray(std::vector<Index>{2, 5}));
  ASSERT_OK_AND_ASSIGN(const Model loaded, FromArrays(arrays));
  EXPECT_EQ(ToArrays(loaded), arrays);

  const std::pair<std::string, std::vector<Index>> damages[] = {
      {"labels", {0, 1, 2, 3, 4, 5}},
      {"trajectory_ends", {4, 7}},
      {"trajectory_ends", {7, 6}},
      {"order", {0}},
      {"lag", {-1}}};
  for (const auto& [name, values] : damages) {
    NamedArrays damaged = arrays;
    damaged[name] = ToArray(values);
    EXPECT_THAT(FromArrays(damaged), IsRejected(name));
  }
}

}  // namespace
}  // namespace orrery::cnm
