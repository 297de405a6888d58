// Every command, once embedded and once through a server.

#include <csignal>
#include <filesystem>

#include "core/formats/npz.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using testing::HasSubstr;

constexpr const char* kFit =
    "fit atlas m waves.npy --rows :500 --dt 0.1 --clusters 2 --rank 4";

class Commands : public ProgramTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    Save("waves.npy", waves);
    if (GetParam()) StartServer();
  }

  // Starts a fit that is far from done when this returns.
  std::unique_ptr<Process> StartLongFit() {
    Save("noise.npy", Matrix::Random(60'000, 32));
    auto fit = Start("fit atlas slow noise.npy --clusters 400 --rank 8");
    EXPECT_TRUE(Eventually([&] { return StateOfLastJob() == "RUNNING"; }));
    return fit;
  }

  std::string StateOfLastJob() {
    const auto jobs = Json("jobs")["jobs"];
    return jobs.empty() ? "" : jobs[0]["state"];
  }

  const Matrix waves = Waves(600, 24);
};

INSTANTIATE_TEST_SUITE_P(, Commands, testing::Bool(), [](const auto& served) {
  return served.param ? "Served" : "Embedded";
});

TEST_P(Commands, FitProjectAndForecastRecoverTravellingWaves) {
  auto model = Json(kFit);
  EXPECT_EQ(model["version"], 1);
  EXPECT_EQ(model["atlas"]["clusters"], 2);
  EXPECT_EQ(model["atlas"]["rank"], 4);
  EXPECT_EQ(model["atlas"]["cluster_sizes"][0].get<int>() +
                model["atlas"]["cluster_sizes"][1].get<int>(),
            500);
  EXPECT_TRUE(model["warnings"].is_array());
  EXPECT_EQ(Json("show m"), model);

  auto projected =
      Json("project m waves.npy --rows 500: -o p.npz --reconstruction r.npy");
  EXPECT_LT(projected["mean_relative_error"].get<double>(), 1e-5);
  EXPECT_TRUE(Load("r.npy").isApprox(waves.bottomRows(100), 1e-5));
  ASSERT_OK_AND_ASSIGN(const auto arrays, ReadNamedArrays(folder / "p.npz"));
  ASSERT_OK(FindArray<int64_t>(arrays, "cluster", {100}));
  ASSERT_OK(FindArray<double>(arrays, "coordinates", {100, 4}));

  auto forecast = Json("forecast m waves.npy --row 499 --steps 100 -o f.npy");
  EXPECT_TRUE(forecast["diverged_at_step"].is_null());
  EXPECT_TRUE(Load("f.npy").isApprox(waves.bottomRows(100), 0.01));
}

TEST_P(Commands, AStoredDatasetGivesTheSameModelAsItsFile) {
  EXPECT_EQ(Json("data add w waves.npy --dt 0.1")["snapshots"], 600);
  EXPECT_EQ(Json("data list")["datasets"][0]["name"], "w");
  ExpectRefusal("data add w waves.npy", "already a data set 'w'");
  const std::string options = " --rows 5:-5:2 --clusters 3 --rank 2";
  auto from_file = Json("fit atlas m waves.npy --dt 0.1" + options);
  auto from_store = Json("--threads 1 fit atlas m dataset:w" + options);
  EXPECT_EQ(from_store["version"], 2);
  EXPECT_EQ(from_store["layout"]["dt"], 0.2);
  EXPECT_EQ(from_store["atlas"], from_file["atlas"]);
  EXPECT_EQ(from_store["data"]["fingerprint"],
            from_file["data"]["fingerprint"]);
  Json("data rm w");
  ExpectRefusal("project m dataset:w", "no data set 'w'");
}

TEST_P(Commands, PercentagesSplitARecordingWithoutGapOrOverlap) {
  Json("data add w waves.npy");
  for (const std::string data : {"waves.npy", "dataset:w"}) {
    const auto count = [&](const char* rows) {
      return Json("inspect " + data + " --rows=" + rows)["snapshots"];
    };
    EXPECT_EQ(count(":80%"), 480);
    EXPECT_EQ(count("80%:"), 120);
    EXPECT_EQ(count(":33.3%"), 200);
    EXPECT_EQ(count("33.3%:100%"), 400);
    EXPECT_EQ(count("-10%:590:2"), 25);
  }
  EXPECT_EQ(Json("inspect waves.npy --rows 80%:"),
            Json("inspect waves.npy --rows 480:"));
  for (const std::string wrong : {":101%", "nan%:", "%:", "::5%", "80%"})
    ExpectRefusal("inspect waves.npy --rows " + wrong, "such as");
}

TEST_P(Commands, VersionsAndAliasesAreKeptUntilAskedFor) {
  Json(kFit);
  Json(kFit);
  Json("alias m@1 good");
  EXPECT_EQ(Json("show m@good")["version"], 1);
  EXPECT_THAT(Run("list").out, testing::ContainsRegex("m@1 +atlas .* good\n"));
  ExpectRefusal("rm m", "--all");
  ExpectRefusal("rm m@1", "alias 'good'");
  EXPECT_EQ(Json("rm m --all --force")["deleted"].size(), 2);
  EXPECT_EQ(Json(kFit)["version"], 3);
}

TEST_P(Commands, ADatasetIsInspectedAndCopiedAsItsFileIs) {
  Json("data add w waves.npy waves.npy --dt 0.1");
  const std::string part = " --rows 5::2 --columns 3,1";
  nlohmann::json expected = Json("inspect waves.npy waves.npy --dt 0.1" + part);
  expected.erase("files");
  Json("data add part dataset:w" + part);
  for (const std::string& data : Words{"dataset:w" + part, "dataset:part"}) {
    nlohmann::json found = Json("inspect " + data);
    EXPECT_EQ(found["files"][0]["format"], "data set");
    found.erase("files");
    EXPECT_EQ(found, expected) << data;
  }
  EXPECT_EQ(Json("inspect dataset:w waves.npy")["snapshots"], 1800);
  EXPECT_EQ(Json("inspect waves.npy --rows ::3")["dt"], 3);
  ExpectRefusal("inspect dataset:none", "no data set 'none'");
}

TEST_P(Commands, AnExportedAtlasHasItsChartsAndLabels) {
  Json(kFit);
  Json("export m -o m.npz");
  const NamedArrays arrays = Arrays("m.npz");
  ASSERT_OK(FindArray<double>(arrays, "centroids", {2, 24}));
  ASSERT_OK(FindArray<double>(arrays, "bases", {2, 4, 24}));
  ASSERT_OK(FindArray<int64_t>(arrays, "labels", {500}));
}

TEST_P(Commands, BadInputIsNamedAndChangesNothing) {
  Json(kFit);
  const auto models = Json("list");
  const auto jobs = Json("jobs");
  folder.Write("cut.npy", folder.Read("waves.npy").substr(0, 5000));
  Matrix gap = waves;
  gap(17, 3) = NAN;
  Save("gap.npy", gap);

  const std::string options = " --clusters 2 --rank 2";
  ExpectRefusal("fit atlas m cut.npy" + options, "cut.npy");
  ExpectRefusal("fit atlas m absent.npy" + options, "absent.npy");
  for (const std::string& line :
       Words{"fit atlas m gap.npy --rows 10:" + options, "data add d gap.npy",
             "project m gap.npy -o out.npz",
             "forecast m gap.npy --row 17 --steps 1 -o out.npy"}) {
    ExpectRefusal(line, "row 17 of gap.npy, column 3");
  }
  ExpectRefusal("fit atlas m waves.npy --rows :5 --clusters 6", "5 snapshots");
  for (const double weight : {-1.0, double{NAN}}) {
    Matrix weights = Matrix::Ones(1, 24);
    weights(5) = weight;
    Save("w.npy", weights);
    ExpectRefusal("fit atlas m waves.npy --weights w.npy", "weight");
  }
  ExpectRefusal("show caf\xe9", "must start with a letter");
  ExpectRefusal("forecast m waves.npy --steps 1 -o ./waves.npy", "waves.npy");

  EXPECT_EQ(Json("list"), models);
  EXPECT_TRUE(Json("data list")["datasets"].empty());
  EXPECT_TRUE(std::filesystem::is_empty(folder / (store + "/datasets")));
  EXPECT_FALSE(std::filesystem::exists(folder / "out.npy"));
  EXPECT_EQ(Load("waves.npy"), waves);
  // A server keeps the record of a failed job, for a client that has gone.
  if (GetParam()) {
    EXPECT_EQ(StateOfLastJob(), "FAILED");
  } else {
    EXPECT_EQ(Json("jobs"), jobs);
  }
}

TEST_P(Commands, ADivergedForecastKeepsItsRowsAndExitsWithThree) {
  // A spiral whose radius is 1.01^t.
  Save("spiral.npy", Matrix::NullaryExpr(200, 2, [](Index t, Index j) {
         return std::pow(1.01, t) * std::cos(0.3 * t - M_PI / 2 * j);
       }));
  Json("fit atlas m spiral.npy --clusters 1 --rank 2 --degree 1");
  const Outcome outcome = Run(
      "forecast m spiral.npy --row 0 --steps 900 --max-norm 3 -o f.npy --json");
  EXPECT_EQ(outcome.status, 3);
  const int step = nlohmann::json::parse(outcome.out)["diverged_at_step"];
  EXPECT_NEAR(step, std::log(3) / std::log(1.01), 10);
  EXPECT_EQ(Load("f.npy").rows(), step - 1);
}

TEST_P(Commands, CtrlCCancelsTheJob) {
  const Outcome outcome = StartLongFit()->Stop(SIGINT);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cancelled"));
  EXPECT_EQ(StateOfLastJob(), "CANCELLED");
  EXPECT_TRUE(Json("list")["models"].empty());
}

TEST_P(Commands, AnotherProcessCancelsAJob) {
  const auto fit = StartLongFit();
  Json("cancel 1");
  EXPECT_EQ(fit->Wait().status, 1);
  EXPECT_EQ(StateOfLastJob(), "CANCELLED");
  ExpectRefusal("cancel 2", "no job 2");
}

TEST_P(Commands, AJobBelongsToTheProcessThatRunsIt) {
  StartLongFit()->Stop(SIGKILL);
  if (GetParam()) {
    EXPECT_EQ(StateOfLastJob(), "RUNNING");
    StopServer(SIGKILL);
  }
  EXPECT_EQ(StateOfLastJob(), "FAILED");
}

TEST_F(ProgramTest, SimulateKeepsTheShapeAndTellsTheStep) {
  const std::string line =
      "simulate ks2d-travelling --steps 40 --set grid=16 --set transient=1 -o ";
  EXPECT_THAT(Run(line + "ks.npy").out, HasSubstr("--dt 0.1"));
  Json(line + "ks.npz");
  auto model =
      Json("fit atlas ks ks.npz --clusters 1 --rank 3 --dynamics none");
  EXPECT_EQ(model["layout"]["dt"], 0.1);
  ExpectRefusal("forecast ks ks.npz --steps 1 -o f.npy", "has no dynamics");
  Json("project ks ks.npz --reconstruction r.npy");
  EXPECT_THAT(folder.Read("r.npy"), HasSubstr("40, 16, 16)"));
}

TEST_F(ProgramTest, TheDemoForecastsWellAndLeavesOnlyItsReport) {
  auto result = Json("demo");
  EXPECT_LT(result["forecast_error"].get<double>(), 0.01);
  EXPECT_GT(result["nothing_changes_error"].get<double>(), 0.1);
  const std::filesystem::path report = result["report"].get<std::string>();
  EXPECT_TRUE(std::filesystem::remove(report));
  EXPECT_TRUE(std::filesystem::remove(report.parent_path()));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(ProgramTest, EveryCommandHasHelpWithAnExample) {
  for (const std::string command :
       {"demo",    "simulate", "data add",  "data send", "data list",
        "data rm", "fit auto", "fit atlas", "project",   "forecast",
        "show",    "list",     "alias",     "rm",        "export",
        "import",  "jobs",     "cancel",    "serve",     "report"}) {
    const Outcome outcome = Run(command + " --help");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("Example:\n  orrery " + command));
  }
  ExpectRefusal("", "name a command");
  ExpectRefusal("fit", "name a command: auto");
  ExpectRefusal("fit atlas m x.npy --rank many", "--rank is 'many'");
  ExpectRefusal("fit dmd m x.csv --rank 2",
                "no `orrery fit dmd`. Name one of auto, atlas, cnm, koopman");
  ExpectRefusal("data ls",
                "no `orrery data ls`. Name one of add, send, list, rm");
  ExpectRefusal("predict m", "no `orrery predict`. Name one of demo,");
  ExpectRefusal("fit atlas x.csv", "the NAME before x.csv is missing");
  ExpectRefusal("project x.csv", "the MODEL before x.csv is missing");
  ExpectRefusal("fit atlas m", "DATA is required");
  ExpectRefusal("list --colour", "--colour");
}

}  // namespace
}  // namespace orrery
