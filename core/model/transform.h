#ifndef ORRERY_CORE_MODEL_TRANSFORM_H_
#define ORRERY_CORE_MODEL_TRANSFORM_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/data/array.h"
#include "core/data/extent.h"
#include "core/data/snapshots.h"
#include "core/model/metric.h"
#include "core/model/scaling.h"
#include "core/model/seasons.h"

namespace orrery {

struct TransformOptions {
  Scaling scaling = Scaling::kAuto;
  // Columns, by name or position, that are periodic though their file does not
  // say so. Their values tell radians from degrees.
  std::vector<std::string> angles = {};
  // Unset, FitAuto chooses and the other fits take none out.
  std::optional<Seasonality> seasons = {};
};

// Between the user's N values and the N' that a family sees. In turn, an angle
// becomes its cosine and has its sine appended, each value is divided by its
// scale, and the seasons are subtracted.
class Transform {
 public:
  // The identity.
  Transform() = default;

  // Without seasons.
  static absl::StatusOr<Transform> Fit(const Snapshots& data,
                                       const TransformOptions& options,
                                       const Progress& progress);
  // The same transform with the seasons of those rows of `data`.
  absl::StatusOr<Transform> WithSeasons(const Snapshots& data,
                                        const std::vector<Index>& rows,
                                        Seasonality seasonality,
                                        const Progress& progress) const;
  Transform WithoutSeasons() const;
  // Among a model's arrays, which are checked. The identity has none.
  static absl::StatusOr<Transform> Load(const NamedArrays& arrays,
                                        Index inner_size);
  void Save(NamedArrays& arrays) const;

  bool identity() const { return scale().size() == 0 && linear(); }
  bool linear() const { return angles_.empty() && !seasons_; }
  const Vector& scale() const;  // (N'), or empty.
  const std::vector<Angle>& angles() const { return angles_; }
  const Seasons* seasons() const { return seasons_.get(); }
  // The most by which Invert stretches a distance; infinite unless it is
  // linear.
  double gain() const;

  // Fails if it has seasons, and the data no dates.
  absl::Status CheckDates(const Snapshots& data) const;
  // What Apply and Invert need to know of some rows of a trajectory. Empty
  // without seasons.
  std::vector<double> TimesOf(const Snapshots& data, Range rows) const;

  StateLayout Apply(StateLayout layout) const;
  Snapshots Apply(const Snapshots& data) const;
  Matrix Apply(Matrix states, std::span<const double> times = {}) const;
  // Those of the N' values that the listed ones of the N come from.
  std::vector<Index> SourcesOf(std::span<const Index> values,
                               Index inner_size) const;
  // For states (rows, N'), or such `sources` of them. Without `times`, the
  // seasons stay out.
  Matrix Invert(Matrix states, std::span<const double> times = {},
                std::span<const Index> sources = {}) const;
  // For differences (rows, N') or their listed `values`: undoes the scale
  // alone.
  Matrix Unscale(Matrix differences, std::span<const Index> values = {}) const;
  // For deviations (rows, N'). An angle's is that of its point on the circle.
  Matrix InvertSpread(Matrix spread) const;

  // `inner` is the extent of what the family was fitted to. The result is that
  // before the seasons were taken out.
  Extent PlainExtent(const Extent& inner) const {
    return seasons_ ? seasons_->extent : inner;
  }
  Metric MetricFor(const Extent& inner) const;

 private:
  std::vector<Angle> angles_;
  // Shared, as a fit copies its transform into each model that it scores.
  std::shared_ptr<const Vector> scale_;
  std::shared_ptr<const Seasons> seasons_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_TRANSFORM_H_
