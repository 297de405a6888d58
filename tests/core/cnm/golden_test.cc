// Against values from independent programs, which each file in golden/ names.

#include <fstream>

#include "core/formats/open.h"
#include "nlohmann/json.hpp"
#include "tests/core/cnm/examples.h"

namespace orrery::cnm {
namespace {

std::string GoldenPath(const std::string& name) {
  return ORRERY_SOURCE_DIR "/tests/core/cnm/golden/" + name;
}

absl::StatusOr<Fitted> FitGolden(double dt, Index order, Index lag) {
  ASSIGN_OR_RETURN(const OpenedData data,
                   OpenFiles({GoldenPath("labels6.npy")}, {.dt = dt}));
  Options options;
  options.labels = data.snapshots;
  options.order = order;
  options.lag = lag;
  return Fit(data.snapshots, options);
}

TEST(CnmGolden, ProbabilitiesAndTimesMatch) {
  const auto golden =
      nlohmann::json::parse(std::ifstream(GoldenPath("cnm.json")));
  ASSERT_EQ(golden["cases"].size(), 2);
  for (const auto& expected : golden["cases"]) {
    ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                         FitGolden(golden["dt"], expected["order"], 1));
    EXPECT_EQ(fitted.summary.visits, golden["visits"].get<Index>());
    const auto& all = expected["all_transitions"];
    ASSERT_EQ(fitted.summary.transitions.size(), all.size());
    for (size_t i = 0; i < all.size(); ++i) {
      const NamedTransition& found = fitted.summary.transitions[i];
      EXPECT_EQ(found.history, all[i]["history"].get<std::vector<Index>>());
      EXPECT_EQ(found.next, all[i]["next"].get<Index>());
      EXPECT_EQ(found.count, all[i]["count"].get<Index>());
      EXPECT_NEAR(found.probability, all[i]["probability"], 1e-12);
      EXPECT_NEAR(found.time, all[i]["time"], 1e-12);
    }
  }
}

TEST(CnmGolden, MarkovModelMatches) {
  const auto golden =
      nlohmann::json::parse(std::ifstream(GoldenPath("msm.json")));
  const auto& expected = golden["nonreversible"];
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, FitGolden(1, 1, golden["lag"]));
  const Summary& summary = fitted.summary;
  for (Index i = 0; i < 6; ++i) {
    EXPECT_NEAR(summary.markov.stationary[i], expected["stationary"][i], 1e-9);
    for (Index j = 0; j < 6; ++j) {
      EXPECT_NEAR(summary.markov_matrix(i, j),
                  expected["transition_matrix"][i][j], 1e-9);
    }
  }
  EXPECT_THAT(summary.markov.time_scales,
              testing::Pointwise(testing::DoubleNear(1e-9),
                                 expected["timescales_in_rows"].get<Series>()));
}

}  // namespace
}  // namespace orrery::cnm
