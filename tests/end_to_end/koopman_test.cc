// The koopman family through the program.

#include <cmath>
#include <complex>
#include <csignal>
#include <numbers>

#include "client/cpp/client.h"
#include "core/formats/npz.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class KoopmanProgramTest : public ProgramTest {
 protected:
  // (rows, 1): sin 3t at dt = 0.1.
  static Matrix Sine(Index rows) {
    return Eigen::VectorXd::LinSpaced(rows, 0,
                                      0.3 * static_cast<double>(rows - 1))
        .array()
        .sin();
  }

  void ExpectFile(const std::string& name, const Matrix& expected) const {
    const Matrix found = Load(name);
    ASSERT_EQ(found.rows(), expected.rows());
    ASSERT_EQ(found.cols(), expected.cols());
    EXPECT_LT((found - expected).norm(), 1e-7);
  }
};

TEST_F(KoopmanProgramTest, OneSignalGivesItsFrequencyAndItsFuture) {
  const Matrix sine = Sine(120);
  Save("sine.npy", sine);
  const auto fitted =
      Json("fit koopman s sine.npy --dt 0.1 --rows :100")["koopman"];
  ASSERT_EQ(fitted["rank"], 2);
  EXPECT_NEAR(fitted["spectrum"][0]["frequency"], 1.5 / std::numbers::pi, 1e-9);
  EXPECT_THAT(Run("show s").out, HasSubstr("0.47746"));

  Json("forecast s sine.npy --row 99 --steps 20 -o next.npy");
  ExpectFile("next.npy", sine.bottomRows(20));
  ExpectRefusal("forecast s sine.npy --row 0 --steps 1 -o x.npy",
                "2 consecutive");
  ExpectRefusal("project s sine.npy --dt 0.5", "0.5");

  const auto projected = Json("project s sine.npy -o g.npz");
  EXPECT_LT(projected["mean_squared_error"], 1e-20);
  EXPECT_THAT(projected["warnings"].dump(), HasSubstr("1 of 120"));
  const Array g = Arrays("g.npz").at("coordinates");
  ASSERT_THAT(g.shape, ElementsAre(120, 2));
  const auto& values = std::get<std::vector<std::complex<double>>>(g.values);
  EXPECT_TRUE(std::isnan(values[0].real()));
  EXPECT_LT(std::abs(values[4] - std::polar(1.0, 0.3) * values[2]), 1e-9);
  EXPECT_EQ(
      Json("propagate s sine.npy --rows :10 --steps 3 -o all.npy")["members"],
      9);
}

TEST_F(KoopmanProgramTest, AStepIsTheLagAndEachStateStartsAMember) {
  const Matrix waves = Waves(100, 6);
  Save("waves.npy", waves);
  Json("fit koopman w waves.npy --dt 0.5 --lag 3 --delays 1");
  EXPECT_EQ(Json("forecast w waves.npy --row 0 --steps 8 --every 2 --points 4 "
                 "-o next.npy")["dt"],
            3);
  ExpectFile("next.npy", waves(Eigen::seq(6, 24, 6), {4}));
  Json("propagate w waves.npy --rows :5 --steps 1 -o all.npy");
  ExpectFile("all.npy", waves.middleRows(3, 5));
  EXPECT_EQ(
      Json("propagate w waves.npy --members 9 --steps 1 -o x.npy")["members"],
      9);
  EXPECT_THAT(Json("evaluate w --on waves.npy").dump(),
              HasSubstr("vamp_score"));
}

TEST_F(KoopmanProgramTest, ForecastsItsObservableAfterExportAndImport) {
  const Matrix waves = Waves(100, 6);
  const Matrix gauge = 7 + 2 * waves.leftCols(2).array();
  Save("waves.npy", waves);
  Save("gauge.npy", gauge);
  Json("fit koopman w waves.npy --rows :90 --observable gauge.npy");
  Json("export w -o w.npz");
  EXPECT_THAT(Arrays("w.npz").at("modes").shape, ElementsAre(4, 6));
  EXPECT_THAT(Arrays("w.npz").at("eigenvalues").shape, ElementsAre(4));
  Json("import copy w.npz");
  Json("forecast copy waves.npy --row 89 --steps 10 -o next.npy");
  ExpectFile("next.npy", gauge.bottomRows(10));
  Json("forecast copy waves.npy --row 89 --steps 10 --state -o next.npy");
  ExpectFile("next.npy", waves.bottomRows(10));
}

