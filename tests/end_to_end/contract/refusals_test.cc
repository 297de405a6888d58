// Bad input gets the same words from every family, and changes nothing.

#include <filesystem>

#include "tests/end_to_end/contract/contract.h"

namespace orrery {
namespace {

TEST_P(Contract, DataThatCannotBeFittedIsNamed) {
  Matrix gap = waves;
  gap(17, 3) = NAN;
  Save("gap.npy", gap);
  Save("constant.npy", Matrix::Constant(50, 3, 7));
  Save("empty.npy", Matrix(0, 3));
  ExpectRefusal(Fit("m", "gap.npy --rows 10:"), "row 17 of gap.npy, column 3");
  ExpectRefusal(Fit("m", "constant.npy"), "the data is constant");
  ExpectRefusal(Fit("m", "waves.npy --rows :1"), "only one snapshot");
  ExpectRefusal(Fit("m", "empty.npy"), "no snapshots");
  ExpectRefusal(Fit("m", "waves.npy --dt -1"), "--dt is -1");
  ExpectRefusal(Fit("m", "waves.npy --dt nan"), "--dt is nan");
  ExpectRefusal(Fit("m", "waves.npy --scale big"), "auto, none, standard");
  ExpectRefusal(Fit("1m", "waves.npy"), "must start with a letter");
  EXPECT_TRUE(Json("list")["models"].empty());
  EXPECT_TRUE(Json("jobs")["jobs"].empty());
}

TEST_P(Contract, StatesThatDoNotSuitTheModelAreNamedByEveryVerb) {
  Json(QuickFit("m", "waves.npy"));
  Matrix gap = waves.topRows(18);
  gap(17, 3) = NAN;
  Save("gap.npy", gap);
  Save("narrow.npy", waves.leftCols(5));
  Save("turned.npy", waves.transpose());
  for (const std::string verb :
       {"project m -o out.npz ", "forecast m --steps 1 -o out.npy ",
        "propagate m --steps 1 -o out.npy ", "evaluate m --on "}) {
    ExpectRefusal(verb + "gap.npy", "row 17 of gap.npy, column 3");
    ExpectRefusal(verb + "narrow.npy", "5 values, but a state of m@1 has 8");
    ExpectRefusal(verb + "turned.npy", "transpose");
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "out.npy"));
  EXPECT_FALSE(std::filesystem::exists(folder / "out.npz"));
}

TEST_P(Contract, AnotherUnitOrGridIsRefusedAndAFarStateIsFlagged) {
  StateLayout layout;
  layout.shape = {2, 4};
  layout.unit = "deg_C";
  layout.axes = {{"y", "m", {-10, 10}}, {"x", "m", {0, 90, 180, 270}}};
  Save("a.nc", waves, layout);
  Json(QuickFit("m", "a.nc"));
  const auto start_from = [&](const Matrix& states, const StateLayout& other) {
    Save("b.nc", states, other);
    return "forecast m b.nc --steps 2 -o f.nc";
  };
  StateLayout other = layout;
  other.unit = "K";
  ExpectRefusal(start_from(waves, other), "in K, where m@1 has deg_C");
  ExpectRefusal(QuickFit("n", "a.nc b.nc"), "in K, where a.nc has deg_C");
  other.unit = "degC";
  other.axes[0].coordinates = {10, -10};
  ExpectRefusal(start_from(waves, other), "'y' runs from 10 to -10");
  other.axes = {{"y", "km", {-0.01, 0.01}}, {"x", "m", {-180, -90, 0, 90}}};
  ExpectRefusal(start_from(waves, other), "'x' runs from -180 to 90");
  other.axes[1] = layout.axes[1];
  EXPECT_EQ(Json(start_from(waves, other))["unfamiliar_start"], false);
  EXPECT_EQ(LayoutOf("f.nc").axes, layout.axes);

  EXPECT_EQ(Json(start_from(waves.array() + 273, other))["unfamiliar_start"],
            true);
  EXPECT_EQ(Json("project m b.nc")["unfamiliar_states"], waves.rows());
}

TEST_P(Contract, BadOptionsOfARunAreNamed) {
  Json(QuickFit("m", "waves.npy"));
  for (const std::string verb : {"forecast", "propagate"}) {
    const std::string line = verb + " m waves.npy -o out.npy ";
    ExpectRefusal(line + "--steps -1", "steps is -1");
    ExpectRefusal(line + "--steps nan", "--steps is 'nan'");
    ExpectRefusal(line + "--steps 4 --every 5", "every is 5");
    ExpectRefusal(line + "--steps 4 --row 610", "610");
    ExpectRefusal(line + "--steps 4 --max-norm nan", "(--max-norm) is nan");
    ExpectRefusal(line + "--steps 4 --parameter 3", "m@1 has none");
    ExpectRefusal(verb + " m waves.npy --steps 1 -o ./waves.npy",
                  "would replace");
  }
  const std::string line = "propagate m waves.npy --steps 4 -o out.npz ";
  ExpectRefusal(line + "--members 0", "members is 0");
  ExpectRefusal(line + "--output x", "statistics");
  ExpectRefusal(line + "--output-step nan", "--output-step");
  ExpectRefusal("evaluate m --on waves.npy --parameter 3", "m@1 has none");
  EXPECT_EQ(Load("waves.npy"), waves);
}

}  // namespace
}  // namespace orrery
