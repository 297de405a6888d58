// What `fit`, `show` and `sweep` print for people to read.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Wording : public ProgramTest {
 protected:
  // A circle that takes a day, recorded every hour and timed in seconds.
  void SetUp() override {
    StateLayout layout;
    layout.shape = {2};
    layout.dt = 3600;
    layout.time_unit = "s";
    Matrix circle(480, 2);
    for (Index i = 0; i < circle.rows(); ++i) {
      const double angle = std::numbers::pi * static_cast<double>(i) / 12;
      circle.row(i) << std::cos(angle), std::sin(angle);
    }
    Save("daily.npz", circle, layout);
  }
};

TEST_F(Wording, ASpectrumHasPeriodsAndJsonKeepsTheDatasUnit) {
  const std::string text =
      Run("fit koopman m daily.npz --rank 2 --delays 1").out;
  EXPECT_THAT(text, ContainsRegex("period +frequency .1/day."));
  EXPECT_THAT(text, ContainsRegex("% +24 hours +1 "));
  const double frequency =
      Json("show m")["koopman"]["spectrum"][0]["frequency"];
  EXPECT_NEAR(std::abs(frequency) * 86400, 1, 1e-4);
}

TEST_F(Wording, EveryFamilyNamesAReadableUnit) {
  const std::string network =
      Run("fit cnm m daily.npz --clusters 4 --order 1").out;
  EXPECT_THAT(network, ContainsRegex("visits .[0-9.]+ days"));
  EXPECT_THAT(network, HasSubstr("mean stay (days)"));
  EXPECT_THAT(network, Not(HasSubstr("time units")));
  const std::string options = " daily.npz --clusters 2 --rank 2";
  EXPECT_THAT(Run("fit atlas a" + options).out,
              ContainsRegex("after [0-9.]+ hours on average"));
  EXPECT_THAT(Run("sweep atlas" + options + " --dynamics learned").out,
              ContainsRegex(" of [0-9.]+ (hours|days)"));
}

TEST_F(Wording, AFitPrintsOneScreenAndShowHasTheRest) {
  Save("noise.npy", Matrix::Random(2000, 3));
  for (const std::string line :
       {"fit cnm m noise.npy --clusters 40 --order 1",
        "fit atlas m noise.npy --clusters 40 --rank 1 --dynamics none"}) {
    const std::string text = Run(line).out;
    EXPECT_LE(std::ranges::count(text, '\n'), 32) << text;
    EXPECT_THAT(text, HasSubstr("more: see `orrery show m@"));
    EXPECT_THAT(Run("show m").out, HasSubstr("\n  39 "));
  }
}

}  // namespace
}  // namespace orrery
