// A program that links only orrery::core gets the service's numbers.

#include "core/base/random.h"
#include "tests/end_to_end/contract/contract.h"

namespace orrery {
namespace {

TEST_P(Contract, TheCoreExampleGetsTheServicesNumbers) {
  Matrix mixed = Waves(500, 5) + 0.01 * Random(2).Normal(500, 5);
  mixed.col(1) *= 1000;
  Save("mixed.npy", mixed);
  const Outcome example =
      Process(folder, {ORRERY_CORE_EXAMPLE, GetParam().name, "mixed.npy",
                       "saved.npz", "future.npz"})
          .Wait();
  ASSERT_EQ(example.status, 0) << example.err;

  Json(Fit("m", "mixed.npy --rows :400 --scale standard"));
  NamedArrays stored = Exported("m");
  for (const auto& [name, array] : Arrays("saved.npz"))
    EXPECT_TRUE(stored[name] == array) << name;
  EXPECT_EQ(Load("future.npz"), Forecast("m mixed.npy --steps 10"));
  const std::string verdict =
      Json("evaluate m --on mixed.npy --rows 400:")["verdict"];
  EXPECT_EQ(example.out, GetParam().name + verdict.substr(3) + "\n");
}

TEST_P(Contract, AFitPrintsTheErrorThatItsForecastsCarry) {
  const nlohmann::json seen = Json(Fit("m", "waves.npy"))["validation"];
  const nlohmann::json& score = seen["models"][0]["forecast"];
  const double percent = 100 * score["mean_error"].get<double>();
  EXPECT_THAT(
      Run("show m").out,
      testing::HasSubstr(
          percent < 0.001 ? "under 0.001% in held-out runs"
                          : fmt::format("{:.3g}% in held-out runs", percent)));
  const nlohmann::json forecast =
      Json("forecast m waves.npy --steps 600 -o f.npy");
  // A forecast's is of its own start, where the error depends on that.
  const double ratio = forecast["validation_errors"][0].get<double>() /
                       score["mean_errors"][0].get<double>();
  EXPECT_TRUE(ratio > 0.5 && ratio < 2) << ratio;
  EXPECT_EQ(forecast["validation_times"].back(), seen["lead_times"].back());
}

}  // namespace
}  // namespace orrery
