#include "core/report/picture.h"

#include "gmock/gmock.h"

namespace orrery::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

StateLayout Shaped(std::vector<Index> shape) {
  StateLayout layout;
  layout.shape = std::move(shape);
  return layout;
}

TEST(Picture, FollowsTheShapeOfTheState) {
  EXPECT_EQ(Picture(Shaped({})).kind, Picture::kSeries);
  EXPECT_EQ(Picture(Shaped({3})).kind, Picture::kSeries);
  EXPECT_EQ(Picture(Shaped({100})).kind, Picture::kProfile);
  EXPECT_EQ(Picture(Shaped({1, 100, 1})).kind, Picture::kProfile);
  EXPECT_EQ(Picture(Shaped({20, 30})).kind, Picture::kImage);
  const Picture velocity(Shaped({2, 20, 30}));
  EXPECT_EQ(velocity.kind, Picture::kImage);
  EXPECT_THAT(velocity.parts, ElementsAre("component 0", "component 1"));
}

TEST(Picture, TakesComponentsFromTheLastAxisToo) {
  const Picture velocity(Shaped({20, 30, 2}));
  EXPECT_THAT(velocity.parts, ElementsAre("component 0", "component 1"));
  EXPECT_EQ(velocity.values[1], 2);
  EXPECT_EQ(velocity.values[velocity.cells_in_part()], 1);
}

TEST(Picture, LeavesOutAMaskedColumnAndBlanksAMaskedPoint) {
  StateLayout table = Shaped({3});
  table.names = {"lift", "empty", "drag"};
  table.masked = {1};
  EXPECT_THAT(Picture(table).parts, ElementsAre("lift", "drag"));
  EXPECT_THAT(Picture(table).values, ElementsAre(0, 1));

  StateLayout field = Shaped({4, 2});
  field.axes = {{"y"}, {"x"}};
  field.masked = {0, 5};
  EXPECT_THAT(Picture(field).cells, ElementsAre(-1, 0, 1, 2, 3, -1, 4, 5));
}

TEST(Picture, PutsLatitudeUpInEitherOrder) {
  StateLayout layout = Shaped({4, 2});
  layout.axes = {{"lon", "degrees_east", {0, 90, 180, 270}},
                 {"lat", "degrees_north", {45, -45}}};
  const Picture picture(layout);
  EXPECT_EQ(picture.y, layout.axes[1]);
  EXPECT_THAT(picture.values, ElementsAre(0, 2, 4, 6, 1, 3, 5, 7));
}

TEST(Picture, CountsPointsWhereCoordinatesDoNotRun) {
  StateLayout layout = Shaped({4, 4});
  layout.axes = {{"x", "m", {340, 350, 0, 10}}};
  EXPECT_EQ(Picture(layout).x, (StateAxis{"x", "index", {0, 1, 2, 3}}));
}

TEST(Picture, SplitsAComplexState) {
  StateLayout layout = Shaped({2});
  layout.names = {"a", "b"};
  layout.complex = true;
  EXPECT_THAT(Picture(layout).parts,
              ElementsAre("Re a", "Im a", "Re b", "Im b"));
  EXPECT_THAT(Picture(layout).values, ElementsAre(0, 1, 2, 3));
}

TEST(Picture, CutsAVolumeInTheMiddle) {
  const Picture picture(Shaped({9, 5, 6}));
  EXPECT_EQ(picture.values.front(), 4 * 30);
  EXPECT_EQ(picture.values.back(), 5 * 30 - 1);
  EXPECT_THAT(picture.note, HasSubstr("axis 1 = 4"));
}

TEST(Picture, IsBoundedAndSpansAHugeState) {
  for (const std::vector<Index>& shape : std::vector<std::vector<Index>>{
           {100'000'000}, {4000, 4000}, {3, 200, 500, 500}, {5, 1'000'000}}) {
    const Picture picture(Shaped(shape));
    EXPECT_LE(picture.values.size(), 1 << 14);
    EXPECT_GT(picture.x.coordinates.back(), 0.97 * shape.back());
    EXPECT_THAT(picture.note, HasSubstr("is drawn"));
    if (picture.kind == Picture::kImage) {
      EXPECT_GE(picture.y.coordinates.size(), 5);
    }
  }
}

}  // namespace
}  // namespace orrery::report
