#include <csignal>
#include <filesystem>

#include "client/cpp/client.h"
#include "core/base/random.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using testing::HasSubstr;

class Serve : public ProgramTest {
 protected:
  // What the model "m" makes of a file.
  struct Numbers {
    nlohmann::json errors;
    Matrix coordinates;
    Matrix forecast;

    bool operator==(const Numbers&) const = default;
  };

  Numbers AskProgram(const std::string& file) {
    const auto errors = Json("project m " + file + " -o p.npz");
    Json("forecast m " + file + " --row 0 --steps 20 -o f.npy");
    return {errors.at("mean_squared_error"), Load("p.npz", "coordinates"),
            Load("f.npy")};
  }

  Numbers AskClient(const std::string& file) {
    const Client client(address, Token());
    const Matrix states = Load(file);
    const ProjectResult projected = client.Project("m", states).value();
    return {projected.summary.mean_squared_error(), projected.coordinates,
            client.Forecast("m", states.row(0), 20).value().states};
  }

  // Fits through a server, and returns the model.
  nlohmann::json ExpectSameAfterRestart(const std::string& file,
                                        const std::string& options) {
    StartServer();
    auto model = Json("fit atlas m " + file + " " + options);
    const Numbers before = AskProgram(file);
    EXPECT_EQ(before.forecast.rows(), 20);
    for (const int signal : {SIGKILL, SIGTERM}) {
      EXPECT_EQ(StopServer(signal).status,
                signal == SIGTERM ? 0 : 128 + signal);
      StartServer();
      EXPECT_TRUE(AskProgram(file) == before);
      EXPECT_TRUE(AskClient(file) == before);
    }
    StopServer(SIGTERM);
    EXPECT_EQ(Json("fit atlas m " + file + " " + options)["atlas"],
              model["atlas"]);
    EXPECT_TRUE(AskProgram(file) == before) << "embedded";
    return model;
  }
};

TEST_F(Serve, TheClientGetsTheProgramsIntervalFromAChosenModel) {
  StartServer();
  const Matrix states = Waves(300, 4) + 0.1 * Random(0).Normal(300, 4);
  Save("noisy.npy", states);
  EXPECT_EQ(Json("fit auto m noisy.npy")["family"], "koopman");
  Json("forecast m noisy.npy --steps 9 -o f.npy --interval i.npz --level 0.8");
  v1::ForecastRequest request;
  request.set_model("m");
  request.set_steps(9);
  request.set_level(0.8);
  ASSERT_OK_AND_ASSIGN(const ForecastResult result,
                       Client(address, Token()).Forecast(request, states));
  EXPECT_EQ(result.lower, Load("i.npz", "lower"));
  EXPECT_EQ(result.upper, Load("i.npz", "upper"));
}

TEST_F(Serve, AModelOfGeneratedDataOutlivesItsServer) {
  Save("waves.npy", Waves(400, 48));
  ExpectSameAfterRestart("waves.npy", "--clusters 3 --rank 4");
}

TEST_F(Serve, AModelOfABoundaryLayerOutlivesItsServer) {
  const std::string file =
      ORRERY_SOURCE_DIR "/../shared/data/boundary_layer.npz";
  if (!std::filesystem::exists(file)) GTEST_SKIP() << file << " is absent";
  std::filesystem::create_symlink(file, folder / "layer.npz");
  auto model = ExpectSameAfterRestart("layer.npz", "--clusters 4 --rank 10");
  EXPECT_LE(model["atlas"]["distortion"].get<double>(), 318.5);
}

TEST_F(Serve, TheStoredTokenGoesOnlyToItsOwnLiveServer) {
  StartServer();
  EXPECT_EQ(Run("list").status, 0);
  // Another store with the same token would be let in, if it sent it.
  Process(folder, {ORRERY_PROGRAM, "list", "--store", "other"}).Wait();
  folder.Write("other/token", Token());
  const Outcome unsent = Run("list --store other");
  EXPECT_EQ(unsent.status, 1);
  EXPECT_THAT(unsent.err, HasSubstr("wants a token"));

  EXPECT_EQ(Run("list --store other --token-file other/token").status, 0);
  EXPECT_EQ(Run("list --store other", {"ORRERY_TOKEN=" + Token()}).status, 0);
  EXPECT_THAT(Run("list", {"ORRERY_TOKEN=guess"}).err,
              HasSubstr("not this server's"));
  EXPECT_THAT(StopServer(SIGTERM).out, testing::Not(HasSubstr(Token())));
}

TEST_F(Serve, AUnixSocketWorksAndAMissingServerIsNamed) {
  const auto unix_server = Start("serve --grpc unix:socket");
  ASSERT_TRUE(Eventually([&] { return !unix_server->out().empty(); }));
  EXPECT_EQ(Run("list", {"ORRERY_SERVER=unix:socket"}).status, 0);
  EXPECT_EQ(unix_server->Stop(SIGINT).status, 0);
  const Outcome outcome = Run("list --server unix:socket");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot reach unix:"));
}

TEST_F(Serve, ListeningBeyondLoopbackTakesAFlag) {
  ExpectRefusal("serve --grpc 0.0.0.0:0", "--allow-plaintext");
  ExpectRefusal("serve --grpc 7420", "HOST:PORT");
}

TEST_F(Serve, TheClientExampleForecastsItsWave) {
  StartServer();
  const Outcome outcome = Process(folder, {ORRERY_CLIENT_EXAMPLE, address},
                                  {"ORRERY_TOKEN=" + Token()})
                              .Wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_LT(std::stod(outcome.out.substr(outcome.out.rfind(' '))), 0.01);
}

}  // namespace
}  // namespace orrery
