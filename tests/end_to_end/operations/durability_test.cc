// The promises of docs/store.md. crash_test.cc has those about kill -9.

#include <sched.h>
#include <sys/mount.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "SQLiteCpp/Database.h"
#include "core/formats/bytes.h"
#include "tests/end_to_end/operations/models.h"
#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Durability : public ProgramTest {
 protected:
  // Starts a server that has the data set "d" and the model "m".
  Client Stock(Index points = 64) {
    StartServer();
    Client client(address, Token());
    EXPECT_TRUE(client.AddDataset("d", Waves(100, points)).ok());
    EXPECT_EQ(client.Fit(SmallFit("m", "d")).status(), absl::OkStatus());
    return client;
  }

  void FlipByte(const std::string& name, size_t position) const {
    std::string bytes = folder.Read(name);
    bytes.at(position) ^= 1;
    folder.Write(name, bytes);
  }

  void ExpectFailure(const std::string& line, const std::string& cause) const {
    const Outcome outcome = Run(line);
    EXPECT_EQ(outcome.status, 1) << line;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << line;
  }
};

TEST_F(Durability, ARestartSettlesItsOwnJobsAndLeavesAnotherProcessAlone) {
  Json("simulate ks2d-chaotic --steps 1500 -o chaos.npy");
  Json("data add chaos chaos.npy");
  const std::string fit = "fit atlas slow dataset:chaos";
  const auto is_running = [&](size_t jobs) {
    auto list = Json("jobs")["jobs"];
    return list.size() == jobs && list[0]["state"] == "RUNNING";
  };
  const auto neighbour = Start(fit + " --threads 1");
  ASSERT_TRUE(Eventually([&] { return is_running(1); }));
  neighbour->Signal(SIGSTOP);  // Alive, and never done.

  StartServer();
  const auto caller = Start(fit);
  ASSERT_TRUE(Eventually([&] { return is_running(2); }));
  StopServer(SIGKILL);
  StartServer();
  const Client client(address, Token());
  EXPECT_EQ(client.GetJob(2).value().state(), v1::Job::FAILED);
  EXPECT_EQ(client.GetJob(1).value().state(), v1::Job::RUNNING);
  neighbour->Stop(SIGKILL);
  EXPECT_EQ(client.GetJob(1).value().state(), v1::Job::FAILED);
  EXPECT_EQ(client.ListModels().value().models_size(), 0);
}

TEST_F(Durability, RacingCopiesOfARequestMakeOneVersion) {
  const Client client = Stock();
  v1::FitRequest request = SmallFit("once", "d");
  request.set_request_id("the same");
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      EXPECT_EQ(client.Fit(request).value_or(v1::Model()).version(), 1);
    });
  }
  callers.clear();
  EXPECT_EQ(client.ListModels().value().models_size(), 2);
}

TEST_F(Durability, ACallOutlivesItsModelAndItsData) {
  const Client client = Stock(4000);
  v1::ForecastRequest request;
  request.set_model("m");
  request.add_datasets("d");
  request.set_steps(2000);  // 64 MB, which is more than buffers hold.
  bool deleted = false;
  const auto summary =
      client.Forecast(request, [&](const std::string&, const v1::Tensor&) {
        if (std::exchange(deleted, true)) return absl::OkStatus();
        RETURN_IF_ERROR(client.DeleteDataset("d").status());
        return DeleteVersion(client, "m@1");
      });
  ASSERT_OK(summary);
  EXPECT_EQ(summary->steps(), 2000);
  EXPECT_TRUE(absl::IsNotFound(client.GetModel("m").status()));
}

TEST_F(Durability, MovingAnAliasAndDeletingItsOldVersionFailsNoCall) {
  const Client client = Stock();
  const Exported model = ExportOf(client, "m");
  ASSERT_OK(client.SetAlias("m@1", "live"));
  const Matrix start = Waves(1, 64);
  const Matrix expected = client.Forecast("m", start, 5).value().states;
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      do {
        ASSERT_OK_AND_ASSIGN(const auto got,
                             client.Forecast("m@live", start, 5));
        ASSERT_EQ(got.states, expected);
      } while (!stop.stop_requested());
    });
  }
  for (int version = 1; version <= 30; ++version) {
    ASSERT_OK(model.ImportAs(client, "m"));
    ASSERT_OK(client.SetAlias("m", "live"));
    ASSERT_OK(DeleteVersion(client, "m@" + std::to_string(version)));
  }
}

