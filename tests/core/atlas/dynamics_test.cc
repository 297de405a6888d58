#include "core/atlas/dynamics/chart_pairs.h"
#include "core/atlas/dynamics/galerkin.h"
#include "core/atlas/dynamics/guard.h"
#include "core/atlas/dynamics/polynomial.h"
#include "core/families/families.h"
#include "tests/core/atlas/fitting.h"

namespace orrery::atlas {
namespace {

// A model with one chart whose coordinates are the state itself.
Model IdentityChart(Index size) {
  Model model;
  model.geometry = {Matrix::Zero(1, size), {Matrix::Identity(size, size)}};
  model.envelope.mean = Vector::Zero(size);
  model.envelope.largest_distance = 1;
  return model;
}

TEST(AtlasSwitches, AgreeWithDecodingAndEncoding) {
  const Matrix x = TravellingPulse(400, 40);
  Options options = Sized(4, 5);
  options.weights = Random(20).Normal(1, 40).array().exp();
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x), options));
  const Geometry& geometry = fitted.model.geometry;
  const Switches switches(geometry, fitted.model.envelope.mean);
  Random random(21);
  QuadraticMap::Lines space;
  std::vector<Switches::Location> locations;
  for (int trial = 0; trial < 50; ++trial) {
    const ReducedStates from = {{random.Below(4)}, 3 * random.Normal(1, 5)};
    const Matrix state = geometry.Decode(from);
    const ReducedStates to = geometry.Encode(state);
    switches.Locate(from.charts[0], from.coordinates, space, locations);
    const auto [chart, distance] = locations.at(0);
    EXPECT_EQ(chart, to.charts[0]);
    EXPECT_NEAR(distance, (state - fitted.model.envelope.mean).norm(), 1e-9);
    if (chart == from.charts[0]) continue;
    EXPECT_TRUE(switches.Map(from.charts[0], chart, from.coordinates.data())
                    .isApprox(to.coordinates));
  }
}

TEST(LearnedDynamics, RecoverAQuadraticMap) {
  // Hénon's map is chaotic, and exactly quadratic.
  Matrix x(600, 2);
  x.row(0) << 0.6, 0.2;
  for (Index i = 1; i < x.rows(); ++i) {
    x.row(i) << 1 - 1.4 * x(i - 1, 0) * x(i - 1, 0) + x(i - 1, 1),
        0.3 * x(i - 1, 0);
  }
  ASSERT_OK_AND_ASSIGN(
      const Fitted fitted,
      Fit(Snapshots(x.topRows(500)), Sized(3, 2, DynamicsKind::kLearned)));
  EXPECT_EQ(fitted.summary.selection->chosen.setting.degree, 2);
  EXPECT_TRUE(Forecast(fitted.model, x.row(499), 10)
                  .isApprox(x.middleRows(500, 10), 1e-4));
}

TEST(LearnedDynamics, NoPairSpansTwoTrajectories) {
  const Snapshots data =
      Trajectories({Matrix{{8}, {4}, {2}}, Matrix{{80}, {40}, {20}}});
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(data, {}));
  EXPECT_THAT(fitted.summary.warnings, Mentions("too few to hold any out"));
  EXPECT_TRUE(
      Forecast(fitted.model, Matrix{{16}}, 2).isApprox(Matrix{{8}, {4}}, 1e-6));
}

TEST(LearnedDynamics, TrainOnArrivalsAsARunMeetsThem) {
  // Chart 0 sees only x and chart 1 only y. A run arrives in chart 1 with y =
  // 0, whatever y was, and must go on to y = 5 from there, not from y = 3.
  const Geometry geometry = {Matrix{{0, 0}, {100, 0}},
                             {Matrix{{1, 0}}, Matrix{{0, 1}}}};
  const Snapshots data(Matrix{{1, 0}, {100, 3}, {100, 5}, {100, 7}});
  ASSERT_OK_AND_ASSIGN(
      const CentroidDistances distances,
      CentroidDistances::Measure(data, geometry.centroids, {}));
  const Switches switches(geometry, Vector::Zero(2));
  ASSERT_OK_AND_ASSIGN(
      const ChartPairs pairs,
      ChartPairs::Create({data, data.extents(), distances}, geometry, switches,
                         1, {.pairs = 100}, {}));
  Setting setting;
  setting.linear_penalty = 1e-12;
  ASSERT_OK_AND_ASSIGN(const auto solver,
                       OperatorInference().Fit(pairs, setting, {}));
  Matrix a{{0}, {5}};
  Dynamics::Workspace workspace;
  solver.solve(setting)->Step(1, a, workspace);
  EXPECT_TRUE(a.isApprox(Matrix{{5}, {7}}, 1e-9));
}

