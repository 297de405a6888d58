#include <cmath>
#include <filesystem>
#include <fstream>

#include "fmt/format.h"
#include "tests/end_to_end/serving/serving.h"

namespace orrery {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Rest : public Serving {
 protected:
  void SetUp() override { Listen(); }

  // Fits, and returns the job when it has ended.
  json Fit(const std::string& name, const json& request) {
    const json job = Ask("POST /v1/models/" + name + ":fit", request);
    return Ask("GET /v1/jobs/" + job.at("id").dump() + ":watch");
  }
};

TEST_F(Rest, UploadsFitsAndForecastsAsTheCommandLineDoes) {
  Save("waves.npy", waves);
  const HttpReply added = Send("PUT /v1/datasets/waves?dt=0.5&rows=0:150",
                               folder.Read("waves.npy"));
  ASSERT_EQ(added.status, 200) << added.body;
  EXPECT_EQ(added.Parsed()["snapshots"], 150);
  const json atlas = {{"clusters", 1}, {"rank", 4}, {"degree", 1}};
  EXPECT_EQ(Fit("m", {{"datasets", {"waves"}}, {"atlas", atlas}})["model"],
            "m@1");

  // Long enough to come in several blocks, and in several pieces of text.
  json forecast = Ask("POST /v1/models/m:forecast",
                      {{"initial", Nested(waves.row(149))}, {"steps", 9000}});
  const Matrix states = Flattened(forecast["states"]);
  EXPECT_LT((states.topRows(50) - waves.bottomRows(50)).norm(), 1e-3);
  EXPECT_EQ(forecast["times"].size(), 9000);
  EXPECT_EQ(forecast["times"].back(), 4500.0);
  EXPECT_TRUE(forecast.at("diverged_at_step").is_null());
  Json("forecast m waves.npy --row 149 --steps 9000 -o f.npy");
  EXPECT_TRUE(states == Load("f.npy"));
}

TEST_F(Rest, ReadsATablesTimesRunsAndCodesAndForecastsItsDates) {
  std::string table = "site,taken,a\n";
  for (int day = 1; day <= 28; ++day) {
    for (const char* site : {"A", "B"})
      table += fmt::format("{},202402{:02},{}\n", site, day,
                           day == 1 ? -7 : std::pow(0.9, day));
  }
  const HttpReply added = Send(
      "PUT "
      "/v1/datasets/"
      "log?time=taken&runs=site&missing_value=-7&missing=interpolate",
      table);
  ASSERT_EQ(added.status, 200) << added.body;
  EXPECT_EQ(added.Parsed()["trajectories"].size(), 2);
  Fit("m", {{"datasets", {"log"}},
            {"selection", {{"rows", "1:"}}},
            {"koopman", {{"delays", 1}}}});
  json forecast =
      Ask("POST /v1/models/m:forecast", {{"datasets", {"log"}}, {"steps", 2}});
  EXPECT_EQ(forecast["dates"],
            json({1709164800, 1709251200}));  // 29 February on.
  EXPECT_EQ(forecast["clock"]["calendar"], "proleptic_gregorian");
  json first =
      Ask("POST /v1/models/m:project", {{"datasets", {"log"}},
                                        {"selection", {{"rows", ":1"}}},
                                        {"reconstruction", true}});
  EXPECT_NEAR(first["reconstruction"][0][0].get<double>(), 0.81, 1e-9);
}

TEST_F(Rest, ProjectsReconstructsPropagatesAndEvaluates) {
  FitWaves();
  json projected =
      Ask("POST /v1/models/m:project",
          {{"states", Nested(waves.topRows(3))}, {"reconstruction", true}});
  json back = Ask("POST /v1/models/m%401:reconstruct",
                  {{"cluster", projected["cluster"]},
                   {"coordinates", projected["coordinates"]}});
  EXPECT_EQ(back["states"], projected["reconstruction"]);
  EXPECT_LT((Flattened(back["states"]) - waves.topRows(3)).norm(), 1e-6);

  json members = Ask("POST /v1/models/m:propagate",
                     {{"initial", Nested(waves.topRows(2))}, {"steps", 5}});
  ASSERT_EQ(members["states"].size(), 2);
  EXPECT_LT((Flattened(members["states"][1]) - waves.middleRows(2, 5)).norm(),
            1e-3);

  json scores =
      Ask("POST /v1/models/m:evaluate",
          {{"datasets", {"waves"}}, {"models", {"m@1"}}, {"steps", 9}});
  ASSERT_EQ(scores["models"].size(), 2);
  EXPECT_LT(scores["models"][0]["forecast"]["mean_error"].get<double>(), 1e-3);
}

TEST_F(Rest, ManagesModelsAndMovesThemWithoutLoss) {
  FitWaves();
  const std::string file = Send("GET /v1/models/m:export").body;
  ASSERT_EQ(Send("POST /v1/models/copy:import", file).status, 200);
  const json request = {{"datasets", {"waves"}}, {"steps", 5}};
  EXPECT_EQ(Ask("POST /v1/models/copy:forecast", request)["states"],
            Ask("POST /v1/models/m:forecast", request)["states"]);
  ExpectError(
      Send("POST /v1/models/cut:import", file.substr(0, file.size() - 9)), 400,
      "whole file");
  ExpectError(Send("GET /v1/models/none:export"), 404, "no model 'none'");

  json page = Ask("GET /v1/models?page_size=1");
  EXPECT_EQ(page["models"][0]["name"], "copy");
  Ask("POST /v1/models/m@1:alias", {{"alias", "live"}});
  EXPECT_EQ(Ask("GET /v1/models/m@live")["version"], 1);
  ExpectError(Send("DELETE /v1/models/m@1"), 400, "live");
  EXPECT_EQ(Ask("DELETE /v1/models/m@1?force=true")["deleted"], json({"m@1"}));
  folder.Write("back.npy", Send("POST /v1/datasets/waves:download",
                                R"({"selection": {"rows": "-9:"}})")
                               .body);
  EXPECT_EQ(Load("back.npy"), waves.bottomRows(9));
  Ask("DELETE /v1/datasets/waves");
  EXPECT_EQ(Ask("GET /v1/datasets")["datasets"], json::array());
}

TEST_F(Rest, MaskedPointsAreNullAndNoOthersMayBe) {
  Matrix masked = waves;
  masked.col(2).setConstant(NAN);
  Save("masked.npy", masked);
  ASSERT_EQ(Send("PUT /v1/datasets/d", folder.Read("masked.npy")).status, 200);
  Fit("m", {{"datasets", {"d"}}, {"atlas", {{"clusters", 1}, {"rank", 4}}}});
  json request = {{"initial", Nested(masked.topRows(2))}, {"steps", 1}};
  json state = Ask("POST /v1/models/m:forecast", request)["states"][0];
  EXPECT_TRUE(state[2].is_null());
  EXPECT_NEAR(state[3].get<double>(), waves(2, 3), 1e-2);
  request["initial"][0][5] = nullptr;
  ExpectError(Send("POST /v1/models/m:forecast", request.dump()), 400,
              "initial[0][5] is null");
}

TEST_F(Rest, TakesTablesInPiecesAndNoOtherFormats) {
  const std::string table = "t;x;y\n0;1,5;2\n0,25;2,5;3\n0,5;3,5;5\n";
  json added =
      Send("PUT /v1/datasets/log", table, {"Transfer-Encoding: chunked"})
          .Parsed();
  EXPECT_EQ(added["layout"]["names"], json({"x", "y"})) << added;
  EXPECT_EQ(added["layout"]["dt"], 0.25);
  ExpectError(Send("PUT /v1/datasets/log", table), 409, "exists");
  ExpectError(Send("PUT /v1/datasets/a%2Fb", table), 400, "'a/b'");
  ExpectError(Send("PUT /v1/datasets/a?dt=fast", table), 400, "dt is 'fast'");
  ExpectError(Send("PUT /v1/datasets/a?file=x", table), 400,
              "'file' is unknown");
  ExpectError(Send("PUT /v1/datasets/a", "\x89HDF\r\n\x1a\n"), 400,
              "must be a .npy file or a text table");

  RawConnection(http_address)
      .Write(
          "PUT /v1/datasets/cut HTTP/1.1\r\nHost: test\r\nAuthorization: "
          "Bearer " +
          Token() + "\r\nContent-Length: 999\r\n\r\n" + table);
  EXPECT_TRUE(Eventually([&] {
    return Metric(
               R"(orrery_calls_total{code="CANCELLED",method="UploadDataset",transport="http"})") ==
           1;
  }));
  EXPECT_EQ(Ask("GET /v1/datasets")["datasets"].size(), 1);
}

TEST_F(Rest, EveryErrorHasOneFormatAndItsStatus) {
  FitWaves();
  ExpectError(Send("GET /v2/models"), 404, "no route /v2/models");
  ExpectError(Send("GET /v1/models%2Fm"), 404, "no route");
  ExpectError(Send("GET /v1/models/m%00x"), 400, "model name");
  ExpectError(Send("GET /v1/models/%FF"), 400, "model name");
  ExpectError(Send("GET /v1/jobs/x"), 400, "id is \"x\"");
  ExpectError(Send("GET /v1/models?size=1"), 400, "'size' is unknown");
  const HttpReply wrong_method = Send("PUT /v1/models/m");
  ExpectError(wrong_method, 405, "GET, DELETE");
  EXPECT_THAT(wrong_method.headers, HasSubstr("Allow: GET, DELETE"));
  const std::string project = "POST /v1/models/m:project";
  ExpectError(Send(project, "{}", {"Content-Encoding: gzip"}), 415,
              "compressed");
  ExpectError(Send(project, R"({"model": "other"})"), 400, "given twice");
  ExpectError(Send(project, R"({"states": [[1, 2], [3]]})"), 400,
              "states[1] has");
  ExpectError(Send(project, R"({"states": [[1, 2]]})"), 400, "has 2 values");
}

// Runs the shell blocks of docs/rest.md as one script.
TEST_F(Rest, TheExamplesOfTheManualRun) {
  std::ifstream page(ORRERY_SOURCE_DIR "/docs/rest.md");
  std::string script;
  bool inside = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) {
      inside = line == "```sh";
    } else if (inside) {
      script += line + "\n";
    }
  }
  const std::filesystem::path program = ORRERY_PROGRAM;
  const Outcome outcome =
      Process(folder, {"/bin/bash", "-euo", "pipefail", "-c", script},
              {"PATH=" + program.parent_path().native() + ":/usr/bin:/bin",
               "URL=http://" + http_address})
          .Wait();
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(R"("state":"SUCCEEDED")"));
  EXPECT_THAT(outcome.out, HasSubstr(R"("times":[0.01,0.02)"));
  EXPECT_THAT(outcome.out, HasSubstr(R"("deleted":["lorenz"])"));
}

}  // namespace
}  // namespace orrery
