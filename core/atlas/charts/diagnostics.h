#ifndef ORRERY_CORE_ATLAS_CHARTS_DIAGNOSTICS_H_
#define ORRERY_CORE_ATLAS_CHARTS_DIAGNOSTICS_H_

#include "core/atlas/charts/geometry.h"
#include "core/base/progress.h"
#include "core/data/snapshots.h"

namespace orrery::atlas {

// The projection errors of some snapshots. The means are NaN if there are none.
struct ErrorTally {
  double count = 0;
  double squared = 0;
  double relative = 0;

  double mean_squared() const { return squared / count; }
  double mean_relative() const { return relative / count; }
};

// Where an atlas loses accuracy.
struct Diagnostics {
  ErrorTally all;
  // The snapshots whose second nearest centroid is within 15% of the nearest.
  ErrorTally at_boundaries;
  // The first snapshot after each switch, projected on the chart that it left.
  ErrorTally after_switches;

  void operator+=(const Diagnostics& other);
};

// The errors are of the states times `scale` (N), unless that is empty.
absl::StatusOr<Diagnostics> Diagnose(const Geometry& geometry,
                                     const Snapshots& data,
                                     const Progress& progress,
                                     const Vector& scale = {});

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_CHARTS_DIAGNOSTICS_H_