TEST(AtlasSelection, PrefersTheSmallestModelThatIsExact) {
  const Matrix x = Times(Spiral(600, 0.17), Random(22).Normal(2, 30));
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x.topRows(400)), {}));
  const Setting& setting = fitted.summary.selection->chosen.setting;
  EXPECT_EQ(
      std::tuple(setting.clusters, setting.rank, setting.degree, setting.guard),
      std::tuple(1, 2, 1, false));
  EXPECT_TRUE(Forecast(fitted.model, x.row(399), 200)
                  .isApprox(x.bottomRows(200), 1e-5));
}

TEST(AtlasSelection, ForecastsLorenzTheSameInCelsiusAndKelvin) {
  const Matrix x = Simulated("lorenz63", 560);
  Options options;
  options.effort = 0.01;
  ASSERT_OK_AND_ASSIGN(const Fitted celsius,
                       Fit(Snapshots(x.topRows(500)), options));
  ASSERT_OK_AND_ASSIGN(
      const Fitted kelvin,
      Fit(Snapshots(x.topRows(500).array() + 273.15), options));
  EXPECT_EQ(kelvin.summary.choices, celsius.summary.choices);
  EXPECT_NEAR(kelvin.summary.selection->chosen.horizon,
              celsius.summary.selection->chosen.horizon, 0.01);
  EXPECT_TRUE(
      Forecast(celsius.model, x.row(499), 60).isApprox(x.bottomRows(60), 0.02));
  EXPECT_EQ(Forecast(celsius.model, x.row(499), 5000).rows(), 5000);
}

TEST(AtlasSelection, SaysWhenNothingBeatsTheMean) {
  const Matrix x = Random(23).Normal(300, 4);
  ASSERT_OK_AND_ASSIGN(const auto fitted,
                       FitModel({Snapshots(x.topRows(200))}, Options()));
  EXPECT_THAT(fitted.summary.warnings,
              Mentions("no better than \"always the mean\""));
  EXPECT_LT(
      (Forecast(fitted.model, x.row(199), 100) - x.bottomRows(100)).norm(),
      1.1 * x.bottomRows(100).norm());
}

TEST(AtlasSelection, DoesNotGuardRealGrowth) {
  const Matrix x = Spiral(400, 0.3, 1.01);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x.topRows(200)), {}));
  EXPECT_FALSE(fitted.summary.selection->chosen.setting.guard);
  EXPECT_TRUE(Forecast(fitted.model, x.row(199), 200)
                  .isApprox(x.bottomRows(200), 1e-3));
}

TEST(AtlasRun, StopsAtTheStepThatDiverges) {
  Model model = IdentityChart(1);
  model.SetDynamics(MakePolynomialDynamics({Matrix{{0}, {1}}}, 1));
  EXPECT_EQ(Forecast(model, Matrix{{1}}, 2000).rows(), 9);
  orrery::Run run(Runnable(model), {{Matrix{{1}}, {0}}});
  ASSERT_OK_AND_ASSIGN(const Track track, run.Advance(2000));
  EXPECT_EQ(run.diverged_at()[0], 10);
  EXPECT_EQ(track.members.latent(8, 0), 512);
}

TEST(AtlasRun, GuardScalesBackAndCounts) {
  Model model = IdentityChart(1);
  model.SetDynamics(WithGuard(MakePolynomialDynamics({Matrix{{0}, {1}}}, 1),
                              {Vector{{0.2}}}));
  orrery::Run run(Runnable(model), {{Matrix{{1}, {-4}}, {0, 0}}});
  ASSERT_OK_AND_ASSIGN(const Track track, run.Advance(1));
  EXPECT_EQ(track.guarded[0], 1);
  EXPECT_TRUE(track.members.latent.isApprox(Matrix{{2}, {-5}}));
}

