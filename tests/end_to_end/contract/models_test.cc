// What a model depends on, and what it does not.

#include <random>
#include <tuple>

#include "tests/end_to_end/contract/contract.h"

namespace orrery {

INSTANTIATE_TEST_SUITE_P(, Contract, testing::ValuesIn(kFamilies),
                         testing::PrintToStringParamName());

namespace {

// Waves whose crests are flattened, with noise, so that no choice is obvious.
Matrix RoughWaves(Index rows, Index points) {
  std::mt19937_64 engine(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::normal_distribution noise(0.0, 0.02);
  Matrix values = (1.5 * Waves(rows, points)).array().tanh();
  for (double& value : values.reshaped()) value += noise(engine);
  return values;
}

// What a summary says in whole numbers and words: its settings and counts.
nlohmann::json Counts(const nlohmann::json& summary) {
  nlohmann::json counts;
  for (const auto& [key, value] : summary.items()) {
    if (value.is_number_integer() || value.is_string() ||
        key == "cluster_sizes") {
      counts[key] = value;
    }
  }
  return counts;
}

TEST_P(Contract, TheSameDataAndSeedGiveTheSameModelByEveryRoute) {
  Save("rough.npy", RoughWaves(400, 6));
  const nlohmann::json first = Json(Fit("m", "rough.npy --threads 1"));
  EXPECT_FALSE(first["choices"].empty());
  const NamedArrays arrays = Exported("m@1");

  EXPECT_EQ(Json(Fit("m", "rough.npy --threads 8"))["version"], 2);
  EXPECT_TRUE(Exported("m@2") == arrays);

  StartServer();
  Json("data add rough rough.npy");
  const nlohmann::json served = Json(Fit("m", "dataset:rough"));
  EXPECT_TRUE(Exported("m@3") == arrays);
  EXPECT_EQ(served[GetParam().name], first[GetParam().name]);
  EXPECT_EQ(served["data"]["fingerprint"], first["data"]["fingerprint"]);
}

TEST_P(Contract, DataOfManyTilesGivesTheSameBitsAtAnyThreadCount) {
  Save("wide.npy", RoughWaves(1500, 700));
  for (const std::string threads : {"1", "8"}) {
    const std::string option = " --threads " + threads;
    Json(QuickFit("m", "wide.npy") + option);
    Json(fmt::format("project m wide.npy -o p{}.npz{}", threads, option));
    Json(fmt::format("propagate m wide.npy --rows :40 --steps 9 -o e{}.npy{}",
                     threads, option));
  }
  EXPECT_TRUE(Exported("m@1") == Exported("m@2"));
  EXPECT_TRUE(Arrays("p1.npz").at("residual").shape ==
              std::vector<Index>{1500});
  EXPECT_EQ(Load("p1.npz", "residual", "1:"), Load("p8.npz", "residual", "1:"));
  EXPECT_EQ(Load("e1.npy"), Load("e8.npy"));
}

TEST_P(Contract, DefaultsDependOnNeitherUnitsNorOrigin) {
  const Matrix rough = RoughWaves(400, 6);
  const std::string family = GetParam().name;
  nlohmann::json counts;
  NamedArrays arrays;
  Matrix future;
  nlohmann::json score;
  for (const auto& [factor, shift] :
       {std::pair(1.0, 0.0), {1e-6, 0}, {1e6, 0}, {1, 273.15}, {1, 1e8}}) {
    SCOPED_TRACE(fmt::format("times {} plus {}", factor, shift));
    Save("data.npy", factor * rough.array() + shift);
    const nlohmann::json own_counts =
        Counts(Json(Fit("m", "data.npy"))[family]);
    NamedArrays own_arrays = Exported("m");
    const Matrix own_future =
        (Forecast("m data.npy --steps 20").array() - shift) / factor;
    const nlohmann::json own_score =
        Json("evaluate m --on data.npy --starts 4")["models"][0]["forecast"];
    if (counts.is_null()) {
      std::tie(counts, arrays, future, score) =
          std::tie(own_counts, own_arrays, own_future, own_score);
      continue;
    }
    EXPECT_EQ(own_counts, counts);
    EXPECT_TRUE(own_arrays["labels"] == arrays["labels"]);
    EXPECT_LT(RelativeGap(own_future, future), 1e-4);
    for (const char* key : {"mean_error", "horizon"}) {
      EXPECT_NEAR(own_score[key], score[key], 1e-3 * score[key].get<double>());
    }
  }
}

TEST_P(Contract, ScaledModelsTakeAndGiveEachColumnsOwnUnits) {
  const Vector units{{1e6, 1, 1e-6, 1e3, 1e-3, 1, 1, 1}};
  Save("mixed.npy", waves * units.asDiagonal());
  Json(QuickFit("plain", "waves.npy --scale standard"));
  Json(QuickFit("mixed", "mixed.npy --scale standard"));
  const auto unmixed = [&](const Matrix& states) -> Matrix {
    return states.reshaped<Eigen::RowMajor>(states.size() / 8, 8) *
           units.cwiseInverse().asDiagonal();
  };
  EXPECT_LT(RelativeGap(unmixed(Forecast("mixed mixed.npy --steps 5")),
                        Forecast("plain waves.npy --steps 5")),
            1e-6);

  const std::string one = " --members 1 --steps 5 -o ";
  Json("propagate mixed mixed.npy" + one + "a.npy");
  Json("propagate plain waves.npy" + one + "b.npy");
  EXPECT_LT(RelativeGap(unmixed(Load("a.npy")),
                        Load("b.npy").reshaped<Eigen::RowMajor>(5, 8)),
            0.05);

  Json("project mixed mixed.npy -o p.npz --reconstruction r.npy");
  const Matrix distances =
      (Load("r.npy", "", "1:") - Load("mixed.npy", "", "1:")).rowwise().norm();
  for (const char* name : {"residual", "distance"}) {
    if (!Arrays("p.npz").contains(name)) continue;
    EXPECT_LT(RelativeGap(Load("p.npz", name, "1:"), distances), 1e-9) << name;
  }
}

TEST_P(Contract, AnExportImportsWithoutLoss) {
  nlohmann::json model =
      Json(QuickFit("m", "waves.npy --dt 0.1 --scale standard"));
  EXPECT_EQ(Json("show m"), model);
  Json("export m -o m.npz");
  nlohmann::json copy = Json("import copy m.npz");
  for (const char* key : {"name", "created"}) copy[key] = model[key];
  EXPECT_EQ(copy, model);
  EXPECT_TRUE(Exported("copy") == Exported("m"));
  EXPECT_EQ(Forecast("copy waves.npy --steps 50"),
            Forecast("m waves.npy --steps 50"));

  NamedArrays arrays = Arrays("m.npz");
  ASSERT_EQ(arrays.erase(GetParam().array), 1);
  ASSERT_OK(WriteNamedArrays(folder / "broken.npz", arrays));
  ExpectRefusal("import broken broken.npz",
                fmt::format("'{}' is missing", GetParam().array));
}

TEST_P(Contract, ShapesMasksAndComplexValuesAreKept) {
  StateLayout layout;
  layout.shape = {2, 3};
  layout.masked = {1, 5};
  layout.complex = true;
  layout.dt = 0.25;
  layout.time_unit = "ms";
  Save("field.h5", waves.topRows(600), layout);
  for (const bool served : {false, true}) {
    if (served) StartServer();
    Json(QuickFit("m", "field.h5"));
    Json("forecast m field.h5 --steps 10 -o next.npz");
    Json("project m field.h5 --reconstruction again.h5");
    Json("propagate m field.h5 --members 1 --steps 7 -o members.npy");
    EXPECT_TRUE(LayoutOf("next.npz") == layout);
    EXPECT_TRUE(LayoutOf("again.h5") == layout);
    EXPECT_THAT(Arrays("next.npz").at("data").shape,
                testing::ElementsAre(10, 2, 3));
    EXPECT_THAT(folder.Read("members.npy"), testing::HasSubstr("(1, 7, 2, 3)"));
    EXPECT_LT(RelativeGap(Load("next.npz"), waves.bottomRows(10)),
              GetParam().error);
  }
  layout.masked = {0, 5};
  Save("other.h5", waves, layout);
  ExpectRefusal("project m other.h5", "another mask");
}

TEST_P(Contract, NamedColumnsMatchInAnyOrderAndCase) {
  StateLayout layout;
  layout.shape = {8};
  layout.names = {"a", "b", "c", "d", "e", "f", "g", "h"};
  layout.dt = 0.5;
  Save("named.csv", waves, layout);
  StateLayout reversed = layout;
  reversed.names = {"H", "G", "F", "E", "D", "C", "B", "A"};
  Save("reversed.npz", waves.rowwise().reverse(), reversed);

  Json(QuickFit("m", "named.csv"));
  Json("forecast m reversed.npz --steps 5 -o next.npz");
  EXPECT_TRUE(LayoutOf("next.npz") == layout);
  EXPECT_EQ(Load("next.npz"), Forecast("m named.csv --steps 5"));
  EXPECT_EQ(Forecast("m named.csv --steps 5 --points H,2"),
            Forecast("m named.csv --steps 5 --points 7,c"));
  ExpectRefusal("forecast m named.csv --steps 5 --points z -o f.npy",
                "'z', which is not a flat index, nor one of");
  ExpectRefusal("project m named.csv --columns a,b", "needs the column 'c'");
}

TEST_P(Contract, NothingSpansTwoTrajectories) {
  // Between the two, the waves jump ahead.
  Save("early.npy", waves.topRows(280));
  Save("late.npy", waves.middleRows(311, 289));
  EXPECT_EQ(
      Json(QuickFit("m", "early.npy late.npy"))["data"]["trajectories"].size(),
      2);
  EXPECT_LT(RelativeGap(Forecast("m late.npy --row 99 --steps 10"),
                        waves.middleRows(411, 10)),
            GetParam().error);
  EXPECT_EQ(Forecast("m early.npy late.npy --row 281 --steps 30"),
            Forecast("m late.npy --row 1 --steps 30"));
}

TEST_P(Contract, TimeIsPhysicalAndAStepOfRowsMultipliesIt) {
  EXPECT_EQ(Json(QuickFit("m", "waves.npy --rows ::2"))["layout"]["dt"], 2);
  ExpectRefusal("evaluate m --on waves.npy", "as in --rows ::2");
  Save("thinned.npy", Load("waves.npy", "", "::2"));
  ExpectRefusal("evaluate m --on thinned.npy", "or --dt 2, if");
  EXPECT_EQ(Json("evaluate m --on thinned.npy --dt 2")["models"],
            Json("evaluate m --on waves.npy --rows ::2")["models"]);
  Json("data add w waves.npy --dt 0.1");
  EXPECT_EQ(Json(QuickFit("m", "dataset:w --rows ::2"))["layout"]["dt"], 0.2);
  Json("forecast m waves.npy --rows ::2 --steps 3 -o f.npy --details d.npz");
  EXPECT_LT(RelativeGap(Load("d.npz", "times"), Matrix{{0.2}, {0.4}, {0.6}}),
            1e-15);

  for (const char* data :
       {"dataset:w --rows ::2", "waves.npy --dt 0.2", "waves.npy --rows ::2"}) {
    Json(fmt::format("project m {} --reconstruction r.npz", data));
    EXPECT_EQ(LayoutOf("r.npz").dt, 0.2) << data;
  }
  ExpectRefusal("evaluate m --on dataset:w",
                "has dt = 0.1, but m@2 has dt = 0.2");
  ExpectRefusal(QuickFit("m", "dataset:w r.npz"), "dt");
}

TEST_P(Contract, DataTooShortToHoldOutGetsAModelAndAWarning) {
  EXPECT_THAT(Json(Fit("m", "waves.npy --rows :12"))["warnings"].dump(),
              testing::ContainsRegex("too (few|short)"));
  EXPECT_TRUE(Forecast("m waves.npy --row 5 --steps 3").allFinite());
}

}  // namespace
}  // namespace orrery