TEST_F(Durability, OneFlippedBitOfAModelIsCaught) {
  const std::string centroid =
      ExportOf(Stock(), "m").arrays.at("centroids").data();
  StopServer(SIGTERM);
  const std::string file = store + "/orrery.db";
  FlipByte(file, folder.Read(file).rfind(centroid) + 8);
  ExpectFailure("forecast m dataset:d --steps 1 -o f.npy", "checksum differs");
  ExpectFailure("export m -o m.npz", "checksum differs");
  EXPECT_FALSE(fs::exists(folder / "f.npy"));
  Json("rm m@1");
}

TEST_F(Durability, OneFlippedBitOfADatasetIsCaughtWhereItIsRead) {
  Stock(4000);
  const std::string file = store + "/datasets/1.npy";
  FlipByte(file, fs::file_size(folder / file) - 8);
  ExpectFailure("project m dataset:d", "'d' is missing or damaged");
  ExpectFailure("fit atlas again dataset:d", "'d' is missing or damaged");
  Json("project m dataset:d --rows :10");
  Json("data rm d");
}

TEST_F(Durability, AnImportWithAnyArrayMissingOrCutIsRefusedOrStillRuns) {
  const Client client = Stock();
  const Exported whole = ExportOf(client, "m");
  int refused = 0;
  for (const auto& [name, array] : whole.arrays) {
    Exported missing = whole;
    missing.arrays.erase(name);
    Exported cut = whole;
    if (!array.data().empty() && !array.shape().empty())
      cut.arrays[name] = SliceRows(array, {0, array.shape(0) - 1});
    for (const Exported& broken : {missing, cut}) {
      const absl::Status status = broken.ImportAs(client, "broken");
      if (status.ok()) {
        ASSERT_OK(client.Project("broken", Waves(2, 64)));
      } else {
        EXPECT_TRUE(absl::IsInvalidArgument(status)) << name << ": " << status;
        ++refused;
      }
    }
  }
  EXPECT_GE(refused, std::ssize(whole.arrays));
  EXPECT_EQ(client.ListModels().value().models_size(),
            1 + 2 * std::ssize(whole.arrays) - refused);
}

