// What dated data does at each time of the day, week and year, and its trend: a
// harmonic regression. A family then models the anomalies from it.

#ifndef ORRERY_CORE_MODEL_SEASONS_H_
#define ORRERY_CORE_MODEL_SEASONS_H_

#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/data/array.h"
#include "core/data/extent.h"
#include "core/data/snapshots.h"

namespace orrery {

enum class Seasonality { kNone, kCycle, kCycleAndTrend };

// Times here are in years since 1970.
struct Seasons {
  // Whether every month counts as a twelfth of a year, as it must for the rows
  // to be evenly spaced.
  bool monthly = false;
  double row = 0;      // The time between rows.
  double middle = 0;   // Of the training data, where the trend is 0.
  Vector frequencies;  // (K), in cycles a year.
  // (2 + 2K, N): of 1, the time from `middle`, and each cosine and sine.
  Matrix coefficients;
  Extent extent;  // Of the training data, with its seasons.

  // Whether the data has dates, and repeats a day, a week or a year.
  static bool Suit(const Snapshots& data);
  // From those `rows`. `extent` is always that of all rows.
  static absl::StatusOr<Seasons> Fit(const Snapshots& data,
                                     const std::vector<Index>& rows, bool trend,
                                     const Progress& progress);
  static absl::StatusOr<Seasons> Load(const NamedArrays& arrays, Index size);
  void Save(NamedArrays& arrays) const;

  // NaN for rows without dates.
  std::vector<double> TimesOf(const std::optional<RowClock>& clock,
                              Range rows) const;
  // The usual states (times, N) then, or only their listed `values`.
  Matrix At(std::span<const double> times,
            std::span<const Index> values = {}) const;
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_SEASONS_H_
