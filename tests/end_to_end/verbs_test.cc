// Forecast's options, propagate, evaluate, sweep, reconstruct and attach.

#include <cmath>
#include <filesystem>

#include "core/base/random.h"
#include "core/formats/npz.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

class Verbs : public ProgramTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    Save("waves.npy", waves);
    if (GetParam()) StartServer();
    Json(
        "fit atlas m waves.npy --rows :400 --dt 0.1 --clusters 2 --rank 4 "
        "--degree 1");
  }

  static Matrix Flat(const Array& array, Index cols) {
    const auto& values = std::get<std::vector<double>>(array.values);
    return Matrix::Map(values.data(), std::ssize(values) / cols, cols);
  }

  const Matrix waves = Waves(600, 24);
};

INSTANTIATE_TEST_SUITE_P(, Verbs, testing::Bool(), [](const auto& served) {
  return served.param ? "Served" : "Embedded";
});

TEST_P(Verbs, ForecastThinsStepsAndPointsAndSaysWhatToExpect) {
  auto summary = Json(
      "forecast m waves.npy --row 399 --steps 200 --every 50 --points 7,2 "
      "--details d.npz -o f.npy");
  EXPECT_EQ(summary["dt"], 5);
  EXPECT_EQ(summary["unfamiliar_start"], false);
  EXPECT_TRUE(Load("f.npy").isApprox(
      waves(Eigen::seq(449, 599, 50), std::vector{7, 2}), 1e-4));
  const Matrix expected = Flat(Arrays("d.npz")["expected_error"], 1);
  EXPECT_LT(expected(0, 0), 1e-3);
  EXPECT_TRUE(std::isnan(expected(3, 0))) << "validation ran 60 steps";
  ExpectRefusal("forecast m waves.npy --steps 5 --points 24 -o f.npy",
                "point 24");

  Save("large.npy", 10 * waves.topRows(3));
  EXPECT_EQ(Json("forecast m large.npy --steps 1 -o f.npy")["unfamiliar_start"],
            true);
  EXPECT_EQ(Json("project m large.npy")["unfamiliar_states"], 3);
}

TEST_P(Verbs, CoordinatesReconstructToTheStates) {
  Json("forecast m waves.npy --row 399 --steps 200 --coordinates -o c.npz");
  Json("reconstruct m c.npz -o r.npz");
  EXPECT_TRUE(Load("r.npz").isApprox(waves.bottomRows(200), 1e-4));
  EXPECT_EQ(LayoutOf("r.npz").dt, 0.1);
  Json("project m waves.npy --dt 0.3 -o p.npz");
  Json("reconstruct m p.npz -o r.npz");
  EXPECT_EQ(LayoutOf("r.npz").dt, 0.3);

  NamedArrays arrays = Arrays("c.npz");
  std::get<std::vector<int64_t>>(arrays["cluster"].values)[5] = 2;
  ASSERT_OK(WriteNamedArrays(folder / "bad.npz", arrays));
  ExpectRefusal("reconstruct m bad.npz -o r.npy", "cluster holds 2");
}

TEST_P(Verbs, AReconstructionHasTheStepOfItsOwnRows) {
  Json(
      "fit atlas thin waves.npy --dt 0.1 --rows ::4 --clusters 1 --rank 4 "
      "--dynamics none");
  Json("project thin waves.npy --reconstruction r.npz");
  EXPECT_EQ(LayoutOf("r.npz").dt, 0.1);
  EXPECT_THAT(Run("project thin waves.npy r.npz --reconstruction both.npz").err,
              testing::HasSubstr("trajectories follow one another"));
}

TEST_P(Verbs, PropagateRunsAMemberFromEachRow) {
  EXPECT_EQ(
      Json("propagate m waves.npy --rows :500 --steps 3 -o p.npy")["members"],
      500);
  const Matrix members = Load("p.npy");
  ASSERT_EQ(members.cols(), 3 * 24);
  for (Index step = 0; step < 3; ++step) {
    EXPECT_TRUE(members.middleCols(24 * step, 24)
                    .isApprox(waves.middleRows(step + 1, 500), 1e-4));
  }
}

TEST_P(Verbs, MembersFromOneStartDifferByItsPerturbation) {
  const std::string line =
      "propagate m waves.npy --row 399 --members 41 --steps 20 --every 20 ";
  Json(line + "--perturbation 0.01 --output statistics -o s.npz");
  const double spread =
      Load("s.npz", "spread").norm() / Load("s.npz", "mean").norm();
  EXPECT_TRUE(spread > 0.003 && spread < 0.03) << spread;

  const Outcome bounded = Run(line + "--max-norm 0.01 -o p.npy");
  EXPECT_EQ(bounded.status, 3);
  EXPECT_THAT(bounded.err, testing::HasSubstr("41 of 41 members diverged"));
}

