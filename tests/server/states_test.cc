#include "server/service/states.h"

#include <cmath>

#include "core/data/select.h"
#include "proto/wire/tensor.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

StateLayout Shaped(std::vector<Index> shape,
                   std::vector<std::string> names = {},
                   std::vector<Index> masked = {}) {
  StateLayout layout;
  layout.shape = std::move(shape);
  layout.names = std::move(names);
  layout.masked = std::move(masked);
  return layout;
}

// Value j of row i is 100 i + j.
Snapshots Counting(const StateLayout& layout, Index rows = 2) {
  const Matrix values = Matrix::NullaryExpr(
      rows, layout.size(), [](Index i, Index j) { return 100.0 * i + j; });
  return *Snapshots::Create(layout, {{MakeSource(values), "a.npy"}});
}

Matrix All(const Snapshots& data) { return *data.Read({0, data.rows()}); }

TEST(Conform, MatchesNamedColumnsByName) {
  const Snapshots data = Counting(Shaped({3}, {"z", "spare", "x"}));
  ASSERT_OK_AND_ASSIGN(const Snapshots matched,
                       Conform(data, Shaped({2}, {"x", "z"}), "m@1"));
  EXPECT_EQ(All(matched), Matrix({{2, 0}, {102, 100}}));
  EXPECT_THAT(Conform(data, Shaped({2}, {"x", "y"}), "m@1"),
              IsRejected("m@1 needs the column 'y'"));
}

TEST(Conform, MovesMasksWithTheirVariables) {
  // u = (0, -, 1) and v = (-, 2, 3).
  const Snapshots data = Counting(Shaped({2, 3}, {"u", "v"}, {1, 3}), 1);
  ASSERT_OK_AND_ASSIGN(const Snapshots matched,
                       Conform(data, Shaped({2, 3}, {"v", "u"}, {0, 4}), "m"));
  EXPECT_EQ(All(matched), Matrix({{2, 3, 0, 1}}));
  EXPECT_EQ(*matched.Gather(std::vector<Index>{0}, {1, 3}), Matrix({{3, 0}}));
  EXPECT_THAT(Conform(data, Shaped({2, 3}, {"u", "v"}, {1, 4}), "m"),
              IsRejected("column 3 (point 1, 0) is missing"));
}

TEST(Conform, NamesBothSizesAndHintsAtATranspose) {
  const Snapshots data = Counting(Shaped({5}), 3);
  EXPECT_THAT(Conform(data, Shaped({4}), "m@1"),
              IsRejected("a.npy has 5 values, but a state of m@1 has 4"));
  EXPECT_THAT(Conform(data, Shaped({4}), "m@1"),
              testing::Not(IsRejected("transpose")));
  EXPECT_THAT(Conform(data, Shaped({3}), "m@1"), IsRejected("transpose"));
}

TEST(Conform, TakesAFlattenedFieldButNotATransposedOne) {
  ASSERT_OK(Conform(Counting(Shaped({6})), Shaped({2, 3}), "m"));
  EXPECT_THAT(Conform(Counting(Shaped({3, 2})), Shaped({2, 3}), "m"),
              IsRejected("shape (3, 2)"));
}

TEST(Join, KeepsTrajectoriesApartAndRefusesAnotherStep) {
  const Snapshots unknown(Matrix::Ones(3, 2));
  const Snapshots fine(Matrix::Ones(2, 2), 0.1);
  ASSERT_OK_AND_ASSIGN(const Snapshots both, Join({unknown, fine}));
  EXPECT_THAT(both.extents(), testing::ElementsAre(Range{0, 3}, Range{3, 5}));
  EXPECT_EQ(both.layout().dt, 0.1);
  EXPECT_THAT(Join({unknown, fine, Snapshots(Matrix::Ones(2, 2), 0.2)}),
              IsRejected("dt = 0.2"));
}

TEST(States, MaskedComplexFieldsGoOutAndComeBack) {
  StateLayout layout = Shaped({2, 2}, {}, {1});
  layout.complex = true;
  const Matrix values = All(Counting(layout));
  const v1::Tensor states = WriteStates(values, layout);
  EXPECT_THAT(states.shape(), testing::ElementsAre(2, 2, 2));
  EXPECT_EQ(states.type(), v1::Tensor::COMPLEX128);
  const Matrix fields = *ToMatrix(states);
  EXPECT_TRUE(std::isnan(fields(0, 2)) && std::isnan(fields(0, 3)));
  EXPECT_EQ(fields(1, 4), 102);
  EXPECT_EQ(All(*ReadStates(states, layout, "m")), values);
}

TEST(States, RefusesTensorsThatLie) {
  v1::Tensor tensor = ToTensor(Matrix::Ones(1, 2));
  tensor.set_shape(0, 1 << 30);
  EXPECT_THAT(ReadStates(tensor, Shaped({2}), "m"), IsRejected("but has 16"));
  tensor.set_shape(0, INT64_MAX);
  EXPECT_THAT(ReadStates(tensor, Shaped({2}), "m"), IsRejected("impossible"));
  EXPECT_THAT(ReadStates(ToTensor(Matrix(0, 2)), Shaped({2}), "m"),
              IsRejected("no states"));
}

TEST(Select, RowsKeepTheirNumbersInTheFile) {
  const Snapshots data = Counting(Shaped({1}), 10);
  const Snapshots odd = *Snapshots::Create(
      data.layout(), {SelectRows(data.trajectories()[0], {1, 8}, 2)});
  Matrix buffer;
  EXPECT_EQ(All(odd), Matrix({{100}, {300}, {500}, {700}}));
  EXPECT_EQ(Matrix(*odd.Read({0, 4}, {0, 1}, buffer)), All(odd));
  EXPECT_EQ(RowsEndingAt(odd, 2, 1).DescribeRow(0), "row 5 of a.npy");
  // History never reaches into the trajectory before.
  EXPECT_EQ(All(RowsEndingAt(*Join({data, odd}), 11, 5)),
            Matrix({{100}, {300}}));
}

}  // namespace
}  // namespace orrery
