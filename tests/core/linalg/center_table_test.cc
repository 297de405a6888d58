#include "core/base/random.h"
#include "core/linalg/kernels.h"
#include "gtest/gtest.h"

namespace orrery {
namespace {

TEST(CenterTable, ManyRowsAtOnceFindWhatAPlainSearchDoes) {
  Random random(2);
  for (const Index width : {1, 3, 8, 9}) {
    const FloatMatrix centers = random.Normal(21, width).cast<float>();
    const FloatMatrix rows = random.Normal(50, width + 1).cast<float>();
    const std::vector<Index> listed = random.Stratified(rows.rows(), 37);
    const auto found =
        CenterTable(centers).FindNearest(rows.leftCols(width), listed);
    ASSERT_EQ(found.size(), listed.size());
    for (size_t i = 0; i < listed.size(); ++i) {
      Eigen::VectorXf squares =
          (centers.rowwise() - rows.row(listed[i]).head(width))
              .rowwise()
              .squaredNorm();
      Index nearest = 0;
      EXPECT_NEAR(found[i].first, squares.minCoeff(&nearest), 1e-4);
      EXPECT_EQ(found[i].center, nearest);
      squares[nearest] = 1e9;
      EXPECT_NEAR(found[i].second, squares.minCoeff(), 1e-4);
    }
  }
}

}  // namespace
}  // namespace orrery
