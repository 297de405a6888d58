#include "core/data/snapshots.h"

#include <limits>

#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

// Rows 0 to 2 come from a.npy; rows 3 and 4 are rows 10 and 15 of b.npy.
Snapshots TwoTrajectories(double last_value = 10) {
  StateLayout layout;
  layout.shape = {2};
  layout.names = {"lift", "drag"};
  return *Snapshots::Create(
      layout, {{MakeSource(Matrix{{1, 2}, {3, 4}, {5, 6}}), "a.npy"},
               {MakeSource(Matrix{{7, 8}, {9, last_value}}), "b.npy", 10, 5}});
}

TEST(SnapshotsTest, ReadsInPlaceWithinATrajectoryAndCopiesAcrossASeam) {
  const Snapshots data = TwoTrajectories();
  Matrix buffer;
  ASSERT_OK_AND_ASSIGN(const MatrixView within,
                       data.Read({3, 5}, {1, 2}, buffer));
  EXPECT_EQ(within, (Matrix{{8}, {10}}));
  EXPECT_EQ(buffer.size(), 0);
  ASSERT_OK_AND_ASSIGN(const MatrixView across,
                       data.Read({2, 4}, {0, 2}, buffer));
  EXPECT_EQ(across, (Matrix{{5, 6}, {7, 8}}));
}

TEST(SnapshotsTest, GathersScaledRows) {
  const Snapshots data = TwoTrajectories().Scaled(Vector{{10, -1}});
  ASSERT_OK_AND_ASSIGN(const Matrix rows,
                       data.Gather(std::vector<Index>{4, 2, 3}, {0, 2}));
  EXPECT_EQ(rows, (Matrix{{90, -10}, {50, -6}, {70, -8}}));
}

TEST(SnapshotsTest, NamesANaNAsItsFileCountsRows) {
  const Snapshots data =
      TwoTrajectories(std::numeric_limits<double>::quiet_NaN());
  ASSERT_OK(data.CheckFinite({0, 4}));
  EXPECT_THAT(data.CheckFinite({0, 5}),
              IsRejected("row 15 of b.npy, column 'drag' is NaN"));
}

TEST(SnapshotsTest, RefusesAnEmptyTrajectory) {
  EXPECT_THAT(Snapshots::Create({}, {{MakeSource(Matrix(0, 1)), "a.npy"}}),
              IsRejected("a.npy has no snapshots"));
}

TEST(StateLayoutTest, FindsThePointOfAValuePastMaskedOnes) {
  StateLayout layout;
  layout.shape = {2, 3};
  layout.masked = {0, 3};
  EXPECT_EQ(layout.size(), 4);
  EXPECT_EQ(layout.DescribeValue(2), "column 4 (point 1, 1)");
}

}  // namespace
}  // namespace orrery
