// Where settings are tried: snapshots of which some are held out. They are
// usually the compressed ones, with R values and not N, so a trial costs
// little.

#ifndef ORRERY_CORE_ATLAS_SELECTION_VALIDATION_SET_H_
#define ORRERY_CORE_ATLAS_SELECTION_VALIDATION_SET_H_

#include <optional>
#include <utility>
#include <vector>

#include "core/atlas/charts/chart_fitter.h"
#include "core/atlas/dynamics/learner.h"
#include "core/atlas/selection/validator.h"
#include "core/evaluate/split.h"

namespace orrery::atlas {

// Normalized errors near this are round-off.
inline constexpr double kDoublePrecision = 1e-12;

class ValidationSet {
 public:
  // Of the fitter's compressed rows.
  static absl::StatusOr<ValidationSet> Create(const ChartFitter& fitter,
                                              HoldOut plan,
                                              const Options& options);
  // What is known of the data. The last two are as for a Validator.
  struct Terms {
    HoldOut plan;
    Envelope envelope;
    double precision = kDoublePrecision;
    Vector unseen = {};
  };
  static absl::StatusOr<ValidationSet> Create(Snapshots data,
                                              const Terms& terms,
                                              const Options& options);

  const Snapshots& data() const { return data_; }
  const Terms& terms() const { return terms_; }
  const HoldOut& plan() const { return terms_.plan; }
  const Envelope& envelope() const { return terms_.envelope; }
  const Texture& texture() const { return texture_; }
  const Validator& validator() const { return validator_; }

  // The difference below which two scores tie: their noise, roughly.
  double tie() const;
  // Whether forecasts are as good as the data's noise and round-off allow.
  bool AtFloor(const RunErrors& errors) const;

  // A model without dynamics on the `rank` leading modes of the charts.
  Model ModelAt(const Geometry& charts, Index rank) const;

  // The values of K worth trying, rising from 1.
  std::vector<Index> ClusterLadder() const;

  // The rest take the fitter that this was made from.

  // K charts with all their modes, from the training rows alone. A chart with
  // under two of those is left out. Nothing if the data cannot fill K charts.
  absl::StatusOr<std::optional<Geometry>> Charts(const ChartFitter& fitter,
                                                 Index clusters) const;

  // The smallest K whose held-out projection error at `rank` is within 10% of
  // the best.
  absl::StatusOr<Index> ClustersByProjection(const ChartFitter& fitter,
                                             Index rank) const;

 private:
  ValidationSet(Snapshots data, Terms terms, Validator validator)
      : data_(std::move(data)),
        terms_(std::move(terms)),
        validator_(std::move(validator)) {}

  Snapshots data_;
  Terms terms_;
  Validator validator_;
  Texture texture_;
  // Normalized errors that no model removes, without the noise and with it.
  double clean_floor_ = 0;
  double noisy_floor_ = 0;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_SELECTION_VALIDATION_SET_H_
