// What the program says about how far its results can be trusted.

#include "core/base/random.h"
#include "core/formats/npz.h"
#include "tests/end_to_end/program.h"
#include "tests/support/recordings.h"

namespace orrery {
namespace {

using testing::HasSubstr;
using testing::Not;
using Trust = ProgramTest;

TEST_F(Trust, AStartUpSpikeIsNamedAndSetAside) {
  Matrix values = Waves(400, 6);
  values(0, 2) = 5000;
  Save("a.npy", values);
  EXPECT_THAT(Run("inspect a.npy").err,
              HasSubstr("row 0 of a.npy is a start-up spike"));
  for (const std::string family : {"cnm", "koopman"}) {
    EXPECT_THAT(Run("fit " + family + " m a.npy").err,
                HasSubstr("row 0 of a.npy"));
    Json("forecast m a.npy --steps 9 -o with.npy");
    EXPECT_THAT(Run("fit " + family + " m a.npy --rows 1:").err,
                Not(HasSubstr("spike")));
    Json("forecast m a.npy --steps 9 -o without.npy");
    EXPECT_EQ(Load("with.npy"), Load("without.npy")) << family;
  }
  Save("decay.npy", Spiral(400, 0.3, 0.5));
  EXPECT_EQ(Run("inspect decay.npy").err, "");
}

TEST_F(Trust, KoopmanSaysWhenItGrowsAndWhatValidationSaw) {
  Save("a.npy", Spiral(300, 0.3, 1.005));
  EXPECT_THAT(Run("fit koopman m a.npy").err, HasSubstr("grows"));
  const Outcome near = Run("forecast m a.npy --steps 10 -o f.npy");
  EXPECT_EQ(near.err, "");
  EXPECT_THAT(near.out, HasSubstr("In validation"));
  EXPECT_THAT(Run("forecast m a.npy --steps 1000 -o f.npy").err,
              HasSubstr("far outside the training data"));

  Save("steady.npy", Waves(300, 4));
  EXPECT_EQ(Run("fit koopman m steady.npy").err, "");
  Save("noise.npy", Random(1).Normal(2000, 2));
  EXPECT_THAT(Run("fit koopman m noise.npy").err, HasSubstr("always the mean"));
  const double error = Json("forecast m noise.npy --steps 1 -o f.npy")
                           .at("validation_errors")
                           .at(0);
  // The mean of a Rayleigh variable, over its RMS.
  EXPECT_NEAR(error, std::sqrt(M_PI) / 2, 0.15);
}

TEST_F(Trust, ScoresDoNotDependOnTheOrderOfTheModels) {
  Save("a.npy", Waves(400, 6));
  Save("large.npy", 10 * Waves(400, 6));
  Json("fit koopman good a.npy --rows :300");
  Json("fit cnm poor large.npy --clusters 4");
  const std::string on = " --on a.npy --rows 300:";
  const nlohmann::json one = Json("evaluate good poor" + on);
  const nlohmann::json other = Json("evaluate poor good" + on);
  EXPECT_EQ(one.at("models").at(1).at("projection_error"),
            other.at("models").at(0).at("projection_error"));
  EXPECT_EQ(one.at("baselines"), other.at("baselines"));
  const Outcome held_out = Run("evaluate poor good" + on);
  EXPECT_THAT(held_out.out,
              HasSubstr("good@1 forecasts best, and beats every baseline"));
  EXPECT_THAT(held_out.err, Not(HasSubstr("fitted to")));
  EXPECT_THAT(Run("evaluate poor" + on).out,
              HasSubstr("poor@1 is no better than a baseline"));
  EXPECT_THAT(Run("evaluate good --on a.npy --rows 200:").err,
              HasSubstr("good@1 was fitted to 50% of these rows"));
}

TEST_F(Trust, NothingIsSaidToDivergeFromATruthThatStandsStill) {
  Save("a.npy", Waves(300, 4));
  Save("still.npy", Waves(1, 4).replicate(40, 1));
  Json("fit koopman m a.npy --delays 1");
  const std::string text = Run("evaluate m --on still.npy").out;
  EXPECT_THAT(text.substr(text.find("statistics")), Not(HasSubstr("diverged")));
}

TEST_F(Trust, AnImportCannotStateImpossibleErrors) {
  Save("a.npy", Waves(300, 4));
  Json("fit koopman m a.npy --scale standard");
  Json("export m -o m.npz");
  for (const std::string name :
       {"validation_errors", "error_sizes", "error_deviations",
        "error_quantiles", "error_persistence"}) {
    NamedArrays arrays = Arrays("m.npz");
    std::get<std::vector<double>>(arrays[name].values)[0] = -1;
    ASSERT_OK(WriteNamedArrays(folder / "bad.npz", arrays));
    ExpectRefusal("import m bad.npz", name);
  }
}

TEST_F(Trust, AForgottenNameDropsNoFile) {
  Save("a.npy", Waves(100, 4));
  Save("b.npy", Waves(100, 4));
  ExpectRefusal("fit koopman a.npy b.npy", "a.npy is a data file");
}

TEST_F(Trust, ModelsOfDifferentColumnsAreNotRanked) {
  std::string table = "u,v\n";
  const Matrix values = Spiral(200, 0.3);
  for (const auto row : values.rowwise())
    table += fmt::format("{},{}\n", row[0], row[1]);
  folder.Write("a.csv", table);
  Json("fit koopman u a.csv --columns u");
  Json("fit koopman v a.csv --columns v");
  ExpectRefusal("evaluate u v --on a.csv", "different states");
}

}  // namespace
}  // namespace orrery
