#include "server/store/store.h"

#include <filesystem>
#include <thread>
#include <vector>

#include "SQLiteCpp/Database.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using testing::ElementsAre;

class StoreTest : public testing::Test {
 protected:
  std::unique_ptr<Store> Open() { return Store::Open(directory).value(); }

  SQLite::Database Sql() const {
    return {directory + "/orrery.db", SQLite::OPEN_READWRITE};
  }
  int Count(const std::string& table) const {
    return Sql().execAndGet("SELECT count(*) FROM " + table).getInt();
  }

  absl::StatusOr<v1::Model> Add(const std::string& name,
                                std::optional<int64_t> job = {}) {
    v1::Model model;
    model.set_name(name);
    return store->models().Add(model, arrays, job);
  }

  absl::Status Delete(const std::string& model, bool all = false,
                      bool force = false) {
    v1::DeleteModelRequest request;
    request.set_model(model);
    request.set_all(all);
    request.set_force(force);
    return store->models().Delete(request).status();
  }

  absl::Status SetAlias(const std::string& model, const std::string& alias) {
    v1::SetAliasRequest request;
    request.set_model(model);
    request.set_alias(alias);
    return store->models().SetAlias(request).status();
  }

  int64_t VersionOf(const std::string& reference) {
    return store->models().Get(reference).value().version();
  }

  ScratchFolder folder;
  std::string directory = folder / "store";
  std::unique_ptr<Store> store = Open();
  NamedArrays arrays = {{"small", ToArray(Vector{{1, 2, 3}})}};
};

TEST_F(StoreTest, ArraysOfEveryTypeAndSizeSurviveReopening) {
  arrays["large"] = ToArray(Vector(Vector::Random(4'500'000)));  // 9 chunks.
  arrays["empty"] = ToArray(Matrix(0, 3));
  arrays["labels"] = ToArray(std::vector<int64_t>{-1, 7});
  arrays["complex"] = {{}, std::vector<std::complex<double>>{{1, -2}}};
  ASSERT_OK(Add("m"));
  store.reset();
  store = Open();
  ASSERT_OK_AND_ASSIGN(const StoredModel model, store->models().Load("m"));
  EXPECT_TRUE(model.arrays == arrays);

  ASSERT_OK(Delete("m@1"));
  EXPECT_EQ(Count("chunks") + Count("arrays") + Count("contents"), 0);
}

TEST_F(StoreTest, VersionNumbersAreNeverReused) {
  ASSERT_OK(Add("m"));
  ASSERT_OK(Add("m"));
  ASSERT_OK(Delete("m@2"));
  EXPECT_EQ(VersionOf("m"), 1);
  ASSERT_OK(Delete("m", /*all=*/true));
  EXPECT_EQ(store->models().Get("m").status().code(), StatusCode::kNotFound);
  EXPECT_EQ(Add("m")->version(), 3);
}

TEST_F(StoreTest, NothingIsDeletedByAccident) {
  ASSERT_OK(Add("m"));
  ASSERT_OK(Add("m"));
  ASSERT_OK(SetAlias("m@1", "best"));
  ASSERT_OK(SetAlias("m@2", "best"));
  EXPECT_EQ(VersionOf("m@best"), 2);
  EXPECT_THAT(Delete("m"), IsRejected("--all"));
  EXPECT_THAT(Delete("m@1", /*all=*/true), IsRejected("one version"));
  EXPECT_EQ(Delete("m", /*all=*/true).code(), StatusCode::kFailedPrecondition);
  EXPECT_EQ(Count("versions"), 2);
  ASSERT_OK(Delete("m@best", /*all=*/false, /*force=*/true));
  EXPECT_EQ(Count("aliases"), 0);
}

TEST_F(StoreTest, RefusesBadNames) {
  for (const std::string name : {"", "1a", "a b", "../a", "a@1"}) {
    EXPECT_THAT(Add(name), IsRejected("must start with a letter")) << name;
  }
  EXPECT_THAT(Add(std::string(65, 'a')), IsRejected("at most 64"));
  ASSERT_OK(Add(std::string(64, 'a')));
}

