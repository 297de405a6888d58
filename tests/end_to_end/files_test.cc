// Users' own files, through the whole program.

#include <cmath>
#include <filesystem>

#include "client/cpp/client.h"
#include "core/formats/open.h"
#include "core/formats/writer.h"
#include "fmt/format.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class FilesTest : public ProgramTest {
 protected:
  // Rows of `format`, which gets the time and four waves.
  static std::string Rows(const std::string& format) {
    const Matrix waves = Waves(80, 4);
    std::string text;
    for (Index i = 0; i < waves.rows(); ++i) {
      text += fmt::format(fmt::runtime(format), 0.5 * static_cast<double>(i),
                          waves(i, 0), waves(i, 1), waves(i, 2), waves(i, 3));
    }
    return text;
  }
};

constexpr const char* kLinear =
    " --clusters 1 --rank 4 --degree 1 --linear-penalty 1e-12";

TEST_F(FilesTest, InspectShowsWhatWasUnderstood) {
  folder.Write("log.csv", "time (s),a,b\n0,1,2\n2,,4\n4,5,6\n");
  ExpectRefusal("inspect log.csv", "row 1 (line 3), column 'a'");
  ExpectRefusal("inspect log.csv --missing zero", "--missing");
  const nlohmann::json json = Json("inspect log.csv --missing interpolate");
  EXPECT_EQ(json["snapshots"], 3);
  EXPECT_EQ(json["state_size"], 2);
  EXPECT_EQ(json["dt"], 2);
  EXPECT_DOUBLE_EQ(json["mean"], 3.5);
  EXPECT_EQ(Json("inspect log.csv --columns b --resample 1")["snapshots"], 5);
  EXPECT_THAT(Run("inspect log.csv --columns b").out, HasSubstr("2 to 6"));
}

TEST_F(FilesTest, FlagsSettleTheTimesTheRunsAndTheCode) {
  folder.Write("sites.csv",
               "site,a,tick\nA,1,0\nB,7,0\nA,-5,2\nB,9,2\nA,3,4\nB,8,4\n");
  const std::string inspect = "inspect sites.csv --time tick";
  ExpectRefusal(inspect, "--runs");
  ExpectRefusal(inspect + " --runs site --missing-value -5", "(line 4)");
  const nlohmann::json json =
      Json(inspect + " --runs site --missing-value -5 --missing interpolate");
  EXPECT_EQ(json["trajectories"].size(), 2);
  EXPECT_EQ(json["dt"], 2);
  EXPECT_DOUBLE_EQ(json["mean"], 5);
  EXPECT_EQ(Json(inspect + " --runs site --missing-value nan")["min"], -5);
  ExpectRefusal("inspect dataset:sites --runs site", "--runs is for files");
}

TEST_F(FilesTest, EverySpellingOfATableGivesTheSameModel) {
  std::string german = Rows("{};{};{};{};{}\r\n");
  std::ranges::replace(german, '.', ',');
  std::string fortran = Rows("  {:.16E}  {:.16E}  {:.16E}  {:.16E}  {:.16E}\n");
  std::ranges::replace(fortran, 'E', 'D');
  std::string wide = "\xFF\xFE";
  for (const char c : "t\ta\tb\tc\td\r" + Rows("{}\t{}\t{}\t{}\t{}\r"))
    wide += {c, '\0'};
  std::string clean;
  for (const std::string& text : Words{
           "t,a,b,c,d\n" + Rows("{},{},{},{},{}\n"),
           "Pr\xFC"
           "fstand 4\r\n\r\nt;a;b;c;d\r\n" +
               german,
           "#! FIELDS time a b c d\n" + fortran,
           "# Forces\n# Time\t(a b)\t(c d)\n" + Rows("{}\t({} {})\t({} {})\n"),
           "\"t\",\"a\",\"b\",\"c\",\"d\"\n" +
               Rows("\"{}\",{},{},{},\"{}\"\n,,,,\n"),
           wide}) {
    folder.Write("table", text);
    Json(std::string("fit atlas m table") + kLinear);
    Json("forecast m table --steps 5 -o next.csv");
    if (clean.empty()) clean = folder.Read("next.csv");
    EXPECT_EQ(folder.Read("next.csv"), clean) << text.substr(0, 40);
  }
  EXPECT_THAT(clean, StartsWith("time,a,b,c,d\n40,"));
  folder.Write("table", "D,t,C,B,A\n" + Rows("{4},{0},{3},{2},{1}\n"));
  Json("forecast m table --steps 5 -o next.csv");
  EXPECT_EQ(folder.Read("next.csv"), clean);
}

