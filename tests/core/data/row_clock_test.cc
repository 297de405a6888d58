#include "core/data/row_clock.h"

#include <chrono>

#include "core/base/random.h"
#include "gtest/gtest.h"

namespace orrery {
namespace {

using enum CalendarKind;

double InstantOf(int year, int month, int day, double hours = 0) {
  const std::chrono::sys_days date = std::chrono::year(year) / month / day;
  return 86400 * static_cast<double>(date.time_since_epoch().count()) +
         3600 * hours;
}

RowClock DatedBy(const std::vector<double>& instants) {
  const double step = (instants.back() - instants[0]) /
                      static_cast<double>(instants.size() - 1);
  return RowClock{.unit = "s", .calendar = kProlepticGregorian}.SetTo(instants,
                                                                      step);
}

std::string DateOfRow(const RowClock& clock, Index row) {
  return clock.Format(clock.TimeOf(row), clock.Decimals());
}

TEST(Calendars, AgreeWithTheStandardLibraryAndUndoThemselves) {
  Random random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto day = static_cast<int>(2e6 * (random.Uniform() - 0.5));
    const std::chrono::year_month_day truth{
        std::chrono::sys_days(std::chrono::days(day))};
    const Date date =
        DateAt(kProlepticGregorian, 86400.0 * day + 7).value_or(Date());
    EXPECT_EQ(date.year, static_cast<int>(truth.year()));
    EXPECT_EQ(date.month, static_cast<unsigned>(truth.month()));
    EXPECT_EQ(date.day, static_cast<unsigned>(truth.day()));
    EXPECT_EQ(date.seconds, 7);
    for (const CalendarKind kind :
         {kStandard, kJulian, kNoLeap, kAllLeap, k360Day}) {
      const Date own = DateAt(kind, 86400.0 * day).value_or(Date());
      EXPECT_EQ(
          DayNumber(kind, static_cast<double>(own.year), own.month, own.day),
          day);
    }
  }
}

TEST(Calendars, EachHasItsOwnDayAfter) {
  const auto after = [](CalendarKind kind, int year, int month, int day) {
    return FormatInstant(kind, 86400 * (DayNumber(kind, year, month, day) + 1),
                         -1);
  };
  EXPECT_EQ(after(kStandard, 1582, 10, 4), "1582-10-15");
  EXPECT_EQ(after(kProlepticGregorian, 1582, 10, 4), "1582-10-05");
  EXPECT_EQ(after(kStandard, 1900, 2, 28), "1900-03-01");
  EXPECT_EQ(after(kJulian, 1900, 2, 28), "1900-02-29");
  EXPECT_EQ(after(kNoLeap, 2000, 2, 28), "2000-03-01");
  EXPECT_EQ(after(kAllLeap, 2001, 2, 28), "2001-02-29");
  EXPECT_EQ(after(k360Day, 2001, 2, 29), "2001-02-30");
  EXPECT_EQ(FormatInstant(kStandard, 86399.9996, 3), "1970-01-02 00:00:00.000");
  EXPECT_EQ(FormatInstant(kStandard, 1e300, 0), "NaT");
}

TEST(RowClock, MonthsKeepTheirStartMiddleOrEnd) {
  const RowClock starts = DatedBy(
      {InstantOf(2023, 10, 1), InstantOf(2023, 11, 1), InstantOf(2023, 12, 1)});
  EXPECT_EQ(DateOfRow(starts, 5), "2024-03-01");
  EXPECT_EQ(DateOfRow(starts, 1202), "2123-12-01");
  EXPECT_EQ(DateOfRow(starts.From(1, 3), 2), "2024-05-01");
  const RowClock ends =
      DatedBy({InstantOf(2023, 9, 30), InstantOf(2023, 10, 31),
               InstantOf(2023, 11, 30)});
  EXPECT_EQ(DateOfRow(ends, 5), "2024-02-29");
  EXPECT_EQ(DateOfRow(ends, 6), "2024-03-31");
  const RowClock middles =
      DatedBy({InstantOf(2023, 1, 16, 12), InstantOf(2023, 2, 15),
               InstantOf(2023, 3, 16, 12)});
  EXPECT_EQ(DateOfRow(middles, 13), "2024-02-15 12:00:00");
  const RowClock fifteenths =
      DatedBy({InstantOf(2022, 12, 15), InstantOf(2023, 1, 15),
               InstantOf(2023, 2, 15)});
  EXPECT_EQ(DateOfRow(fifteenths, 3), "2023-03-15");
  const RowClock years = DatedBy(
      {InstantOf(2021, 7, 1), InstantOf(2022, 7, 1), InstantOf(2023, 7, 1)});
  EXPECT_EQ(DateOfRow(years, 3), "2024-07-01");
}

TEST(RowClock, StepsOfThirtyDaysAreNoMonths) {
  const double first = InstantOf(2023, 1, 1);
  const RowClock clock =
      DatedBy({first, first + 30 * 86400, first + 60 * 86400});
  EXPECT_EQ(DateOfRow(clock, 12), "2023-12-27");
}

TEST(RowClock, ARunFromOneDateTakesTheModelsStep) {
  StateLayout model;
  model.dt = 30.4331;
  model.time_unit = "days";
  const RowClock one = {InstantOf(2024, 1, 31), 0, "s", kProlepticGregorian};
  EXPECT_EQ(DateOfRow(ClockOfRun(one, model, 1, 1).value_or(one), 0),
            "2024-02-29");
  EXPECT_EQ(DateOfRow(ClockOfRun(one, model, 2, 3).value_or(one), 1),
            "2025-01-31");
  model.dt = 0.25;
  EXPECT_EQ(DateOfRow(ClockOfRun(one, model, 1, 1).value_or(one), 0),
            "2024-01-31 06:00:00");
  EXPECT_FALSE(ClockOfRun(one, StateLayout(), 1, 1).has_value());
}

TEST(RowClock, AUnitOfMonthsCountsTheCalendarsOwn) {
  const RowClock clock = {14, 1, "months", kStandard, InstantOf(1960, 1, 1)};
  EXPECT_EQ(DateOfRow(clock, 0), "1961-03-01");
  EXPECT_DOUBLE_EQ(clock.TimeAt(InstantOf(1962, 1, 1)), 24);
}

}  // namespace
}  // namespace orrery
