// `sensors`, `estimate` and `resume`.

#include <csignal>

#include "client/cpp/client.h"
#include "core/base/random.h"
#include "tests/end_to_end/contract/contract.h"

namespace orrery {
namespace {

constexpr double kProbeNoise = 0.05;

// Of two points, with every fifth row missing and one more reading.
Matrix ProbeReadings(const Matrix& truth) {
  Matrix readings = truth(Eigen::all, {1, 6}) +
                    kProbeNoise * Random(4).Normal(truth.rows(), 2);
  for (Index row = 0; row < truth.rows(); row += 5)
    readings.row(row).setConstant(NAN);
  readings(7, 1) = NAN;
  return readings;
}

TEST_P(Contract, EstimateFindsTheWholeStateWithinItsInterval) {
  const Matrix truth = Waves(1000, 8).bottomRows(300);
  Save("probes.npy", ProbeReadings(truth).topRows(290));
  Json(QuickFit("m", "waves.npy"));
  const std::string line =
      "estimate m probes.npy --points 1,6 --steps 10 -o e.npy";
  const nlohmann::json summary = Json(line + " --interval i.npz");
  EXPECT_EQ(summary["lost_rows"], 0);
  for (const nlohmann::json& sensor : summary["sensors"]) {
    // Noise below a model's own error cannot be told from it.
    if (GetParam().error < kProbeNoise) {
      EXPECT_NEAR(sensor["noise"], kProbeNoise, 0.025);
    }
    EXPECT_EQ(sensor["flagged"], false);
  }
  const Matrix late = truth.bottomRows(200);
  const double filtered = RelativeGap(Load("e.npy", "", "100:"), late);
  EXPECT_LT(filtered, 0.04 + GetParam().error);
  EXPECT_GT((Load("i.npz", "lower", "100:").array() < late.array() &&
             late.array() < Load("i.npz", "upper", "100:").array())
                .cast<double>()
                .mean(),
            0.75);
  const double from_the_start = RelativeGap(Load("e.npy"), truth);
  Json(line + " --smooth");
  EXPECT_LT(RelativeGap(Load("e.npy"), truth), from_the_start);

  ExpectRefusal("estimate m probes.npy -o x.npy", "say which with --points");
  ExpectRefusal("estimate m probes.npy --points 1 -o x.npy", "has 2 values");
  ExpectRefusal("estimate m probes.npy --points 1,8 -o x.npy",
                "point 8 is not");
  ExpectRefusal(line + " --noise -1", "--noise is -1");
  ExpectRefusal(line + " --noise 1,1,1", "one for each of the 2 sensors");
  ExpectRefusal(line + " --members 1", "members is 1");
}

TEST_P(Contract, EmptyRowsOfReadingsAreStepsWithoutAny) {
  Json(QuickFit("m", "waves.npy"));
  Matrix readings = Matrix::Constant(42, 2, NAN);
  std::string empty;
  std::string spelled;
  for (Index row = 0; row < readings.rows(); ++row) {
    const bool read = row % 10 == 2;
    if (read) readings.row(row) = waves(row, {1, 6});
    const std::string line =
        fmt::format("{},{}\n", waves(row, 1), waves(row, 6));
    empty += read ? line : ",\n";
    spelled += read ? line : "nan,nan\n";
  }
  Save("probes.npy", readings);
  Json("estimate m probes.npy --points 1,6 -o expected.npy");
  for (const std::string& text :
       {empty, "a,b\n" + empty, spelled, "Probes,\n,\na,b\n" + spelled}) {
    folder.Write("probes.csv", text);
    Json("estimate m probes.csv --points 1,6 -o e.npy");
    EXPECT_EQ(RelativeGap(Load("e.npy"), Load("expected.npy")), 0) << text;
  }
}

TEST_P(Contract, SensorsArePlacedAmongTheGivenPoints) {
  Json(QuickFit("m", "waves.npy"));
  const nlohmann::json placed = Json("sensors m --count 3 --among 5,0,3,5");
  EXPECT_THAT(placed["points"], testing::UnorderedElementsAre(0, 3, 5));
  const std::vector<double> errors = placed["expected_errors"];
  ASSERT_EQ(errors.size(), 3);
  EXPECT_TRUE(std::ranges::is_sorted(errors, std::greater()));
  EXPECT_LT(errors[1], placed["static_errors"][1]);
  ExpectRefusal("sensors m --count 4 --among 5,0,3", "count is 4");
}

TEST_P(Contract, RowsOneAtATimeGiveTheNumbersOfOneCallAcrossARestart) {
  Json(QuickFit("m", "waves.npy"));
  StartServer();
  Client client(address, Token());
  const Matrix readings = ProbeReadings(waves.topRows(24));
  v1::EstimateRequest request;
  request.set_model("m");
  request.set_level(0.9);
  request.add_points(1);
  request.add_points(6);
  const EstimateResult whole = client.Estimate(request, readings).value();
  v1::ForecastRequest ahead;
  ahead.set_model("m");
  ahead.set_steps(readings.rows());
  ahead.set_level(0.9);
  ahead.set_seed(5);
  const ForecastResult future = client.Forecast(ahead, waves).value();

  ahead.set_steps(1);
  for (Index row = 0; row < readings.rows(); ++row) {
    if (row == 12) {
      StopServer(SIGTERM);
      StartServer();
      client = Client(address, Token());
    }
    const EstimateResult one =
        client.Estimate(request, readings.row(row)).value();
    EXPECT_EQ(one.states, whole.states.row(row));
    EXPECT_EQ(one.upper, whole.upper.row(row));
    request.set_resume(one.summary.resume());
    request.clear_points();

    const ForecastResult next =
        client.Forecast(ahead, row == 0 ? waves : Matrix()).value();
    EXPECT_LT(RelativeGap(next.states, future.states.row(row)), 1e-12);
    EXPECT_LT(RelativeGap(next.upper, future.upper.row(row)), 1e-12);
    ahead.set_resume(next.summary.resume());
    ahead.clear_seed();
  }
  EXPECT_EQ(request.resume(), whole.summary.resume());

  const auto refusal = [&](const std::string& resume) {
    v1::EstimateRequest other = request;
    other.set_resume(resume);
    return std::string(client.Estimate(other, readings).status().message());
  };
  EXPECT_THAT(refusal(request.resume().substr(0, 200)),
              testing::HasSubstr("damaged"));
  EXPECT_THAT(refusal(ahead.resume()),
              testing::HasSubstr("that of a forecast"));
  EXPECT_FALSE(client.Forecast(ahead, waves).ok());
  Json(QuickFit("m", "waves.npy"));
  EXPECT_THAT(refusal(request.resume()),
              testing::HasSubstr("belongs to m@1, not to m@2"));
  request.set_model("m@1");
  EXPECT_EQ(refusal(request.resume()), "");
}

}  // namespace
}  // namespace orrery
