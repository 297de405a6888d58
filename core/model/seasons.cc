#include "core/model/seasons.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/data/array_reader.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

struct Cycle {
  double days;  // 0 for the calendar's year.
  int harmonics;
};

constexpr Cycle kCycles[] = {{1, 6}, {7, 3}, {0, 4}};
// A cycle must come this often to be told from what else goes on.
constexpr double kFewestRepeats = 3;

double SecondsInAYear(CalendarKind calendar) {
  return StartOfMonth(calendar, 4800) / 400;
}

// Sets all but the coefficients and the extent, and tells if there is a cycle.
bool PlanSeasons(const Snapshots& data, Seasons& seasons) {
  const auto dated = [](const Trajectory& one) {
    return one.clock && one.clock->calendar;
  };
  const std::optional<RowClock> clock = data.ClockFrom(data.Longest().begin);
  if (!clock || !clock->calendar ||
      !std::ranges::all_of(data.trajectories(), dated))
    return false;
  const double year = SecondsInAYear(*clock->calendar);
  const double unit = SecondsIn(clock->unit).value_or(0);
  seasons.monthly = clock->months > 0 || unit >= kSecondsInAMonth;
  seasons.row = seasons.monthly
                    ? std::round(clock->step * unit / kSecondsInAMonth) / 12
                    : clock->step * unit / year;
  const Index middle = data.rows() / 2;
  seasons.middle = seasons.TimesOf(data.ClockFrom(middle), {0, 1})[0];
  std::vector<double> frequencies;
  for (const auto& [days, harmonics] : kCycles) {
    const double frequency = days == 0 ? 1 : year / (days * kSecondsInADay);
    const double rows = 1 / (frequency * seasons.row);
    if (!(rows > 1.9 &&
          kFewestRepeats * rows <= static_cast<double>(data.rows() + 1)))
      continue;
    for (int k = 1; k <= harmonics && 2 * k < rows + 0.1; ++k)
      frequencies.push_back(k * frequency);
  }
  seasons.frequencies =
      Vector::Map(frequencies.data(), std::ssize(frequencies));
  return !frequencies.empty();
}

Matrix SeasonalTerms(const Seasons& seasons, std::span<const double> times) {
  Matrix terms(std::ssize(times), 2 + 2 * seasons.frequencies.size());
  for (Index i = 0; i < terms.rows(); ++i) {
    terms(i, 0) = 1;
    terms(i, 1) = times[i] - seasons.middle;
    for (Index k = 0; k < seasons.frequencies.size(); ++k) {
      const double phase =
          2 * std::numbers::pi * seasons.frequencies[k] * terms(i, 1);
      terms(i, 2 + 2 * k) = std::cos(phase);
      terms(i, 3 + 2 * k) = std::sin(phase);
    }
  }
  return terms;
}

}  // namespace

bool Seasons::Suit(const Snapshots& data) {
  Seasons seasons;
  return PlanSeasons(data, seasons);
}

absl::StatusOr<Seasons> Seasons::Fit(const Snapshots& data,
                                     const std::vector<Index>& rows, bool trend,
                                     const Progress& progress) {
  Seasons seasons;
  if (!PlanSeasons(data, seasons)) {
    return InvalidArgument(
        "`seasons` needs dated rows that span {:g} days, weeks or years, with "
        "at "
        "least two rows in each",
        kFewestRepeats);
  }
  ASSIGN_OR_RETURN(seasons.extent, MeasureExtent(data, progress));
  const Index count = 2 + 2 * seasons.frequencies.size();
  Matrix gram = Matrix::Zero(count, count);
  Matrix products = Matrix::Zero(count, data.cols());
  const Blocks blocks(std::ssize(rows), 1 << 16);
  for (Index b = 0; b < blocks.count(); ++b) {
    const RowList part = RowList(rows).Part(blocks[b]);
    std::vector<double> times(part.size());
    for (Index i = 0; i < part.size(); ++i)
      times[i] = seasons.TimesOf(data.ClockFrom(part[i]), {0, 1})[0];
    Matrix terms = SeasonalTerms(seasons, times);
    if (!trend) terms.col(1).setZero();
    AddColumnGram(terms, gram);
    ASSIGN_OR_RETURN(const Matrix sums,
                     CenteredRows(data, part, seasons.extent.mean, progress,
                                  "finding seasons")
                         .Combine(terms));
    products += sums;
  }
  // At two rows a cycle, its sine or cosine is never seen.
  gram.diagonal().array() += 1e-9 * (gram.diagonal().array() + 1);
  std::optional<Matrix> solved =
      SolvePositiveDefinite(std::move(gram), products);
  if (!solved || !solved->allFinite())
    return InvalidArgument("the dates are too far off to find seasons in");
  seasons.coefficients = *std::move(solved);
  seasons.coefficients.row(0) += seasons.extent.mean;
  return seasons;
}

absl::StatusOr<Seasons> Seasons::Load(const NamedArrays& arrays, Index size) {
  ArrayReader reader(arrays);
  Seasons seasons;
  seasons.monthly = reader.ReadCount("season_monthly", 0, 1) == 1;
  seasons.row = reader.ReadPositive("season_row");
  seasons.middle = reader.ReadNumber("season_middle");
  seasons.frequencies = reader.Read("season_frequencies", {kAnyLength});
  seasons.coefficients = reader.Read(
      "season_coefficients", {2 + 2 * seasons.frequencies.size(), size});
  seasons.extent = {reader.Read("season_mean", {size}),
                    reader.ReadPositive("season_spread")};
  RETURN_IF_ERROR(reader.status());
  return seasons;
}

void Seasons::Save(NamedArrays& arrays) const {
  arrays["season_monthly"] = ToArray(std::vector<Index>{monthly ? 1 : 0});
  arrays["season_row"] = ToArray(Vector{{row}});
  arrays["season_middle"] = ToArray(Vector{{middle}});
  arrays["season_frequencies"] = ToArray(frequencies);
  arrays["season_coefficients"] = ToArray(coefficients);
  arrays["season_mean"] = ToArray(extent.mean);
  arrays["season_spread"] = ToArray(Vector{{extent.spread}});
}

std::vector<double> Seasons::TimesOf(const std::optional<RowClock>& clock,
                                     Range rows) const {
  std::vector<double> times(rows.size(), NAN);
  if (!clock || !clock->calendar) return times;
  const double year = SecondsInAYear(*clock->calendar);
  const double first = clock->InstantAt(clock->start);
  const double step = clock->step * SecondsIn(clock->unit).value_or(0);
  for (Index i = 0; i < rows.size(); ++i) {
    const Index at = rows.begin + i;
    times[i] = monthly ? MonthsAt(*clock->calendar,
                                  clock->InstantAt(clock->TimeOf(at))) /
                             12
                       : (first + static_cast<double>(at) * step) / year;
  }
  return times;
}

Matrix Seasons::At(std::span<const double> times,
                   std::span<const Index> values) const {
  const Matrix terms = SeasonalTerms(*this, times);
  return values.empty()
             ? Times(terms, coefficients)
             : Times(terms, Matrix(coefficients(Eigen::all, values)));
}

}  // namespace orrery
