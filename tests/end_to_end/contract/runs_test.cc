// The verbs.

#include "core/base/random.h"
#include "tests/end_to_end/contract/contract.h"

namespace orrery {
namespace {

TEST_P(Contract, ProjectReportsTheLossOfItsReconstruction) {
  Save("bent.npy", waves.array() + 0.1 * waves.array().square());
  Json(QuickFit("m", "waves.npy"));
  nlohmann::json summary =
      Json("project m bent.npy -o p.npz --reconstruction r.npy");
  // A state with delays needs the rows before it.
  const Index first = Load("r.npy").row(0).allFinite() ? 0 : 1;
  const std::string rows = fmt::format("{}:", first);
  const Matrix states = Load("bent.npy", "", rows);
  const Matrix residuals = (Load("r.npy", "", rows) - states).rowwise().norm();
  EXPECT_LT(RelativeGap(Load("p.npz", "residual", rows), residuals), 1e-12);
  EXPECT_NEAR(summary["mean_squared_error"], residuals.array().square().mean(),
              1e-12);
  EXPECT_NEAR(summary["mean_relative_error"],
              residuals.cwiseQuotient(states.rowwise().norm()).mean(), 1e-12);
  EXPECT_LT(summary["mean_relative_error"], 0.3);
}

TEST_P(Contract, ForecastGivesTheStatesAfterItsStart) {
  Json(QuickFit("m", "waves.npy --rows :600"));
  const Matrix future = Forecast("m waves.npy --row 299 --steps 10");
  const double gap = RelativeGap(future, waves.middleRows(300, 10));
  EXPECT_LT(gap, GetParam().error);
  EXPECT_LT(gap, RelativeGap(future, waves.middleRows(296, 10)));
  EXPECT_EQ(Forecast("m waves.npy --rows :300 --steps 10"), future);
  EXPECT_EQ(Forecast("m waves.npy --row -311 --steps 10"), future);
  EXPECT_LT(RelativeGap(Forecast("m waves.npy --row 299 --steps 1"),
                        future.topRows(1)),
            1e-12);
  EXPECT_LT(
      RelativeGap(
          Forecast("m waves.npy --row 299 --steps 10 --every 5 --points 7,2"),
          future({4, 9}, {7, 2})),
      1e-12);
}

TEST_P(Contract, AnIntervalHoldsWhatHappensAtAnyPointsAndSteps) {
  const Matrix noisy = Waves(1500, 8) + 0.1 * Random(1).Normal(1500, 8);
  Save("noisy.npy", noisy);
  Json(QuickFit("m", "noisy.npy --rows :500"));
  std::string line;
  Matrix upper;
  double covered = 0;
  for (Index row = 500; row < 1500; row += 100) {
    line = fmt::format("m noisy.npy --rows :{} --steps 60 --interval ", row);
    const Matrix future = Forecast(line + "all.npz");
    const Matrix lower = Load("all.npz", "lower");
    upper = Load("all.npz", "upper");
    EXPECT_LT(RelativeGap((lower + upper) / 2, future), 1e-12);
    const Matrix truth = noisy.middleRows(row, 60);
    covered += (lower.array() < truth.array() && truth.array() < upper.array())
                   .cast<double>()
                   .mean();
  }
  EXPECT_NEAR(covered / 10, 0.9, 0.08);

  Forecast(line + "some.npz --every 30 --points 7,2");
  EXPECT_LT(RelativeGap(Load("some.npz", "upper"), upper({29, 59}, {7, 2})),
            1e-12);
  ExpectRefusal("forecast " + line + "x.npz --level 1 -o x.npy", "level is 1");
  ExpectRefusal("forecast " + line + "x.npz -o x.npz", "x.npz");
}

TEST_P(Contract, PropagateGivesMembersOrTheirStatistics) {
  Json(QuickFit("m", "waves.npy"));
  std::string line =
      "propagate m waves.npy --rows 100:121 --steps 6 --every 3 ";
  ExpectRefusal(line + "--output statistics -o s.npz", "--each-row");
  line += "--each-row ";
  const Index count = Json(line + "-o members.npy")["members"];
  const Matrix members = Load("members.npy");
  ASSERT_EQ(members.rows(), count);
  EXPECT_LT(RelativeGap(members.bottomRows(1).reshaped<Eigen::RowMajor>(2, 8),
                        waves({123, 126}, Eigen::all)),
            1.5 * GetParam().error);

  Json(line + "--output statistics --quantiles 1 -o s.npz");
  const auto flat = [&](const char* name) -> Matrix {
    return Load("s.npz", name).reshaped<Eigen::RowMajor>(1, 16);
  };
  const Vector mean = members.colwise().mean();
  EXPECT_LT(RelativeGap(flat("mean"), mean), 1e-12);
  EXPECT_LT(RelativeGap(flat("quantiles"), members.colwise().maxCoeff()),
            1e-12);
  EXPECT_LT((flat("spread") -
             (members.rowwise() - mean).colwise().norm() / std::sqrt(count))
                .norm(),
            1e-12);
}

TEST_P(Contract, EvaluateScoresTheForecastsThatForecastGives) {
  Json(QuickFit("m", "waves.npy --dt 0.1"));
  // Room for one start. A cnm needs none of the history that it can use.
  const Index window = GetParam().name == std::string("cnm")
                           ? 1
                           : Json("show m")["history"].get<Index>();
  nlohmann::json scores = Json(fmt::format(
      "evaluate m --on waves.npy --rows 100:{} --steps 10", 110 + window));
  const Matrix errors =
      Forecast(
          fmt::format("m waves.npy --rows 100:{} --steps 10", 100 + window)) -
      waves.middleRows(100 + window, 10);
  const double spread = (waves.rowwise() - waves.colwise().mean()).norm() /
                        std::sqrt(waves.rows());
  const double error = scores["models"][0]["forecast"]["mean_error"];
  EXPECT_NEAR(error, errors.rowwise().norm().mean() / spread, 1e-9);
  EXPECT_EQ(scores["lead_times"].back(), 1);
  for (const int plain : {0, 1})
    EXPECT_LT(error, scores["baselines"][plain]["forecast"]["mean_error"]);
  scores = Json("evaluate m --on waves.npy --rows 100: --steps 10");
  EXPECT_LT(scores["models"][0]["long_run"]["autocorrelation_error"], 0.3);
}

TEST_P(Contract, MaxNormEndsARunInTheDatasOwnUnits) {
  // An ellipse that starts at its narrowest, 10 from its centre, and
  // reaches 30.
  Save("ellipse.npy", Matrix::NullaryExpr(630, 2, [](Index t, Index j) {
         return 500 +
                (j == 0 ? 10 * std::cos(0.1 * t) : 30 * std::sin(0.1 * t));
       }));
  const Vector mean = Load("ellipse.npy").colwise().mean();
  for (const std::string scale : {"none", "standard"}) {
    SCOPED_TRACE(scale);
    Json(QuickFit("m", "ellipse.npy --scale " + scale));
    for (const std::string verb : {"forecast", "propagate --members 1"}) {
      const std::string line =
          verb + " m ellipse.npy --row 314 --steps 40 -o r.npy";
      Json(line + " --max-norm 40");
      const Matrix whole = Load("r.npy").reshaped<Eigen::RowMajor>(40, 2);
      Index within = 0;
      while (within < 40 && (whole.row(within) - mean).norm() <= 25) ++within;
      ASSERT_TRUE(within > 3 && within < 15) << within;

      const Outcome outcome = Run(line + " --max-norm 25 --json");
      EXPECT_EQ(outcome.status, 3) << line;
      EXPECT_EQ(nlohmann::json::parse(outcome.out)["diverged_at_step"],
                within + 1);
      // A member is NaN from then on, which reads back as masked.
      const Matrix kept = Load("r.npy");
      ASSERT_EQ(kept.size(), 2 * within) << line;
      EXPECT_LT(RelativeGap(kept.reshaped<Eigen::RowMajor>(within, 2),
                            whole.topRows(within)),
                1e-12);
    }
  }
}

}  // namespace
}  // namespace orrery
