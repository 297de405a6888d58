#include "core/linalg/decompose.h"

#include "core/base/random.h"
#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

TEST(BlasTest, ProductsMatchAcrossBlockBorders) {
  Random random(2);
  const Matrix a = random.Normal(520, 3);
  const Matrix b = random.Normal(3, 515);
  const Matrix expected = a.lazyProduct(b);
  EXPECT_TRUE(Times(a, b).isApprox(expected));
  EXPECT_TRUE(TimesTransposed(a, b.transpose()).isApprox(expected));
  EXPECT_TRUE(TransposedTimes(a.transpose(), b).isApprox(expected));
  Matrix gram = Matrix::Zero(515, 515);
  AddColumnGram(b, gram);
  EXPECT_TRUE(gram.isApprox(
      Matrix(TransposedTimes(b, b).triangularView<Eigen::Lower>())));
}

TEST(DecomposeTest, MultipliesSomeColumnsByATriangle) {
  const Matrix upper = Random(1).Normal(30, 30).triangularView<Eigen::Upper>();
  Matrix a = Random(2).Normal(7, 33);
  Matrix expected = a;
  expected.leftCols(30) = a.leftCols(30).lazyProduct(upper);
  MultiplyByUpper(a.leftCols(30), upper);
  EXPECT_TRUE(a.isApprox(expected));
}

TEST(DecomposeTest, EigenvectorsSatisfyTheirEquation) {
  const Matrix root = Random(3).Normal(20, 20);
  const Matrix a = TransposedTimes(root, root);
  ASSERT_OK_AND_ASSIGN(const SymmetricEigen eigen,
                       DecomposeSymmetric(a.triangularView<Eigen::Lower>()));
  EXPECT_TRUE(std::is_sorted(eigen.values.begin(), eigen.values.end(),
                             std::greater<>()));
  EXPECT_TRUE(Times(eigen.vectors, a)
                  .isApprox(eigen.values.asDiagonal() * eigen.vectors));
}

TEST(DecomposeTest, SolvesPositiveDefiniteSystemsOfSeveralPanels) {
  Random random(4);
  const Matrix root = random.Normal(700, 600);
  const Matrix a = TransposedTimes(root, root);
  const Matrix planted = random.Normal(600, 3);
  const auto x = SolvePositiveDefinite(a.triangularView<Eigen::Lower>(),
                                       Times(a, planted));
  ASSERT_TRUE(x.has_value());
  EXPECT_TRUE(x->isApprox(planted, 1e-9));
  EXPECT_FALSE(SolvePositiveDefinite(Matrix{{1, 0}, {2, 1}}, Matrix::Ones(2, 1))
                   .has_value());
}

TEST(DecomposeTest, OrthonormalizesEvenDependentRows) {
  Matrix rows = Random(5).Normal(4, 30);
  const Vector first = rows.row(0).normalized();
  rows.row(2) = 3 * rows.row(1);
  OrthonormalizeRows(rows);
  EXPECT_TRUE(TimesTransposed(rows, rows).isIdentity(1e-13));
  EXPECT_TRUE(rows.row(0).isApprox(first));
}

TEST(ParallelTest, ReportsTheErrorOfTheLowestIndex) {
  const absl::Status status = TryParallelFor(1000, [](Index i) {
    return i % 100 == 17 ? InvalidArgument("part {}.", i) : absl::OkStatus();
  });
  EXPECT_THAT(status, IsRejected("part 17."));
}

}  // namespace
}  // namespace orrery
