// orrery-mpi under a real mpiexec, against the ordinary program.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "absl/strings/str_split.h"
#include "core/base/random.h"
#include "core/formats/npz.h"
#include "tests/end_to_end/program.h"
#include "tests/support/recordings.h"

namespace orrery {
namespace {

using testing::HasSubstr;

class MpiTest : public ProgramTest {
 protected:
  // Starts a rank in each of `folders`, where it finds its files.
  Outcome RunRanks(const Words& folders, const std::string& line) const {
    const Words words = absl::StrSplit(line, ' ');
    Words command = {ORRERY_MPIEXEC};
    for (const std::string& place : folders) {
      command.insert(command.end(),
                     {"-n", "1", "-wdir", folder / place, ORRERY_MPI_PROGRAM});
      command.insert(command.end(), words.begin(), words.end());
      command.emplace_back(":");
    }
    command.pop_back();
    return Process(folder, command,
                   {"PATH=/usr/bin:/bin", "MPIEXEC_TIMEOUT=200",
                    // The library's own allocations outlive MPI_Finalize.
                    "ASAN_OPTIONS=detect_leaks=0", "OMPI_ALLOW_RUN_AS_ROOT=1",
                    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                    "OMPI_MCA_rmaps_base_oversubscribe=1"})
        .Wait();
  }

