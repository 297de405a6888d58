#include "core/formats/common/units.h"

#include "gtest/gtest.h"

namespace orrery {
namespace {

TEST(Units, AreComparedByMeaning) {
  for (const auto& [a, b] : {std::pair("K", "kelvin"),
                             {"degC", "degrees Celsius"},
                             {"°C", "deg_C"},
                             {"m/s", "m s-1"},
                             {"m s**-1", "m.s^-1"},
                             {"hPa", "mbar"},
                             {"Pa", "N/m2"},
                             {"widgets per day", "widgets_per_day"}}) {
    EXPECT_TRUE(SameUnit(a, b)) << a << " and " << b;
  }
  for (const auto& [a, b] : {std::pair("K", "degC"),
                             {"mPa", "MPa"},
                             {"ms", "m s"},
                             {"s", "Hz"},
                             {"Hz", "rad/s"},
                             {"m", "kg"},
                             {"m", "widgets"},
                             {"m", "(((^"},
                             {"m", ""}}) {
    EXPECT_FALSE(SameUnit(a, b)) << a << " and " << b;
  }
}

}  // namespace
}  // namespace orrery
