// Opens what each release wrote. tests/fixtures/make.sh made the files.

#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <variant>

#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

// Whether they agree to 1e-9 of the largest, and are NaN at the same places.
bool SameNumbers(const Array& now, const Array& recorded) {
  if (now.shape != recorded.shape ||
      now.values.index() != recorded.values.index()) {
    return false;
  }
  return std::visit(
      [&]<typename Values>(const Values& theirs) {
        using Number = std::complex<double>;
        double largest = 0;
        for (const auto value : theirs)
          largest = std::fmax(largest, std::abs(Number(value)));
        return std::ranges::equal(
            std::get<Values>(now.values), theirs, [&](Number a, Number b) {
              return std::isnan(b.real()) ? std::isnan(a.real())
                                          : std::abs(a - b) <= 1e-9 * largest;
            });
      },
      recorded.values);
}

class Fixtures : public ProgramTest {
 protected:
  void Use(const std::string& release) {
    std::filesystem::create_directory_symlink(
        ORRERY_SOURCE_DIR "/tests/fixtures/" + release, folder / "release");
  }

  void Shell(const std::string& script) {
    const Outcome outcome =
        Process(folder, {"/bin/sh", "-ec", script}, {"PATH=/usr/bin:/bin"})
            .Wait();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  void UnpackStore() {
    Shell(fmt::format(
        "mkdir -p {0}; tar -xzf release/store.tar.gz --strip-components=1 -C "
        "{0}",
        store));
  }

  void ExpectRecordedForecast(const std::string& model,
                              const std::string& family) {
    Json("forecast " + model + " dataset:lorenz --steps 10 -o now.npy");
    const Matrix recorded = Load("release/" + family + "-forecast.npy");
    EXPECT_TRUE(Load("now.npy").isApprox(recorded, 1e-9)) << model;
  }

  // Repeats every line of runs.txt, after `prepare` has seen its model once.
  void ExpectRecordedRuns(
      const std::function<void(const std::string&)>& prepare = {}) {
    std::ifstream runs(folder / "release/runs.txt");
    std::set<std::string> models;
    for (std::string model, result, line;
         std::getline(runs >> model >> result >> std::ws, line);) {
      SCOPED_TRACE(line);
      if (models.insert(model).second && prepare) prepare(model);
      Json(fmt::format("{} -o {}", line, result));
      const std::string recorded = "release/runs/" + result;
      if (result.ends_with(".npy")) {
        EXPECT_EQ(LayoutOf(result), LayoutOf(recorded));
        EXPECT_TRUE(Load(result).isApprox(Load(recorded), 1e-9));
        continue;
      }
      NamedArrays now = Arrays(result);
      for (const auto& [name, array] : Arrays(recorded))
        EXPECT_TRUE(SameNumbers(now[name], array)) << name;
    }
    EXPECT_GE(models.size(), 15U);
  }
};

TEST_F(Fixtures, TheFirstStoreAndItsExportsForecastAsTheyDid) {
  Use("0.1.0");
  UnpackStore();
  for (const std::string family : {"atlas", "cnm", "koopman"}) {
    ExpectRecordedForecast(family + "@kept", family);
    EXPECT_EQ(
        Json(fmt::format("import {0} release/{0}.npz", family))["version"], 2);
    ExpectRecordedForecast(family + "@2", family);
  }
}

// The parameter is a folder of tests/fixtures that holds every stored form.
class EveryForm : public Fixtures,
                  public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { Use(GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Fixtures, EveryForm,
                         testing::Values("0.1.0-forms", "0.2.0"));

TEST_P(EveryForm, RunsFromTheStore) {
  UnpackStore();
  ExpectRecordedRuns();
}

TEST_P(EveryForm, RunsFromTheBackup) {
  Shell("gzip -dc release/backup.zip.gz >backup.zip");
  Json("restore backup.zip");
  ExpectRecordedRuns();
}

TEST_P(EveryForm, RunsFromItsExport) {
  UnpackStore();
  ExpectRecordedRuns([&](const std::string& model) {
    EXPECT_EQ(Json(fmt::format("import {0} release/models/{0}.npz",
                               model))["version"],
              2);
  });
}

}  // namespace
}  // namespace orrery
