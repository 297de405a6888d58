#ifndef ORRERY_CORE_DATA_ROW_CLOCK_H_
#define ORRERY_CORE_DATA_ROW_CLOCK_H_

#include <optional>
#include <span>
#include <string>

#include "core/base/matrix.h"
#include "core/data/calendar.h"
#include "core/data/layout.h"

namespace orrery {

// When the evenly spaced rows of a trajectory were taken, as its source counts
// time. Results go on from it.
struct RowClock {
  double start = 0;  // The time of row 0.
  double step = 0;   // The mean time between rows; 0 if there is only one.
  std::string unit = {};
  // If the times are dates: their calendar, and the instant of time 0.
  std::optional<CalendarKind> calendar = {};
  double epoch = 0;
  // If the rows are whole months apart: how many. Each then keeps its distance
  // from the point that is this share into its month, such as its end.
  Index months = 0;
  double month_share = 0;

  double TimeOf(Index row) const;
  // Between times and instants. Only for dates.
  double InstantAt(double time) const;
  double TimeAt(double instant) const;
  // As many as FormatInstant needs to tell the rows' dates.
  int Decimals() const;
  // The date of a time, such as "2024-01-31 13:00:00". Only for dates.
  std::string Format(double time, int decimals) const;

  // The clock of every `every`-th row from `row` on.
  RowClock From(Index row, Index every = 1) const;
  // The clock of a run that starts at row 0 and takes steps of `dt`, in
  // `dt_unit`. Steps of about whole months keep to the calendar.
  RowClock InStepsOf(double dt, const std::string& dt_unit) const;

  // With the start, step and months of `times`, which rise by about `dt`.
  RowClock SetTo(std::span<const double> times, std::optional<double> dt) const;

  bool operator==(const RowClock&) const = default;
};

// The clock of every `every`-th step after row 0 of `start`, if that is known.
// A step spans `rows` rows of the `model`'s training data.
std::optional<RowClock> ClockOfRun(const std::optional<RowClock>& start,
                                   const StateLayout& model, double rows,
                                   Index every);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_ROW_CLOCK_H_
