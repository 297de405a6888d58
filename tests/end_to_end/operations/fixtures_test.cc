// Opens what each release wrote. tests/fixtures/make.sh made the files.

#include <filesystem>

#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

class Fixtures : public ProgramTest {
 protected:
  void ExpectRecordedForecast(const std::string& model,
                              const std::string& family) {
    Json("forecast " + model + " dataset:lorenz --steps 10 -o now.npy");
    const Matrix recorded = Load("release/" + family + "-forecast.npy");
    EXPECT_TRUE(Load("now.npy").isApprox(recorded, 1e-9)) << model;
  }
};

TEST_F(Fixtures, EveryReleasesStoreAndModelsForecastAsTheyDid) {
  namespace fs = std::filesystem;
  int releases = 0;
  for (const auto& release :
       fs::directory_iterator(ORRERY_SOURCE_DIR "/tests/fixtures")) {
    if (!release.is_directory()) continue;
    SCOPED_TRACE(release.path());
    ++releases;
    fs::remove(folder / "release");
    fs::create_directory_symlink(release, folder / "release");
    fs::remove_all(folder / store);
    fs::create_directories(folder / store);
    ASSERT_EQ(Process(folder,
                      {"/bin/tar", "-xzf", "release/store.tar.gz",
                       "--strip-components=1", "-C", store},
                      {"PATH=/usr/bin:/bin"})
                  .Wait()
                  .status,
              0);
    for (const std::string family : {"atlas", "cnm", "koopman"}) {
      ExpectRecordedForecast(family + "@kept", family);
      EXPECT_EQ(
          Json(fmt::format("import {0} release/{0}.npz", family))["version"],
          2);
      ExpectRecordedForecast(family + "@2", family);
    }
  }
  EXPECT_GE(releases, 1);
}

}  // namespace
}  // namespace orrery