TEST_F(Durability, DeletingAModelGivesItsRoomBack) {
  StartServer();
  const Client client(address, Token());
  ASSERT_OK(client.AddDataset("d", Waves(12, 200'000)));
  ASSERT_OK_AND_ASSIGN(const v1::Model model, client.Fit(SmallFit("m", "d")));
  ASSERT_GT(model.bytes(), 8'000'000);
  ASSERT_OK(DeleteVersion(client, "m@1"));
  EXPECT_LT(fs::file_size(folder / store + "/orrery.db") +
                fs::file_size(folder / store + "/orrery.db-wal"),
            2'000'000);
}

TEST_F(Durability, ABackupOfABusyServerRestoresEverything) {
  const Client client = Stock();
  const Exported model = ExportOf(client, "m");
  ASSERT_OK(client.SetAlias("m@1", "best"));
  ASSERT_OK(model.ImportAs(client, "m"));
  ASSERT_OK(DeleteVersion(client, "m@2"));
  Json("forecast m@best dataset:d --steps 9 -o before.npy");
  {
    const std::jthread churn([&](const std::stop_token& stop) {
      for (int i = 1; !stop.stop_requested(); ++i) {
        ASSERT_OK(client.AddDataset("passing", Waves(5, 64)));
        ASSERT_OK(model.ImportAs(client, "passing"));
        ASSERT_OK(client.DeleteDataset("passing"));
        ASSERT_OK(DeleteVersion(client, "passing@" + std::to_string(i)));
      }
    });
    for (int i = 0; i < 5; ++i) Json("backup all.zip");
  }
  EXPECT_EQ(fs::status(folder / "all.zip").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(folder.Read("all.zip").find(Token()), std::string::npos);
  EXPECT_EQ(std::ranges::distance(
                fs::directory_iterator(folder / store + "/datasets")),
            1);
  ExpectRefusal("restore all.zip", "no --server");
  StopServer(SIGKILL);
  fs::remove_all(folder / store);

  Json("restore all.zip");
  Json("forecast m@best dataset:d --steps 9 -o after.npy");
  EXPECT_EQ(Load("after.npy"), Load("before.npy"));
  EXPECT_EQ(Json("fit atlas m dataset:d --clusters 1 --rank 4")["version"], 3);
}

TEST_F(Durability, RestoreReplacesNoStoreAndTakesNoDamagedBackup) {
  Stock();
  StopServer(SIGTERM);
  EXPECT_EQ(Json("backup all.zip")["datasets"], 1);
  ExpectRefusal("restore all.zip", "already holds a store");
  ExpectRefusal("backup " + store + "/orrery.db", "would replace");

  const std::string whole = folder.Read("all.zip");
  folder.Write("cut.zip", whole.substr(0, whole.size() - 100));
  folder.Write("flipped.zip", whole);
  FlipByte("flipped.zip", whole.size() / 2);
  Json("export m -o other.npz");
  for (const std::string file : {"cut.zip", "flipped.zip", "other.npz"})
    ExpectRefusal("restore --store new " + file, "not a whole backup");
  EXPECT_EQ(Json("restore --store new all.zip")["models"], 1);
}

TEST_F(Durability, DamageFailsABackupAndTheRestCanStillBeHad) {
  const Client client = Stock(4000);
  const Exported model = ExportOf(client, "m");
  for (const char* name : {"cut", "gone", "sound"})
    ASSERT_OK(client.AddDataset(name, Waves(5, 4000)));
  StopServer(SIGTERM);
  EXPECT_THAT(Run("verify").out, HasSubstr("4 data sets and 1 job"));
  Json("backup good.zip");
  const std::string good = folder.Read("good.zip");

  FlipByte(store + "/datasets/1.npy", 3'000'000);
  ExpectFailure("backup good.zip", "'d' is missing or damaged");
  fs::resize_file(folder / store + "/datasets/2.npy", 1000);
  fs::remove(folder / store + "/datasets/3.npy");
  const std::string database = store + "/orrery.db";
  FlipByte(database, folder.Read(database).rfind(
                         model.arrays.at("centroids").data().substr(0, 16)));
  ExpectFailure("backup good.zip", "m@1");
  EXPECT_TRUE(folder.Read("good.zip") == good);

  const Outcome verified = Run("verify");
  EXPECT_EQ(verified.status, 1);
  for (const std::string item :
       {"model m@1", "data set d", "data set cut", "data set gone"}) {
    EXPECT_THAT(verified.out, HasSubstr("damaged: " + item + ": "));
  }
  EXPECT_EQ(Json("backup rest.zip --skip-damaged")["skipped"].size(), 4);
  EXPECT_EQ(Json("restore rest.zip --store rest")["datasets"], 1);
  EXPECT_EQ(Json("fit koopman m dataset:sound --store rest")["version"], 2);
  Json("data rm cut");
  EXPECT_EQ(Json("verify --remove-damaged")["removed"].size(), 3);
  EXPECT_EQ(Json("backup good.zip")["datasets"], 1);
}

TEST_F(Durability, RestoreVerifiesWhatABackupHolds) {
  Stock();
  StopServer(SIGTERM);
  // Its CRCs are right, as in a backup that copied the damage.
  FlipByte(store + "/datasets/1.npy", 1000);
  const std::string zip =
      "import sys, zipfile\n"
      "with zipfile.ZipFile('bad.zip', 'w') as file:\n"
      "  for name in 'orrery.db', 'datasets/1.npy':\n"
      "    file.write(sys.argv[1] + '/' + name, name)";
  ASSERT_EQ(
      Process(folder, {"/usr/bin/python3", "-c", zip, store}).Wait().status, 0);
  ExpectFailure("restore bad.zip --store new", "'d' is missing or damaged");
  // And now one is wrong too.
  FlipByte("bad.zip", fs::file_size(folder / "bad.zip") - 2000);
  auto rest = Json("restore bad.zip --store new --skip-damaged");
  EXPECT_EQ(rest["skipped"][0]["name"], "d");
  EXPECT_EQ(rest["models"], 1);
  EXPECT_THAT(Json("verify --store new")["unknown_files"], testing::IsEmpty());
}

TEST_F(Durability, ABackupOfTheFirstReleaseRestores) {
  const std::string fixtures = ORRERY_SOURCE_DIR "/tests/fixtures/";
  folder.Write("old.zip", Process(folder, {"/bin/gzip", "-dc",
                                           fixtures + "backup-0.1.0.zip.gz"})
                              .Wait()
                              .out);
  EXPECT_EQ(Json("restore old.zip")["models"], 3);
  Json("forecast atlas@kept dataset:lorenz --steps 10 -o now.npy");
  fs::copy(fixtures + "0.1.0/atlas-forecast.npy", folder / "then.npy");
  EXPECT_TRUE(Load("now.npy").isApprox(Load("then.npy"), 1e-9));
}

TEST_F(Durability, ALostDatabaseIsNotReplacedByAnEmptyOne) {
  Stock();
  StopServer(SIGTERM);
  Save("other.npy", Waves(3, 3));
  Json("backup all.zip");
  const std::string values = folder.Read(store + "/datasets/1.npy");
  for (const bool removed : {false, true}) {
    folder.Write(store + "/orrery.db", "");
    if (removed) fs::remove(folder / store + "/orrery.db");
    ExpectFailure("list", "orrery.db is missing or empty");
    ExpectFailure("data add e other.npy", "orrery.db is missing or empty");
    ExpectRefusal("restore all.zip", "already holds a store");
  }
  EXPECT_TRUE(folder.Read(store + "/datasets/1.npy") == values);
}

TEST_F(Durability, OneFlippedBitOfATimeStepIsCaught) {
  Save("waves.npy", Waves(50, 8));
  Json("data add d waves.npy --dt 0.25");
  Json("data add e waves.npy");
  const double dt = 0.25;
  std::string bytes = folder.Read(store + "/orrery.db");
  bytes.at(bytes.rfind(AsBytes(&dt, 1)) + 6) ^= 0x10;  // To 0.125.
  folder.Write(store + "/orrery.db", bytes);
  ExpectFailure("fit koopman m dataset:d", "'d' is damaged");
  auto list = Json("data list");
  EXPECT_THAT(list["warnings"].dump(), HasSubstr("'d' is damaged"));
  EXPECT_EQ(list["datasets"][1]["snapshots"], 50);
  Json("data rm d");
  Json("verify");
}

// The store lies on a small file system that only this test sees.
class FullDisk : public Durability {
 protected:
  void SetUp() override {
    fs::create_directory(disk);
    if (unshare(CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("none", disk.c_str(), "tmpfs", 0, "size=100m") != 0) {
      GTEST_SKIP() << "it needs the right to mount a file system";
    }
  }
  void TearDown() override { umount2(disk.c_str(), MNT_DETACH); }

  // As another user of the disk would.
  void Fill() const {
    std::ofstream file(disk + "/filler", std::ios::app);
    const std::string page(4096, 'x');
    while (file << page << std::flush) continue;
  }

  const std::string disk = folder / ".local";
};

TEST_F(FullDisk, FailsTheWriteAndHarmsNothing) {
  const Client client = Stock();
  const Exported model = ExportOf(client, "m");
  // The room runs out in the middle of an upload.
  v1::UploadHeader header;
  header.set_name("late");
  header.mutable_layout()->add_shape(1000);
  header.add_trajectories()->set_snapshots(2000);
  int blocks = 0;
  const auto upload = client.Upload(header, [&] {
    if (++blocks == 2) {
      EXPECT_TRUE(Eventually(
          [&] { return fs::exists(folder / store + "/datasets/2.npy"); }));
      Fill();
    }
    return blocks <= 2 ? Waves(1000, 1000) : Matrix();
  });
  EXPECT_TRUE(absl::IsResourceExhausted(upload.status())) << upload.status();
  Fill();
  for (const absl::Status& status :
       {client.AddDataset("e", Waves(9, 9)).status(),
        client.Fit(SmallFit("m", "d")).status(), model.ImportAs(client, "m")}) {
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
  }
  EXPECT_TRUE(ExportOf(client, "m").SameArrays(model));
  EXPECT_EQ(client.ListDatasets().value().datasets_size(), 1);

  fs::remove(disk + "/filler");
  EXPECT_EQ(client.Fit(SmallFit("m", "d")).value().version(), 2);
}

TEST_F(FullDisk, CanStillBeReadAndEmptied) {
  Save("wide.npy", Waves(12, 400'000));
  ASSERT_GT(
      Json("fit atlas m wide.npy --clusters 1 --rank 4 --degree 1")["bytes"],
      16'000'000);
  Fill();
  Json("project m wide.npy");
  Json("rm m@1");
  EXPECT_GT(fs::space(disk).available, 15'000'000);
  EXPECT_TRUE(fs::exists(folder / store + "/reserve"));
}

TEST_F(FullDisk, ARunningServerCanStillDelete) {
  StartServer();
  const Client client(address, Token());
  ASSERT_OK(client.AddDataset("d", Waves(12, 300'000)));
  ASSERT_OK(client.Fit(SmallFit("m", "d")));
  Fill();
  ASSERT_OK(DeleteVersion(client, "m@1"));
  EXPECT_GT(fs::space(disk).available, 10'000'000);
  Fill();
  ASSERT_OK(client.DeleteDataset("d"));
  EXPECT_GT(fs::space(disk).available, 20'000'000);
}

TEST_F(FullDisk, AnIdleServerStillAnswersAfterAWriteHasFailed) {
  Stock();
  StopServer(SIGTERM);
  StartServer();
  const Client client(address, Token());
  for (int round = 0; round < 3; ++round) {
    Fill();
    EXPECT_TRUE(absl::IsResourceExhausted(client.SetAlias("m", "a").status()));
    Fill();
    ASSERT_OK(client.ListModels());
    ASSERT_OK(client.ListJobs());
  }
}

TEST_F(FullDisk, CanBeReadAndBackedUpWithItsReserveSpent) {
  Stock();
  StopServer(SIGTERM);
  fs::remove(folder / store + "/reserve");
  Fill();
  Json("project m dataset:d");
  EXPECT_EQ(Json("backup all.zip")["models"], 1);
  ExpectFailure("alias m best", "Free some room");
}

// The same file system, mounted again for reading alone.
class ReadOnlyDisk : public FullDisk {
 protected:
  void Freeze() const {
    ASSERT_EQ(
        mount(nullptr, disk.c_str(), nullptr, MS_REMOUNT | MS_RDONLY, nullptr),
        0);
  }

  void ExpectReadable(const std::string& model, const std::string& data) const {
    EXPECT_THAT(Run("list").out, HasSubstr(model));
    Json("jobs");
    Json("export " + model + " -o m.npz");
    Json("forecast " + model + " dataset:" + data + " --steps 2 -o f.npy");
    Json("verify");
    EXPECT_EQ(Json("backup all.zip")["datasets"], 1);
    ExpectRefusal("alias " + model + " best", "is read-only");
    ExpectRefusal("data rm " + data, "is read-only");
  }
};

TEST_F(ReadOnlyDisk, CanBeListedExportedBackedUpAndServed) {
  Stock();
  StopServer(SIGTERM);
  Freeze();
  ExpectReadable("m", "d");
  EXPECT_EQ(Json("restore all.zip --store new")["models"], 1);
  StartServer();
  ASSERT_OK(Client(address, Token()).Forecast("m", Waves(1, 64), 5));
  EXPECT_EQ(StopServer(SIGTERM).status, 0);
}

TEST_F(ReadOnlyDisk, ShowsTheCommitsInTheLogOfAKilledServer) {
  ASSERT_OK(Stock().SetAlias("m", "late"));
  StopServer(SIGKILL);
  fs::copy(folder / store, disk + "/copy", fs::copy_options::recursive);
  fs::remove(disk + "/copy/orrery.db-shm");
  Freeze();
  ExpectReadable("m", "d");
  Json("show m@late");
  Json("show m@late --store .local/copy");
}

TEST_F(ReadOnlyDisk, HoldsAStoreOfTheFirstRelease) {
  fs::create_directories(folder / store);
  const char* archive = ORRERY_SOURCE_DIR "/tests/fixtures/0.1.0/store.tar.gz";
  ASSERT_EQ(Process(folder,
                    {"/bin/tar", "-xzf", archive, "--strip-components=1", "-C",
                     store},
                    {"PATH=/usr/bin:/bin"})
                .Wait()
                .status,
            0);
  Freeze();
  ExpectReadable("atlas", "lorenz");
}

}  // namespace
}  // namespace orrery
