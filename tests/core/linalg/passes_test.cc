// Each pass against the same sum written with whole matrices.

#include "core/linalg/passes.h"

#include "core/base/random.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

// Short, middling and long rows take different paths.
class PassesTest : public testing::TestWithParam<std::pair<Index, Index>> {
 protected:
  PassesTest() {
    for (Index i = 0; i < all.rows(); ++i) {
      if (i % 7 != 3) rows.push_back(i);
    }
    x = all(rows, Eigen::all).rowwise() - center;
  }

  CenteredRows Centered() const { return {data, rows, center, quiet, ""}; }

  Random random{5};
  const Matrix all = random.Normal(GetParam().first, GetParam().second);
  const Snapshots data{all};
  const Vector center = random.Normal(1, all.cols());
  const Matrix three = random.Normal(3, all.cols());
  const Progress quiet;
  std::vector<Index> rows;
  Matrix x;
};

INSTANTIATE_TEST_SUITE_P(, PassesTest,
                         testing::Values(std::pair(5000, 3),
                                         std::pair(130, 2100),
                                         std::pair(6, 34'000)));

TEST_P(PassesTest, Projects) {
  const Matrix expected = x.lazyProduct(three.transpose());
  ASSERT_OK_AND_ASSIGN(const auto projection, Centered().Project(three));
  EXPECT_TRUE(projection.coordinates.isApprox(expected, 1e-13));
  EXPECT_TRUE(projection.squared_norms.isApprox(
      x.rowwise().squaredNorm().transpose(), 1e-13));
  EXPECT_TRUE(Centered().ProjectToFloats(three, 2)->cast<double>().isApprox(
      2 * expected, 1e-5));
  EXPECT_TRUE(
      Centered().ProjectToFloats({}, 2)->cast<double>().isApprox(2 * x, 1e-6));
}

TEST_P(PassesTest, PicksValues) {
  const std::vector<Index> cols = {2, 0, all.cols() - 1};
  EXPECT_EQ(*PickValues(data, rows, cols), all(rows, cols));
}

TEST_P(PassesTest, SumsOverRows) {
  const Matrix amounts = random.Normal(x.rows(), 2);
  EXPECT_TRUE(Centered().Combine(amounts)->isApprox(
      amounts.transpose().lazyProduct(x), 1e-13));
  ASSERT_OK_AND_ASSIGN(const Matrix sums, Centered().ColumnSums());
  EXPECT_TRUE(sums.row(0).isApprox(x.colwise().sum(), 1e-13));
  EXPECT_TRUE(sums.row(1).isApprox(x.colwise().squaredNorm(), 1e-13));

  std::vector<Index> groups;
  GroupSums expected = {Matrix::Zero(3, all.cols())};
  for (const Index row : rows) {
    const Index k = groups.emplace_back(random.Below(3));
    expected.sums.row(k) += all.row(row) - three.row(k);
    expected.squares += (all.row(row) - three.row(k)).squaredNorm();
  }
  ASSERT_OK_AND_ASSIGN(const GroupSums found,
                       SumByGroup(data, rows, groups, three, {quiet, ""}));
  EXPECT_TRUE(found.sums.isApprox(expected.sums, 1e-13));
  EXPECT_NEAR(found.squares / expected.squares, 1, 1e-13);
}

TEST_P(PassesTest, ComparesRows) {
  Index seen = 0;
  ASSERT_OK(ForEachDistances(
      data, rows, three, {quiet, ""},
      [&](Range positions, const Matrix& squares) {
        for (Index i = 0; i < positions.size(); ++i, ++seen) {
          const Vector expected =
              (three.rowwise() - all.row(rows[seen])).rowwise().squaredNorm();
          EXPECT_TRUE(squares.row(i).isApprox(expected, 1e-13));
        }
      }));
  EXPECT_EQ(seen, std::ssize(rows));

  rows.resize(5);
  ASSERT_OK_AND_ASSIGN(const Matrix lower, Centered().RowGram());
  const Matrix gram = lower.selfadjointView<Eigen::Lower>();
  EXPECT_TRUE(
      gram.isApprox(x.topRows(5).lazyProduct(x.topRows(5).transpose()), 1e-13));
}

TEST_P(PassesTest, NamesTheFirstValueThatIsNotFinite) {
  Matrix spoiled = all;
  spoiled(1, 0) = 1e200;  // Only its square is not.
  spoiled(4, 2) = NAN;
  spoiled(5, 1) = INFINITY;
  EXPECT_THAT(CheckAllFinite(Snapshots(spoiled)),
              IsRejected("row 4, column 2"));
  EXPECT_EQ(CheckAllFinite(data), absl::OkStatus());
}

}  // namespace
}  // namespace orrery
