// Outputs go on from their input's clock, and carry its names.

#include <cmath>
#include <numbers>

#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Outputs : public ProgramTest {
 protected:
  // A rotation by 0.3 a row, under the first cell that `time_of` gives.
  void WriteLog(const std::string& name, Range rows,
                const std::function<std::string(Index)>& time_of,
                const std::string& header = "time,a,b") const {
    std::string text = header + "\n";
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double angle = 0.3 * static_cast<double>(i);
      text += fmt::format("{},{},{}\n", time_of(i), std::cos(angle),
                          std::sin(angle));
    }
    folder.Write(name, text);
  }

  static std::string Month(Index i) {
    return fmt::format("{}-{:02}-01", 2019 + i / 12, i % 12 + 1);
  }

  void FitMonths() const {
    WriteLog("log.csv", {0, 60}, Month);
    Json("fit koopman m log.csv --delays 1 --rank 2");
  }

  // That cell of each line.
  Words Cells(const std::string& name, size_t column = 0) const {
    Words cells;
    for (const auto line :
         absl::StrSplit(folder.Read(name), '\n', absl::SkipEmpty()))
      cells.push_back(Words(absl::StrSplit(line, ','))[column]);
    return cells;
  }
};

TEST_F(Outputs, MonthsStayMonthsFromFilesAndDataSets) {
  FitMonths();
  Json("data add log log.csv");
  for (const bool remote : {false, true}) {
    if (remote) StartServer();
    for (const char* data : {"log.csv", "dataset:log"}) {
      const nlohmann::json summary =
          Json(fmt::format("forecast m {} --steps 3 -o f.csv", data));
      EXPECT_THAT(Cells("f.csv"), ElementsAre("time", "2024-01-01",
                                              "2024-02-01", "2024-03-01"));
      EXPECT_EQ(summary["clock"]["start"], 1704067200);
      Json(fmt::format(
          "forecast m {} --rows 12: --row 1 --steps 12 --every 6 -o f.csv",
          data));
      EXPECT_THAT(Cells("f.csv"),
                  ElementsAre("time", "2020-08-01", "2021-02-01"));
    }
  }
}

TEST_F(Outputs, AForecastFollowsOnFromItsInputInEveryFormatWithTimes) {
  FitMonths();
  for (const char* name : {"f.csv", "f.nc"}) {
    Json(fmt::format("forecast m log.csv --steps 14 -o {}", name));
    // The model finds its columns among the variables.
    Json(fmt::format("forecast m {} --steps 1 -o next.csv", name));
    EXPECT_EQ(Cells("next.csv")[1], "2025-03-01");
    EXPECT_NEAR(std::stod(Cells("next.csv", 1)[1]), std::cos(0.3 * 74), 1e-6);
  }
  EXPECT_EQ(Json("inspect f.csv log.csv")["trajectories"].size(), 1);
}

TEST_F(Outputs, EverySpellingOfTimeGoesOn) {
  const auto next = [&](const std::function<std::string(Index)>& time_of,
                        const std::string& name = "time") {
    WriteLog("log.csv", {0, 24}, time_of, name + ",a,b");
    Json("fit koopman m log.csv --delays 1 --rank 2");
    Json("forecast m log.csv --steps 1 -o f.csv");
    return Cells("f.csv")[1];
  };
  EXPECT_EQ(next([](Index i) { return fmt::format("{}.5", 100 + i); }),
            "124.5");
  EXPECT_EQ(next([](Index i) { return fmt::format("31.12.2023 {:02}:30", i); }),
            "2024-01-01 00:30:00");
  EXPECT_EQ(
      next([](Index i) { return fmt::format("2024-06-01T{:02}:00+02:00", i); }),
      "2024-06-01 22:00:00+00:00");
  EXPECT_EQ(next([](Index i) {
              return fmt::format("2024-06-01 12:00:00.{:03}", 20 * i);
            }),
            "2024-06-01 12:00:00.480");
  EXPECT_EQ(next([](Index i) { return fmt::format("{} days", i); }), "2073600");
  EXPECT_EQ(next([](Index i) { return std::to_string(45292 + i); }, "date"),
            "2024-01-25");
  // Daylight saving ends at three o'clock.
  EXPECT_EQ(next([](Index i) {
              return fmt::format("2023-10-29 {:02}:00", i < 3 ? i : i - 1);
            }),
            "2023-10-29 23:00:00");
}

