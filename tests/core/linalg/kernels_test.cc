#include "core/linalg/kernels.h"

#include <algorithm>

#include "core/base/random.h"
#include "core/linalg/quadratic_map.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"

namespace orrery {
namespace {

// Once for each instruction set of this processor, against plain loops.
class KernelsTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam() | HWY_SCALAR | HWY_EMU128);
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Random random{1};
};

INSTANTIATE_TEST_SUITE_P(, KernelsTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) {
                           return hwy::TargetName(target.param);
                         });

TEST_P(KernelsTest, NarrowProductsMatchAtEveryShape) {
  for (int trial = 0; trial < 30; ++trial) {
    const Matrix a = random.Normal(1 + random.Below(15), 1 + random.Below(270));
    const Matrix b = random.Normal(a.cols() + 3, 1 + random.Below(90));
    const Matrix expected = a.lazyProduct(b.bottomRows(a.cols()));
    Matrix precise;
    NarrowMatrix<double>(b).Apply(a, precise, 3);
    EXPECT_TRUE(precise.leftCols(b.cols()).isApprox(expected, 1e-13));
    FloatMatrix rounded;
    NarrowMatrix<float>(b).Apply(FloatMatrix(a.cast<float>()), rounded, 3);
    EXPECT_TRUE(
        rounded.leftCols(b.cols()).cast<double>().isApprox(expected, 1e-5));
  }
}

TEST_P(KernelsTest, QuadraticMapsMatchAtEveryShapeAndRowByRow) {
  for (int trial = 0; trial < 30; ++trial) {
    const Matrix a = random.Normal(1 + random.Below(15), 1 + random.Below(20));
    const Index r = a.cols();
    const Index products = trial % 3 == 0 ? 0 : r * (r + 1) / 2;
    const Matrix terms = random.Normal(1 + r + products, 1 + random.Below(90));
    Matrix expected = a.lazyProduct(terms.middleRows(1, r));
    expected.rowwise() += terms.row(0);
    for (Index j = 0, term = 1 + r; term < terms.rows(); ++j) {
      for (Index i = 0; i <= j; ++i) {
        expected +=
            a.col(i).cwiseProduct(a.col(j)).lazyProduct(terms.row(term++));
      }
    }
    const QuadraticMap map(terms);
    EXPECT_TRUE(map.coefficients() == terms);
    QuadraticMap::Lines space;
    const Matrix found = map.Apply(a, space);
    EXPECT_TRUE(found.isApprox(expected, 1e-13));
    EXPECT_TRUE(map.Apply(a.topRows(1), space) == found.topRows(1));
  }
}

TEST_P(KernelsTest, FindsTheTwoNearestCenters) {
  for (int trial = 0; trial < 100; ++trial) {
    const Matrix centers =
        random.Normal(2 + random.Below(40), 1 + random.Below(150));
    const Vector x = random.Normal(1, centers.cols());
    Vector expected = (centers.rowwise() - x).rowwise().squaredNorm();
    Vector found(centers.rows());
    SquaredDistances(x.data(), centers, found.data());
    EXPECT_TRUE(found.isApprox(expected, 1e-13));

    const CenterTable table(centers.cast<float>());
    std::vector<float> scratch(table.padded_size());
    const Eigen::RowVectorXf rounded = x.cast<float>();
    const auto nearest = table.FindNearest(rounded.data(), scratch.data());
    const double own = expected[nearest.center];
    std::sort(expected.begin(), expected.end());
    EXPECT_EQ(own, expected[0]);
    EXPECT_NEAR(nearest.first, expected[0], 1e-5 * (1 + expected[0]));
    EXPECT_NEAR(nearest.second, expected[1], 1e-5 * (1 + expected[1]));
  }
}

TEST_P(KernelsTest, CentersBeforeItRounds) {
  const Matrix offsets = random.Normal(3, 21);
  const Vector origin = Vector::Constant(21, 1e8);
  const Matrix x = offsets.rowwise() + origin;
  FloatMatrix centered(3, 21);
  CenterRows(x, origin.data(), 2, centered.data());
  EXPECT_TRUE(centered.cast<double>().isApprox(2 * offsets, 1e-6));
  Vector sum = Vector::Ones(21);
  EXPECT_NEAR(AddDeviation(x.data(), origin.data(), 21, sum.data()),
              offsets.row(0).squaredNorm(), 1e-6);
  EXPECT_TRUE((sum - Vector::Ones(21)).isApprox(offsets.row(0), 1e-6));
}

TEST_P(KernelsTest, AddsFloatsInFullPrecision) {
  for (const Index n : {0, 3, 16, 21}) {
    const FloatMatrix x = random.Normal(1, n).cast<float>();
    const Vector before = random.Normal(1, n + 1);
    Vector sum = before;
    AddScaled(x.data(), n, 0.1, sum.data());
    for (Index j = 0; j < n; ++j)
      EXPECT_NEAR(sum[j], before[j] + 0.1 * x(0, j), 1e-15);
    EXPECT_EQ(sum[n], before[n]);
  }
}

}  // namespace
}  // namespace orrery
