#include "core/systems/registry.h"

#include <string>
#include <vector>

#include "core/linalg/parallel.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

absl::StatusOr<Matrix> Rows(std::string_view name, Index rows,
                            const std::vector<std::string>& texts = {}) {
  ASSIGN_OR_RETURN(const Settings settings, ParseSettings(texts));
  ASSIGN_OR_RETURN(const System system, MakeSystem(name, settings));
  return Simulate(system, rows);
}

TEST(SystemsTest, TheTravellingWaveKeepsItsPublishedNorm) {
  ASSERT_OK_AND_ASSIGN(const Matrix u, Rows("ks2d-travelling", 1500));
  ASSERT_EQ(u.cols(), 32 * 32);
  EXPECT_NEAR(u.rowwise().norm().minCoeff(), 87.696, 1e-3);
  EXPECT_NEAR(u.rowwise().norm().maxCoeff(), 87.696, 1e-3);
  EXPECT_NEAR(u.row(1499).mean(), 0, 1e-12);
  EXPECT_GT((u.row(10) - u.row(0)).norm(), 1);
}

TEST(SystemsTest, RunsOnSeveralThreadsAgreeBitForBit) {
  for (const std::string_view name : SystemNames()) {
    absl::StatusOr<Matrix> runs[2];
    ParallelFor(2, [&](Index i) { runs[i] = Rows(name, 3, {"transient=.2"}); });
    ASSERT_OK(runs[0]);
    ASSERT_OK(runs[1]);
    EXPECT_EQ(*runs[0], *runs[1]) << name;
  }
}

TEST(SystemsTest, ALargerDtSamplesTheSameRun) {
  ASSERT_OK_AND_ASSIGN(const Matrix fine,
                       Rows("ks2d-travelling", 11, {"transient=1"}));
  ASSERT_OK_AND_ASSIGN(const Matrix coarse,
                       Rows("ks2d-travelling", 2, {"transient=1", "dt=1"}));
  EXPECT_EQ(coarse.row(1), fine.row(10));
}

// The values are from SciPy's DOP853 at a tolerance of 1e-13.
TEST(SystemsTest, FlowsMatchAnotherIntegrator) {
  ASSERT_OK_AND_ASSIGN(const Matrix lorenz,
                       Rows("lorenz63", 61, {"transient=0"}));
  EXPECT_TRUE(lorenz.row(60).isApprox(
      Vector{{-9.378570011, -8.357033788, 29.362325337}}, 1e-7));
  ASSERT_OK_AND_ASSIGN(const Matrix rossler,
                       Rows("rossler", 1, {"transient=60"}));
  EXPECT_TRUE(rossler.isApprox(
      Vector{{-1.008035036, -13.009093486, 0.006334826}}, 1e-7));
}

TEST(SystemsTest, LorenzSettlesOnItsFixedPointAtLowRho) {
  ASSERT_OK_AND_ASSIGN(const Matrix p,
                       Rows("lorenz63", 1, {"Rho = 7", "beta=3/2"}));
  EXPECT_TRUE(p.cwiseAbs().isApprox(Matrix{{3, 3, 6}}, 1e-9)) << p;
}

TEST(SystemsTest, NamesWhatIsWrong) {
  EXPECT_THAT(Rows("lorenz", 1), IsRejected("lorenz63, rossler"));
  EXPECT_THAT(Rows("lorenz63", 0), IsRejected("steps is 0"));
  EXPECT_THAT(Rows("lorenz63", 1, {"r=1"}), IsRejected("sigma, rho, beta, dt"));
  EXPECT_THAT(Rows("lorenz63", 1, {"rho"}), IsRejected("KEY=NUMBER"));
  EXPECT_THAT(Rows("lorenz63", 1, {"rho=2,5"}), IsRejected("'rho=2,5'"));
  EXPECT_THAT(Rows("lorenz63", 1, {"rho=1", "rho=2"}), IsRejected("twice"));
  EXPECT_THAT(Rows("lorenz63", 1, {"dt=nan"}), IsRejected("dt is nan"));
  EXPECT_THAT(Rows("ks2d-chaotic", 1, {"nu1=0"}), IsRejected("nu1 is 0"));
  EXPECT_THAT(Rows("ks2d-chaotic", 1, {"grid=8.5"}), IsRejected("whole"));
  EXPECT_THAT(Rows("ks2d-chaotic", 1, {"grid=1e9"}), IsRejected("and 2048"));
}

TEST(SystemsTest, ARunThatBlowsUpSaysWhatToChange) {
  EXPECT_THAT(Rows("ks2d-travelling", 9, {"nu1=0.01", "nu2=0.01"}),
              IsRejected("set substeps above 1, or grid above 32"));
  EXPECT_THAT(Rows("lorenz63", 9, {"dt=1", "substeps=2"}),
              IsRejected("set substeps above 2"));
}

TEST(SystemsTest, StopsWhenCancelledOrWhenTheSinkFails) {
  ASSERT_OK_AND_ASSIGN(const System system, MakeSystem("rossler"));
  int blocks = 0;
  const RowSink full = [&](ConstMatrixRef) {
    ++blocks;
    return absl::DataLossError("disk full");
  };
  const Progress cancel([](std::string_view, double) { return false; });
  EXPECT_TRUE(absl::IsCancelled(Simulate(system, 100'000, full, cancel)));
  EXPECT_EQ(blocks, 0);
  EXPECT_TRUE(absl::IsDataLoss(Simulate(system, 100'000, full)));
  EXPECT_EQ(blocks, 1);
}

}  // namespace
}  // namespace orrery