TEST_F(KoopmanProgramTest, ScalingTheStateLeavesTheObservableAlone) {
  folder.Write("log.csv", "a,b\n800,1\n400,-1\n200,1\n100,-1\n50,1\n");
  Save("gauge.npy", Matrix{{16}, {8}, {4}, {2}, {1}});
  Json("fit koopman m log.csv --scale standard --observable gauge.npy");
  Json("forecast m log.csv --steps 2 -o next.npy");
  ExpectFile("next.npy", Matrix{{0.5}, {0.25}});
  Json("forecast m log.csv --steps 2 --state -o next.npy");
  ExpectFile("next.npy", Matrix{{25, -1}, {12.5, 1}});
}

TEST_F(KoopmanProgramTest, GrowthEndsWithStatus3AndFiniteRows) {
  Save("double.npy", Matrix{{1.5}, {3}, {6}, {12}});
  Json("fit koopman d double.npy");
  const Outcome outcome =
      Run("forecast d double.npy --steps 2000 -o next.npy --json");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["diverged_at_step"], 1021);
  EXPECT_EQ(Load("next.npy").rows(), 1020);
  EXPECT_TRUE(Load("next.npy").allFinite());
  EXPECT_THAT(outcome.out, testing::Not(testing::ContainsRegex("[iI]nf|NaN")));
}

TEST_F(KoopmanProgramTest, TrainsANetworkOnAServerForTheClient) {
  StartServer();
  Json("simulate logistic --steps 600 --seed 1 -o map.npy");
  Json("simulate logistic --steps 600 --seed 2 -o other.npy");
  EXPECT_NE(Load("map.npy"), Load("other.npy"));
  const auto fitted = Json(
      "fit koopman n map.npy --features neural:3 --periodic --domain 0:1 "
      "--layers 16,16 "
      "--epochs 4 --batch 64 --learning-rate 0.01 --loss contrastive")
      ["koopman"];
  ASSERT_EQ(fitted["epochs"].size(), 4);
  EXPECT_LT(fitted["epochs"][3]["training"], fitted["epochs"][0]["training"]);
  ASSERT_OK_AND_ASSIGN(
      const ProjectResult projected,
      Client(address, Token()).Project("n", Load("map.npy").topRows(599)));
  ASSERT_EQ(projected.eigenfunctions.cols(), 3);
  EXPECT_LT(std::abs(projected.left_eigenfunctions.col(1).dot(
                         projected.eigenfunctions.col(1)) -
                     599.0),
            1e-6);
  EXPECT_EQ(StopServer(SIGTERM).status, 0);
}

TEST_F(KoopmanProgramTest, BadOptionsAreNamed) {
  Save("sine.npy", Sine(30));
  const std::string fit = "fit koopman s sine.npy ";
  ExpectRefusal(fit + "--alpha -1", "alpha");
  ExpectRefusal(fit + "--alpha nan", "alpha is nan");
  ExpectRefusal(fit + "--lag 0", "lag");
  ExpectRefusal(fit + "--lag -1", "lag is -1");
  ExpectRefusal(fit + "--features spline", "chebyshev:N");
  ExpectRefusal(fit + "--estimator best", "reduced-rank");
  ExpectRefusal(fit + "--features fourier:2 --domain -1:-2", "domain is -1:-2");
  ExpectRefusal(fit + "--features fourier:2 --domain wide", "LO:HI");
  ExpectRefusal(fit + "--center maybe", "--center");
  ExpectRefusal(fit + "--delays 100", "101 rows");
}

}  // namespace
}  // namespace orrery
