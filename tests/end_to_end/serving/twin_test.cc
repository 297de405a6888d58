#include "tests/end_to_end/serving/serving.h"

namespace orrery {
namespace {

TEST_F(Serving, TheRunOnlyTokenPlacesSensorsAndFollowsThemOverRest) {
  FitWaves();
  Listen();
  HttpClient runner = Http(kRunToken);
  const auto ask = [&](const std::string& verb, const nlohmann::json& body) {
    const HttpReply reply =
        runner.Send("POST /v1/models/m:" + verb, body.dump());
    EXPECT_EQ(reply.status, 200) << reply.body;
    return reply.Parsed();
  };
  const std::vector<Index> points = ask("sensors", {{"count", 3}})["points"];
  nlohmann::json readings = Nested(waves(Eigen::seqN(0, 40), points));
  readings[20][1] = nullptr;
  nlohmann::json found =
      ask("estimate",
          {{"readings", readings}, {"points", points}, {"noise", {0.001}}});
  found =
      ask("estimate", {{"readings", {nullptr, waves(40, points[1]), nullptr}},
                       {"resume", found["resume"]},
                       {"steps", 2}});
  EXPECT_LT((Flattened(found["states"]) - waves.middleRows(40, 3)).norm(),
            0.01);
  EXPECT_EQ(found["times"], nlohmann::json({20, 20.5, 21}));

  nlohmann::json ahead =
      ask("forecast", {{"initial", Nested(waves.topRows(9))}, {"steps", 3}});
  ahead = ask("forecast", {{"resume", ahead["resume"]}, {"steps", 2}});
  EXPECT_LT((Flattened(ahead["states"]) - waves.middleRows(12, 2)).norm(),
            0.01);
  EXPECT_EQ(ahead["times"], nlohmann::json({2, 2.5}));

  ExpectError(
      runner.Send("POST /v1/models/m:estimate", R"({"datasets": ["waves"]})"),
      403, "run-only token");
  ExpectError(runner.Send("POST /v1/models/m:estimate",
                          R"({"resume": "x", "steps": 1})"),
              400, "damaged");
}

}  // namespace
}  // namespace orrery