TEST_P(Verbs, EvaluateScoresModelsBesideBaselines) {
  Json(
      "fit atlas flat waves.npy --rows :400 --clusters 1 --rank 2 --dynamics "
      "none");
  auto scores =
      Json("evaluate m flat --on waves.npy --rows 400:411 --steps 10");
  EXPECT_LT(scores["models"][0]["forecast"]["mean_error"].get<double>(), 1e-4);
  EXPECT_EQ(scores["models"][0]["forecast"]["horizon"], 1);
  EXPECT_LT(
      scores["models"][0]["long_run"]["autocorrelation_error"].get<double>(),
      1e-4);
  EXPECT_GT(scores["models"][1]["projection_error"].get<double>(), 0.1);
  EXPECT_FALSE(scores["models"][1].contains("forecast"));

  const Vector mean = waves.topRows(400).colwise().mean();
  const double spread = (waves.topRows(400).rowwise() - mean).norm() / 20;
  const auto error_of = [&](const Vector& guess) {
    return (waves.middleRows(401, 10).rowwise() - guess)
               .rowwise()
               .norm()
               .mean() /
           spread;
  };
  EXPECT_NEAR(scores["baselines"][0]["forecast"]["mean_error"].get<double>(),
              error_of(waves.row(400)), 1e-9);
  EXPECT_NEAR(scores["baselines"][1]["forecast"]["mean_error"].get<double>(),
              error_of(mean), 1e-9);
  EXPECT_THAT(Run("evaluate m flat --on waves.npy").out,
              testing::HasSubstr("always the mean"));
  ExpectRefusal("evaluate m --on waves.npy --dt 0.2", "dt");
  ExpectRefusal("evaluate m --on waves.npy --steps 600", "steps is 600");
}

TEST_P(Verbs, SweepAndCompareJudgePartitions) {
  auto sweep = Json(
      "sweep atlas waves.npy --rows :400 --test-rows 400: --dt 0.1 --rank 4 "
      "--clusters 1,2,3,4 --dynamics learned --degree 1")["atlas"];
  EXPECT_EQ(sweep["rows"][1]["distortion"],
            Json("show m")["atlas"]["distortion"]);
  EXPECT_EQ(sweep["rows"][1]["survival_time"], 20);
  EXPECT_TRUE(sweep["rows"][3]["bic"].is_number());
  EXPECT_TRUE(sweep["suggested_clusters"].is_number());
  EXPECT_EQ(Json("list")["models"].size(), 1U);

  Json(
      "fit atlas m waves.npy --rows :400 --clusters 2 --rank 4 --dynamics none "
      "--cluster-space pod-lossless");
  EXPECT_EQ(Json("compare m@1 m@2")["adjusted_rand_index"], 1);
  ExpectRefusal("sweep atlas waves.npy --clusters 2,x", "--clusters");
}

using OwnEquation = ProgramTest;

TEST_F(OwnEquation, TheWorkedExampleFollowsItsSolver) {
  const std::string programs =
      std::filesystem::path(ORRERY_PROGRAM).parent_path();
  const Outcome outcome = Process(folder,
                                  {"/usr/bin/python3", ORRERY_SOURCE_DIR
                                   "/docs/examples/own_equation.py"},
                                  {"PATH=" + programs})
                              .Wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(
      Load("forecast.npy").isApprox(Load("burgers.npz").bottomRows(300), 2e-3));
  EXPECT_EQ(Json("show burgers")["version"], 2);
  ExpectRefusal("attach burgers atlas.npz", "no array 'b'");
  ExpectRefusal("attach burgers equation.npz --substeps 0", "substeps");
}

class NoOptions : public ProgramTest {
 protected:
  // The error is at most `most` times that of "always the mean", and the fit
  // warns if and only if that is above 1.
  void ExpectForecastsHold(const std::string& path, int training, int steps,
                           double most) const {
    auto model = Json(fmt::format("fit atlas m {} --rows :{}", path, training));
    EXPECT_EQ(model["warnings"].dump().find("the mean") != std::string::npos,
              most > 1);
    auto scores = Json(fmt::format("evaluate m --on {} --rows {}: --steps {}",
                                   path, training - 1, steps));
    EXPECT_LE(
        scores["models"][0]["forecast"]["mean_error"].get<double>(),
        most * scores["baselines"][1]["forecast"]["mean_error"].get<double>());
  }
};

TEST_F(NoOptions, ALimitCycleIsFollowedFromItsOnsetAndNoiseIsOwnedUpTo) {
  // The Stuart-Landau equation's solution, with a shift mode and a harmonic.
  Matrix wake(1500, 5);
  for (Index i = 0; i < wake.rows(); ++i) {
    const auto t = static_cast<double>(i);
    const auto z =
        std::polar(1 / std::sqrt(1 + 400 * std::exp(-0.02 * t)), 0.113 * t);
    wake.row(i) << z.real(), z.imag(), std::norm(z), 0.2 * (z * z).real(),
        0.2 * (z * z).imag();
  }
  Save("wake.npy", wake);
  ExpectForecastsHold("wake.npy", 1000, 500, 0.05);
  Save("noise.npy", Random(1).Normal(420, 30));
  ExpectForecastsHold("noise.npy", 360, 60, 1.3);
}

using PublicData = NoOptions;

TEST_F(PublicData, ForecastsHoldWithNoOptions) {
  struct Case {
    std::string file;
    int training;
    int steps;
    double most;  // Times the error of "always the mean".
  };
  for (const Case& test : {Case{"vonKarman_a.dat", 2000, 1000, 0.05},
                           Case{"boundary_layer.npz", 360, 60, 1.3},
                           Case{"ks1d.mat", 200, 51, 1e-4}}) {
    const std::string path = ORRERY_SOURCE_DIR "/../shared/data/" + test.file;
    if (!std::filesystem::exists(path))
      GTEST_SKIP() << test.file << " is absent";
    ExpectForecastsHold(path, test.training, test.steps, test.most);
  }
}

}  // namespace
}  // namespace orrery