TEST_F(Outputs, AReconstructionKeepsTheGapsOfItsData) {
  FitMonths();
  WriteLog("later.csv", {70, 72}, Month);
  Json("project m log.csv later.csv --rows -2: --reconstruction r.csv");
  EXPECT_THAT(Cells("r.csv"), ElementsAre("time", "2023-11-01", "2023-12-01",
                                          "2024-11-01", "2024-12-01"));
}

TEST_F(Outputs, StatisticsAreTheSameInEveryFormat) {
  FitMonths();
  Json("fit atlas m log.csv --clusters 1 --rank 2 --degree 1");
  for (const char* name : {"s.npz", "s.csv", "s.nc"}) {
    Json(
        fmt::format("propagate m log.csv --members 20 --steps 4 --output "
                    "statistics --quantiles 0.025,0.5 -o {}",
                    name));
  }
  EXPECT_THAT(folder.Read("s.csv"),
              StartsWith("time,a_mean,b_mean,a_spread,b_spread,a_p2.5,b_p2.5,a_"
                         "p50,b_p50\n2024-01-01,"));
  EXPECT_EQ(Load("s.csv").leftCols(2), Load("s.npz", "mean"));
  EXPECT_EQ(Load("s.csv").rightCols(4), Load("s.npz", "quantiles"));
  EXPECT_EQ(Load("s.nc", "b_spread"), Load("s.npz", "spread").col(1));
  ExpectRefusal(
      "propagate m log.csv --members 2 --steps 4 --output statistics -o s.npy",
      ".npz, .nc, .csv, .vtu or .pvd");
}

TEST_F(Outputs, ModesAndCentroidsAreInTheUsersUnits) {
  WriteLog("log.csv", {0, 60}, [](Index i) { return std::to_string(2 * i); });
  Json("fit koopman m log.csv --delays 1 --rank 2 --scale standard");
  Json("export m -o modes.csv");
  EXPECT_THAT(
      folder.Read("modes.csv"),
      StartsWith("mode,frequency,growth_rate,a.real,a.imag,b.real,b.imag\n"));
  const auto number = [&](size_t column) {
    return std::stod(Cells("modes.csv", column)[1]);
  };
  EXPECT_NEAR(std::abs(number(1)), 0.15 / (2 * std::numbers::pi), 1e-9);
  // cos and sin are half of each of two eigenfunctions of size 1.
  EXPECT_NEAR(std::hypot(number(3), number(4)), 0.5, 1e-6);
  EXPECT_NEAR(std::hypot(number(5), number(6)), 0.5, 1e-6);

  Json(
      "fit atlas m log.csv --clusters 2 --rank 1 --dynamics none --scale "
      "standard");
  Json("export m -o charts.csv");
  EXPECT_THAT(Cells("charts.csv", 1), ElementsAre("chart", "0", "0", "1", "1"));
  Json("fit cnm m log.csv --clusters 3 --scale none");
  Json("export m -o centroids.nc");
  Json("export m -o m.npz");
  EXPECT_EQ(Load("centroids.nc", "a"), Load("m.npz", "centroids").col(0));
}

TEST_F(Outputs, AModelFindsItsVariablesAndReadsUnitsByMeaning) {
  StateLayout layout;
  layout.shape = {3, 4};
  layout.names = {"p", "u", "v"};
  layout.unit = "m/s";
  Save("a.nc", Waves(40, 12), layout);
  Json("fit koopman m a.nc --var v,u --delays 1 --rank 4");
  layout.unit = "m s-1";
  Save("b.nc", Waves(40, 12), layout);
  Json("forecast m a.nc --var v,u --steps 2 -o given.npy");
  Json("forecast m b.nc --steps 2 -o found.npy");
  EXPECT_EQ(Load("found.npy"), Load("given.npy"));
  layout.unit = "km/h";
  Save("c.nc", Waves(40, 12), layout);
  ExpectRefusal("project m c.nc", "km/h");
}

TEST_F(Outputs, SeveralFilesFollowOnAndReportsShowTheirDates) {
  FitMonths();
  WriteLog("a.csv", {60, 72}, Month);
  WriteLog("b.csv", {72, 84}, Month);
  EXPECT_EQ(Json("evaluate m --on a.csv b.csv --steps 15")["snapshots"], 24);
  Json("report m --on b.csv a.csv -o r.html");
  EXPECT_THAT(folder.Read("r.html"),
              HasSubstr("\"2024-01-01\",\"2024-02-01\""));
}

}  // namespace
}  // namespace orrery