TEST_F(StoreTest, PagesCoverEveryVersionOnce) {
  for (const char* name : {"b", "a", "b", "c", "a"}) ASSERT_OK(Add(name));
  v1::ListModelsRequest request;
  request.set_page_size(2);
  std::vector<std::string> seen;
  do {
    ASSERT_OK_AND_ASSIGN(const auto page, store->models().List(request));
    EXPECT_LE(page.models_size(), 2);
    for (const v1::Model& model : page.models()) {
      seen.push_back(model.name() + std::to_string(model.version()));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(seen, ElementsAre("a1", "a2", "b1", "b2", "c1"));
}

TEST_F(StoreTest, ChecksumsCatchCorruptionAndTheModelCanStillBeDeleted) {
  ASSERT_OK(Add("m"));
  Sql().exec("UPDATE chunks SET data = zeroblob(length(data))");
  EXPECT_EQ(store->models().Load("m").status().code(), StatusCode::kDataLoss);
  Sql().exec("UPDATE versions SET metadata = x'0a0178'");
  EXPECT_EQ(store->models().Get("m").status().code(), StatusCode::kDataLoss);
  ASSERT_OK(Delete("m@1"));
}

TEST_F(StoreTest, WritersOnSeparateConnectionsGetSeparateVersions) {
  std::vector<std::jthread> writers(4);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      v1::Model model;
      model.set_name("m");
      for (int i = 0; i < 3; ++i)
        ASSERT_OK(Open()->models().Add(model, arrays));
    });
  }
  writers.clear();
  EXPECT_EQ(VersionOf("m"), 12);
  EXPECT_EQ(Count("versions"), 12);
}

TEST_F(StoreTest, ReclaimsTheWorkOfTheDeadButNotOfTheLiving) {
  std::unique_ptr<Store> other = Open();
  ASSERT_OK_AND_ASSIGN(const auto created, other->jobs().Create("fit", {}));
  ASSERT_OK(other->Announce("127.0.0.1:1"));
  // What that process would have while it wrote a model and a data set.
  Sql().exec(
      "INSERT INTO contents SELECT 9, owner FROM jobs;"
      "INSERT INTO chunks VALUES (9, 'a', 0, x'00');"
      "INSERT INTO datasets (id, owner) SELECT 9, owner FROM jobs");
  const std::string file = folder.Write("store/datasets/9.npy", "half");

  ASSERT_OK(store->Reclaim());
  EXPECT_EQ(store->jobs().Get(created.job.id())->state(), v1::Job::QUEUED);
  EXPECT_TRUE(*store->IsServedAt("127.0.0.1:1"));
  EXPECT_TRUE(fs::exists(file));
  EXPECT_EQ(Count("chunks"), 1);

  other.reset();
  store = Open();
  EXPECT_EQ(store->jobs().Get(created.job.id())->state(), v1::Job::FAILED);
  EXPECT_FALSE(*store->IsServedAt("127.0.0.1:1"));
  EXPECT_FALSE(fs::exists(file));
  EXPECT_EQ(Count("chunks") + Count("contents") + Count("datasets"), 0);
}

TEST_F(StoreTest, AJobThatWasToldToStopPublishesNothing) {
  ASSERT_OK_AND_ASSIGN(const auto created, store->jobs().Create("fit", {}));
  ASSERT_OK(store->jobs().Report(created.job.id(), "clustering", 0.5));
  ASSERT_OK(Open()->jobs().Cancel(created.job.id()));
  EXPECT_EQ(Add("m", created.job.id()).status().code(), StatusCode::kCancelled);
  EXPECT_EQ(Count("models") + Count("chunks") + Count("contents"), 0);
}

TEST_F(StoreTest, RefusesANewerSchemaUntouched) {
  store.reset();
  Sql().exec("PRAGMA user_version = 99");
  const std::string before = folder.Read("store/orrery.db");
  EXPECT_THAT(std::string(Store::Open(directory).status().message()),
              testing::HasSubstr("schema version 99"));
  EXPECT_TRUE(folder.Read("store/orrery.db") == before);
}

TEST_F(StoreTest, IsPrivateToItsOwner) {
  ASSERT_OK(Add("m"));
  ASSERT_OK_AND_ASSIGN(const std::string token, store->Token());
  EXPECT_EQ(token.size(), 64);
  EXPECT_EQ(*Open()->Token(), token);
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all,
              fs::perms::none)
        << entry.path();
  }
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
}

TEST_F(StoreTest, OneHostAtATimeHoldsANetworkStore) {
  ASSERT_OK_AND_ASSIGN(const Lease first, Lease::Acquire(directory));
  ASSERT_OK_AND_ASSIGN(const Lease second, Lease::Acquire(directory));
  {
    ASSERT_OK_AND_ASSIGN(const File held, HoldForHost(directory, "a", first));
    ASSERT_OK(HoldForHost(directory, "a", second));
    EXPECT_THAT(
        std::string(HoldForHost(directory, "b", second).status().message()),
        testing::HasSubstr("the host a. Run `orrery serve` there"));
  }
  ASSERT_OK(HoldForHost(directory, "b", second));
}

}  // namespace
}  // namespace orrery