  nlohmann::json JsonOfRanks(const Words& folders,
                             const std::string& line) const {
    const Outcome outcome = RunRanks(folders, line + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  void SaveIn(const std::string& place, ConstMatrixRef values) const {
    std::filesystem::create_directories(folder / place);
    Save(place + "/a.npy", values);
  }

  // Both models' forecasts, and labels if they have them.
  void ExpectSameModels(const std::string& one,
                        const std::string& other) const {
    std::vector<NamedArrays> arrays;
    std::vector<Matrix> forecasts;
    for (const std::string& model : {one, other}) {
      Json("export " + model + " -o model.npz");
      arrays.push_back(ReadNamedArrays(folder / "model.npz").value());
      Json("forecast " + model + " a.npy --row 20 --steps 5 -o next.npy");
      forecasts.push_back(Load("next.npy"));
    }
    EXPECT_TRUE(arrays[0]["labels"] == arrays[1]["labels"]) << other;
    // The short rows that are clustered and decomposed are float32.
    EXPECT_TRUE(forecasts[0].isApprox(forecasts[1], 1e-5))
        << other << ": "
        << (forecasts[0] - forecasts[1]).norm() / forecasts[0].norm();
  }
};

// Neither axis divides evenly.
Matrix PulseWithNoise(Index rows, Index cols) {
  return TravellingPulse(rows, cols) + 1e-3 * Random(1).Normal(rows, cols);
}

struct Shape {
  std::string name;
  Index rows;
  Index cols;
  std::string split;
};

void PrintTo(const Shape& shape, std::ostream* out) { *out << shape.name; }

class RanksAgree
    : public MpiTest,
      public testing::WithParamInterface<std::tuple<Shape, std::string>> {};

INSTANTIATE_TEST_SUITE_P(
    , RanksAgree,
    testing::Combine(testing::Values(Shape{"Many", 701, 301, "rows"},
                                     Shape{"Wide", 151, 1027, "values"},
                                     Shape{"Huge", 61, 32'771, "values"}),
                     testing::Values("atlas", "cnm", "koopman")),
    [](const auto& test) {
      return std::get<1>(test.param) + std::get<0>(test.param).name;
    });

TEST_P(RanksAgree, WithOneProcess) {
  const auto& [shape, family] = GetParam();
  Save("a.npy", PulseWithNoise(shape.rows, shape.cols));
  const std::map<std::string, std::string> options = {
      {"atlas", "--clusters 3 --rank 4 --degree 1"},
      {"cnm", "--clusters 5"},
      {"koopman", "--rank 4 --delays 1"}};
  const std::string line = "fit " + family + " m a.npy " + options.at(family);
  Json(line);
  for (const int ranks : {1, 2, 4}) {
    const nlohmann::json reply = JsonOfRanks(Words(ranks, "."), line);
    EXPECT_EQ(reply.at("mpi").at("split"), shape.split);
    EXPECT_EQ(reply.at("mpi").at("ranks").size(), ranks);
    ExpectSameModels("m@1", "m@" + reply.at("version").dump());
  }
}

TEST_F(MpiTest, SearchesChooseAsOneProcessDoes) {
  Save("a.npy", PulseWithNoise(301, 120));
  for (const std::string fit :
       {"auto m a.npy", "atlas m a.npy --effort 0.1", "cnm m a.npy"}) {
    const nlohmann::json alone = Json("fit " + fit);
    const nlohmann::json shared = JsonOfRanks(Words(3, "."), "fit " + fit);
    ExpectSameModels("m@" + alone.at("version").dump(),
                     "m@" + shared.at("version").dump());
  }
}

TEST_F(MpiTest, OtherRanksTryAnAtlassCandidates) {
  Json("simulate lorenz63 --steps 1500 -o clean.npy");
  const Matrix values = Load("clean.npy") + 0.1 * Random(1).Normal(1500, 3);
  Save("a.npy", values);
  // With one chart, there are no restarts to share.
  const std::string fit = "fit atlas m a.npy --clusters 1";
  const nlohmann::json alone = Json(fit);
  const nlohmann::json shared = JsonOfRanks(Words(3, "."), fit);
  const nlohmann::json& expected = alone["atlas"]["selection"]["trials"];
  const nlohmann::json& found = shared["atlas"]["selection"]["trials"];
  ASSERT_EQ(found.size(), expected.size());
  Index compared = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    for (const char* key : {"form", "rank", "degree", "delays"})
      EXPECT_EQ(found[i].at(key), expected[i].at(key)) << i;
    // Runs that leave the data amplify round-off, such as that of summing in
    // another order. In one process too, the data's last bits move their error.
    if (found[i].at("guard") == true || expected[i].at("guard") == true)
      continue;
    EXPECT_NEAR(found[i].at("error"), expected[i].at("error"), 1e-4) << i;
    ++compared;
  }
  EXPECT_GT(compared, 10);
  ExpectSameModels("m@1", "m@2");

  // Each round of trials sends the rows to all ranks.
  const auto received = [](const nlohmann::json& model) {
    return model["mpi"]["ranks"][2].at("received_bytes").get<Index>();
  };
  const nlohmann::json single =
      JsonOfRanks(Words(3, "."), fit + " --rank 3 --degree 2");
  EXPECT_GT(received(shared) - received(single), 3 * 8 * values.size());
}

TEST_F(MpiTest, FitsWithInputsAsOneProcessDoes) {
  Matrix values = Random(1).Normal(400, 3);
  for (Index j = 1; j < values.rows(); ++j) {
    values(j, 0) = 0.8 * values(j - 1, 0) + values(j, 2);
    values(j, 1) = 0.5 * values(j - 1, 1) + 0.2 * values(j - 1, 0);
  }
  Save("a.npy", values);
  Json("fit auto m a.npy --inputs 2");
  JsonOfRanks(Words(2, "."), "fit auto m a.npy --inputs 2");
  ExpectSameModels("m@1", "m@2");
}

TEST_F(MpiTest, FilesThatFollowOnGiveTheModelOfOneFile) {
  Matrix values = PulseWithNoise(240, 203);
  values.middleCols(60, 5).setConstant(NAN);
  Save("a.npy", values);
  std::string files;
  for (const Index part : {2, 0, 3, 1}) {
    const double* first = values.row(60 * part).data();
    std::vector<double> times(60);
    std::iota(times.begin(), times.end(), 60 * part);
    const std::string name = fmt::format("part{}.npz", part);
    ASSERT_TRUE(WriteNamedArrays(
                    folder / name,
                    {{"time", {{60}, times}},
                     {"u", {{60, 203}, std::vector(first, first + 60 * 203)}}})
                    .ok());
    files += " " + name;
  }
  const std::string options = " --rows :90% --rank 4 --delays 1";
  Json("fit koopman m a.npy" + options);
  Json("fit koopman m" + files + options);
  JsonOfRanks(Words(3, "."), "fit koopman m" + files + options);
  ExpectSameModels("m@1", "m@2");
  ExpectSameModels("m@1", "m@3");
}

TEST_F(MpiTest, TakesTheSameOptions) {
  Matrix values = PulseWithNoise(500, 203);
  values.middleCols(60, 50).setConstant(NAN);
  values.col(202).setConstant(NAN);
  Save("a.npy", values);
  Save("b.npy", values.bottomRows(333));
  Save("w.npy", Random(2).Normal(1, 203).array().exp().matrix());
  const std::string line =
      "fit atlas m a.npy b.npy --rows 3: --clusters 3 --rank 4 --dynamics none "
      "--scale standard "
      "--weights w.npy --overlap 1.2 --seed 4";
  std::vector<double> errors;
  Json(line);
  JsonOfRanks({".", ".", "."}, line);
  for (const std::string model : {"m@1", "m@2"}) {
    errors.push_back(
        Json("project " + model + " a.npy").at("mean_squared_error"));
  }
  EXPECT_NEAR(errors[1] / errors[0], 1, 1e-6);
}

// Each rank has its own copy of the file, which is right only in its part.
TEST_F(MpiTest, EachRankReadsOnlyItsPart) {
  const Words places = {"0", "1", "2"};
  const std::string line = "fit atlas m a.npy --clusters 3 --rank 4 --degree 1";
  for (const Matrix& values :
       {PulseWithNoise(701, 301), PulseWithNoise(151, 1027)}) {
    Save("a.npy", values);
    const nlohmann::json whole = JsonOfRanks(Words(3, "."), line);
    const nlohmann::json& about = whole.at("mpi");
    const bool by_rows = about.at("split") == "rows";
    const Index block = about.value("block_rows", 1);
    for (Index rank = 0; rank < 3; ++rank) {
      SaveIn(places[rank],
             Matrix::NullaryExpr(
                 values.rows(), values.cols(), [&](Index i, Index j) {
                   const Index n = values.cols();
                   const bool own =
                       by_rows ? i / block % 3 == rank
                               : j >= n * rank / 3 && j < n * (rank + 1) / 3;
                   return own ? values(i, j) : 1e30;
                 }));
      EXPECT_GT(about.at("ranks").at(rank).at("read_bytes"), 2 * values.size());
    }
    const nlohmann::json parts = JsonOfRanks(places, line);
    ExpectSameModels("m@" + whole.at("version").dump(),
                     "m@" + parts.at("version").dump());
  }
}

TEST_F(MpiTest, AnErrorOnOneRankEndsAllWithOneMessage) {
  const Matrix good = PulseWithNoise(40, 900);
  Matrix masked = good;
  masked.col(800).setConstant(NAN);
  SaveIn("good", good);
  SaveIn("short", good.topRows(39));
  SaveIn("masked", masked);
  masked(30, 800) = 1;
  SaveIn("gap", masked);
  Matrix spoiled = good;
  spoiled(17, 500) = INFINITY;
  SaveIn("spoiled", spoiled);
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"good", "good", ".", "good"}, "rank 2: a.npy: cannot open"},
      {{".", "good"}, "orrery: a.npy: cannot open"},
      {{"good", "short"}, "rank 1: it finds 39 snapshots"},
      {{"good", "spoiled", "good"}, "row 17 of a.npy, column 500 is infinite"},
      {{"masked", "gap"}, "rank 1: row 0 of a.npy, column 800 is NaN"}};
  for (const auto& [places, cause] : cases) {
    const Outcome outcome = RunRanks(places, "fit cnm m a.npy --clusters 3");
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(outcome.err.find("orrery:"), outcome.err.rfind("orrery:"))
        << outcome.err;
  }
  EXPECT_EQ(Json("list").at("models").size(), 0);
}

TEST_F(MpiTest, AFileThatChangesUnderOneRankEndsAllWithItsName) {
  for (const std::string place : {"0", "1"}) {
    for (const bool shrink : {false, true}) {
      for (const char* own : {"0", "1"}) SaveIn(own, PulseWithNoise(40, 900));
      const std::string bytes = folder.Read("0/a.npy");
      std::filesystem::remove(folder / "1/more");
      folder.Write("0/more", bytes);
      ASSERT_EQ(mkfifo((folder / "1/more").c_str(), 0600), 0);
      const std::jthread writer([&] {
        FeedPipe(folder / "1/more", bytes, [&] {
          const std::string path = folder / (place + "/a.npy");
          if (shrink) return std::filesystem::resize_file(path, 200);
          std::fstream(path).seekp(8000) << "changed!";
        });
      });
      const Outcome outcome =
          RunRanks({"0", "1"}, "fit cnm m a.npy more --clusters 3");
      EXPECT_EQ(outcome.status, 1) << outcome.err;
      EXPECT_THAT(outcome.err, HasSubstr("a.npy: it was changed"));
    }
  }
  EXPECT_EQ(Json("list").at("models").size(), 0);
}

TEST_F(MpiTest, RefusesWhatOnlyOneRankCouldRead) {
  Save("a.npy", PulseWithNoise(40, 9));
  Json("data add d a.npy");
  EXPECT_THAT(RunRanks({".", "."}, "fit cnm m dataset:d").err,
              HasSubstr("name its files"));
  EXPECT_THAT(RunRanks({".", "."}, "fit cnm m a.npy --server unix:none").err,
              HasSubstr("takes no --server"));
}

}  // namespace
}  // namespace orrery
