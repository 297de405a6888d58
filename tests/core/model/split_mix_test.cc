#include "core/base/split_mix.h"

#include <set>

#include "gtest/gtest.h"

namespace orrery {
namespace {

TEST(SplitMix, GivesThePublishedValuesFromZero) {
  SplitMix engine(0, 0);
  EXPECT_EQ(engine(), 0xe220a8397b1dcdafU);
  EXPECT_EQ(engine(), 0x6e789e6aa1b965f4U);
  EXPECT_EQ(engine(), 0x06c45d188009454fU);
}

TEST(SplitMix, NeighbouringSeedsAndStreamsShareNoValue) {
  std::set<uint64_t> seen;
  for (uint64_t i = 0; i < 400; ++i) {
    SplitMix engine(i / 20, i % 20);
    for (int draw = 0; draw < 50; ++draw) seen.insert(engine());
  }
  EXPECT_EQ(seen.size(), 400 * 50);
}

}  // namespace
}  // namespace orrery
