#include "core/data/row_clock.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace orrery {
namespace {

// The rows from each end that decide whether steps are months.
constexpr Index kRowsToCompare = 48;

double MonthOf(CalendarKind calendar, double instant) {
  return std::floor(MonthsAt(calendar, instant));
}

// The whole months that a step of `seconds` may span, or 0.
Index WholeMonthsIn(double seconds) {
  const double months = std::round(seconds / kSecondsInAMonth);
  const bool near =
      std::abs(seconds - months * kSecondsInAMonth) < 2.5 * kSecondsInADay;
  return near && months < 1e6 ? static_cast<Index>(months) : 0;
}

// What one date suggests: the end of its month, the middle, or else the start.
double LikelyShare(CalendarKind calendar, double instant) {
  const double month = MonthOf(calendar, instant);
  if (StartOfMonth(calendar, month + 1) - instant <= kSecondsInADay) return 1;
  return instant == InstantInMonths(calendar, month + 0.5) ? 0.5 : 0;
}

}  // namespace

// A unit of months or years counts the calendar's own, whatever their length.
double RowClock::InstantAt(double time) const {
  const double seconds = SecondsIn(unit).value_or(1);
  if (!calendar || seconds < kSecondsInAMonth) return epoch + time * seconds;
  return InstantInMonths(*calendar, MonthsAt(*calendar, epoch) +
                                        time * (seconds / kSecondsInAMonth));
}

double RowClock::TimeAt(double instant) const {
  const double seconds = SecondsIn(unit).value_or(1);
  if (!calendar || seconds < kSecondsInAMonth)
    return (instant - epoch) / seconds;
  return (MonthsAt(*calendar, instant) - MonthsAt(*calendar, epoch)) /
         (seconds / kSecondsInAMonth);
}

double RowClock::TimeOf(Index row) const {
  const auto rows = static_cast<double>(row);
  if (months == 0 || !calendar || row == 0) return start + rows * step;
  const double first = InstantAt(start);
  const double from = MonthOf(*calendar, first);
  const double to = from + rows * static_cast<double>(months);
  const double instant = InstantInMonths(*calendar, to + month_share) + first -
                         InstantInMonths(*calendar, from + month_share);
  // The 30th of February is its last day.
  const double over = instant - StartOfMonth(*calendar, to + 1);
  return TimeAt(instant - std::max(0.0, std::floor(over / kSecondsInADay) + 1) *
                              kSecondsInADay);
}

int RowClock::Decimals() const {
  const double seconds = step * SecondsIn(unit).value_or(1);
  const auto on_ticks = [&](double tick, double slack) {
    return (step == 0 || seconds > tick - slack) &&
           std::ranges::all_of(std::array{0, 1, 2, 3}, [&](Index row) {
             return std::abs(std::remainder(InstantAt(TimeOf(row)), tick)) <
                    slack;
           });
  };
  if (on_ticks(kSecondsInADay, 1e-4)) return -1;
  // Against steps of a minute or more, a fraction of a second is round-off.
  if (on_ticks(1, 1e-5) || seconds >= 60) return 0;
  return on_ticks(1e-3, 1e-6) ? 3 : 6;
}

std::string RowClock::Format(double time, int decimals) const {
  if (calendar != CalendarKind::kUtc) {
    return FormatInstant(calendar.value_or(CalendarKind::kStandard),
                         InstantAt(time), decimals);
  }
  return FormatInstant(CalendarKind::kUtc, InstantAt(time),
                       std::max(0, decimals)) +
         "+00:00";
}

RowClock RowClock::From(Index row, Index every) const {
  RowClock clock = *this;
  clock.start = TimeOf(row);
  clock.step *= static_cast<double>(every);
  clock.months = every < (Index{1} << 30) / (months + 1) ? months * every : 0;
  return clock;
}

RowClock RowClock::InStepsOf(double dt, const std::string& dt_unit) const {
  const std::optional<double> own = SecondsIn(unit);
  const std::optional<double> given = SecondsIn(dt_unit);
  RowClock clock = *this;
  clock.step = own && given ? dt * (*given / *own) : dt;
  clock.months = 0;
  const double seconds = clock.step * own.value_or(0);
  const Index whole = WholeMonthsIn(seconds);
  if (!calendar || whole == 0) return clock;
  if (own >= kSecondsInAMonth) {
    clock.step = static_cast<double>(whole) * (kSecondsInAMonth / *own);
  } else if (months > 0) {
    clock.months = whole;
  } else if (step == 0 && std::fmod(seconds, kSecondsInADay) != 0) {
    // The mean of calendar months is no whole number of days.
    clock.months = whole;
    clock.month_share = LikelyShare(*calendar, InstantAt(start));
  }
  return clock;
}

RowClock RowClock::SetTo(std::span<const double> times,
                         std::optional<double> dt) const {
  RowClock best = {times[0], dt.value_or(0), unit, calendar, epoch};
  const double seconds = SecondsIn(unit).value_or(kSecondsInAMonth);
  const Index whole = WholeMonthsIn(best.step * seconds);
  if (!calendar || whole == 0 || seconds >= kSecondsInAMonth) return best;
  const Index last = std::ssize(times) - 1;
  const auto misfit = [&](const RowClock& clock) {
    double sum = 0;
    for (Index i = 0; i <= std::min(last, kRowsToCompare); ++i) {
      for (const Index row : {i, last - i})
        sum += std::abs(clock.TimeOf(row) - times[row]);
    }
    return sum;
  };
  // Months win a tie, which two rows always are.
  double least = misfit(best) + 1e-6 * best.step;
  for (const double share :
       {LikelyShare(*calendar, InstantAt(times[last])), 0.0, 0.5, 1.0}) {
    // From the last row, which is where forecasts start.
    const RowClock monthly =
        RowClock{times[last], best.step, unit, calendar, epoch, whole, share}
            .From(-last);
    const double own = misfit(monthly);
    if (!(own < least)) continue;
    least = own;
    best = monthly;
  }
  return best;
}

std::optional<RowClock> ClockOfRun(const std::optional<RowClock>& start,
                                   const StateLayout& model, double rows,
                                   Index every) {
  // A model without a dt is taken to be sampled as the data is.
  if (!start || (!model.dt && start->step == 0)) return std::nullopt;
  return start
      ->InStepsOf(rows * model.dt.value_or(start->step),
                  model.dt ? model.time_unit : start->unit)
      .From(every, every);
}

}  // namespace orrery