TEST(AtlasRun, MembersMatchSingleRunsOfTheReloadedModel) {
  const Matrix x = TravellingPulse(500, 40);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(x), Sized(3, 6, DynamicsKind::kLearned)));
  ASSERT_OK_AND_ASSIGN(const Model loaded, FromArrays(ToArrays(fitted.model)));
  EXPECT_TRUE(ToArrays(loaded) == ToArrays(fitted.model));
  const ReducedStates encoded = loaded.geometry.Encode(x.topRows(130));
  const Members starts = {encoded.coordinates, encoded.charts};
  ASSERT_OK_AND_ASSIGN(
      const Track all,
      orrery::Run(Runnable(fitted.model), {starts}).Advance(1, 40));
  for (const Index i : {0, 47, 129}) {
    ASSERT_OK_AND_ASSIGN(
        const Track one,
        orrery::Run(Runnable(loaded), {starts.Pick(std::vector{i})})
            .Advance(40));
    EXPECT_TRUE(one.members.latent.bottomRows(1).isApprox(
        all.members.latent.row(i), 1e-12));
  }
}

TEST(AtlasArrays, AreCheckedBeforeUse) {
  Options options = Sized(2, 3, DynamicsKind::kLearned);
  options.curved = true;
  const NamedArrays whole =
      ToArrays(Fit(Snapshots(TravellingPulse(200, 20)), options)->model);
  for (const auto& [name, array] : whole) {
    NamedArrays changed = whole;
    changed[name].shape.push_back(1);
    EXPECT_THAT(FromArrays(changed), IsRejected("'" + name + "'"));
  }
  NamedArrays changed = whole;
  changed["ranks"] = ToArray(std::vector<Index>{3, 4});
  EXPECT_THAT(FromArrays(changed), IsRejected("'ranks' holds 4"));
}

TEST(GalerkinDynamics, MatchTheSolverStepForStepAtFullRank) {
  // On a grid of 8, the fields without a mean have 63 directions.
  const Settings settings = {{"grid", 8}, {"transient", 1}};
  const Matrix truth = Simulated("ks2d-travelling", 21, settings);
  Matrix cloud = Random(24).Normal(200, 64);
  cloud.colwise() -= cloud.rowwise().mean().eval();
  Options options = Sized(1, 64, DynamicsKind::kGalerkin);
  options.system = "ks2d-travelling";
  options.system_settings = {"grid=8"};
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(cloud, 0.1), options));
  ASSERT_OK_AND_ASSIGN(const Model loaded, FromArrays(ToArrays(fitted.model)));
  EXPECT_EQ(fitted.summary.rank, 63);
  EXPECT_TRUE(
      Forecast(loaded, truth.row(0), 20).isApprox(truth.bottomRows(20), 1e-6));
  EXPECT_THAT(Fit(Snapshots(cloud), options), IsRejected("`dt`"));
}

TEST(GalerkinDynamics, IntegrateADefectiveStiffOperatorExactly) {
  // da/dt = A a with a Jordan block, and a third coordinate that decays at 1e4.
  const NamedArrays arrays = {
      {"b", {{1, 3}, std::vector<double>{0, 0, 1e4}}},
      {"A", {{1, 3, 3}, std::vector<double>{-1, 1, 0, 0, -1, 0, 0, 0, -1e4}}},
      {"B", {{1, 3, 3, 3}, std::vector<double>(27)}}};
  Model model = IdentityChart(3);
  model.SetDynamics(*AttachEquation(arrays, model.geometry, 2, 1));
  EXPECT_TRUE(
      Forecast(model, Matrix{{0, 1, 5}}, 1)
          .isApprox(Matrix{{2 * std::exp(-2), std::exp(-2), 1}}, 1e-10));
}

}  // namespace
}  // namespace orrery::atlas