TEST_F(FilesTest, ScalingDividesByEachDeviationAndSparesAConstant) {
  Matrix values = Waves(100, 6);
  values.col(5).setConstant(7);
  Save("a.npy", values);
  Json(std::string("fit atlas m a.npy --scale standard") + kLinear);
  Json("export m -o m.npz");
  const Matrix scale = Load("m.npz", "state_scale");
  const Matrix first = values.col(0).array() - values.col(0).mean();
  EXPECT_NEAR(scale(0), first.norm() / 10, 1e-12);
  EXPECT_EQ(scale(5), 1);

  Json("sweep atlas a.npy --clusters 1,2 --rank 2 --scale standard");
  ExpectRefusal("attach m m.npz", "--scale");
  ExpectRefusal("fit atlas m a.npy --scale standard --dynamics galerkin",
                "--scale");
}

TEST_F(FilesTest, AnUploadsTimesAreReadAsAFilesAre) {
  StartServer();
  const Client client(address, Token());
  // The last `rows` of six, with their times in the same message.
  const auto upload = [&](const std::string& name, Index count, Index rows) {
    v1::UploadHeader header;
    header.set_name(name);
    header.mutable_layout()->add_shape(1);
    header.add_trajectories()->set_snapshots(rows);
    header.mutable_trajectories(0)->set_first_row(6 - rows);
    header.add_times()->set_count(count);
    Matrix sent = Vector{{0, 0.5, 1, 4, 4.5, 5, 11, 12, 13, 14}};
    return client.Upload(header, [&] { return std::exchange(sent, {}); });
  };
  ASSERT_OK_AND_ASSIGN(const v1::Dataset added, upload("d", 6, 4));
  EXPECT_THAT(added.warnings(),
              testing::ElementsAre(HasSubstr("before row 3")));
  EXPECT_THAT(client.GetDataset("d")->warnings(), testing::IsEmpty());
  const nlohmann::json read = Json("inspect dataset:d");
  EXPECT_EQ(read["dt"], 0.5);
  EXPECT_EQ(read["trajectories"], nlohmann::json({1, 3}));
  EXPECT_EQ(read["mean"], 12.5);

  for (const Index count : {Index{-1}, Index{5}, INT64_MAX})
    EXPECT_THAT(upload("e", count, 4), IsRejected("one for each row"));
  EXPECT_THAT(upload("e", 11, 4), IsRejected("ended within its times"));
  EXPECT_THAT(upload("e", 6, 3), IsRejected("more than its declared"));
}

TEST_F(FilesTest, AFieldsForecastIsNanExactlyWhereItIsMasked) {
  StateLayout layout;
  layout.shape = {5, 8};
  layout.masked = {0, 1, 17, 39};
  const Matrix sea = Waves(112, 36).array() + 14;
  Save("sea.nc", sea.topRows(100), layout);
  Json(std::string("fit atlas sea sea.nc") + kLinear);
  Json("forecast sea sea.nc --steps 12 -o next.npy");
  EXPECT_EQ(LayoutOf("next.npy").shape, layout.shape);
  EXPECT_EQ(LayoutOf("next.npy").masked, layout.masked);
  EXPECT_TRUE(Load("next.npy").isApprox(sea.bottomRows(12), 1e-5));
}

TEST_F(FilesTest, AnOceanForecastIsNanExactlyOnLand) {
  const std::string ocean = ORRERY_SOURCE_DIR "/../shared/data/sst.mnmean.nc";
  if (!std::filesystem::exists(ocean)) GTEST_SKIP() << "there is no " << ocean;
  std::filesystem::create_symlink(ocean, folder / "sst.nc");
  Json("fit atlas sst sst.nc --clusters 1 --rank 5 --degree 1");
  Json("forecast sst sst.nc --steps 12 -o next.npy");
  EXPECT_THAT(LayoutOf("next.npy").shape, testing::ElementsAre(89, 180));
  EXPECT_EQ(LayoutOf("next.npy").masked, LayoutOf("sst.nc").masked);
  const nlohmann::json next = Json("inspect next.npy");
  EXPECT_EQ(next["state_size"], 10988);
  EXPECT_NEAR(next["mean"], 14.05, 0.5);
}

}  // namespace
}  // namespace orrery
