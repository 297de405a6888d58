// CNMc: one network for trajectories at several values of a parameter,
// interpolated to the values between them.

#ifndef ORRERY_CORE_CNM_PARAMETRIC_H_
#define ORRERY_CORE_CNM_PARAMETRIC_H_

#include <vector>

#include "core/cnm/model.h"
#include "core/pod/compression.h"

namespace orrery::cnm {

// Takes a trajectory's compressed rows z to ((z - shift) / scale) rotation.
struct Alignment {
  Vector shift;  // (R)
  double scale = 1;
  Matrix rotation;  // (R, R), orthogonal.
  // Whether it was turned to match the trajectory of the next lower parameter.
  bool turned = false;
};

// All trajectories in common coordinates, where they can be clustered together.
struct CommonSpace {
  Snapshots snapshots;  // (M, R)
  std::vector<Alignment> alignments;
};

absl::StatusOr<CommonSpace> AlignTrajectories(const Compression& compression,
                                              const Matrix& parameters,
                                              uint64_t seed,
                                              const Progress& progress);

// Sets the centroids and spread of a model that has its labels and parameters,
// and returns J about them. At one parameter, a centroid is the mean of that
// trajectory's members or, if it has none, the image of the common centroid (K,
// R).
absl::StatusOr<double> PlaceCentroids(const Compression& compression,
                                      const CommonSpace& space,
                                      const Matrix& common_centroids,
                                      Model& model, const Progress& progress);

// A parametric model at one value.
struct Blend {
  Matrix centroids;                // (K, N)
  std::vector<Emphasis> emphases;  // (P)
};

// Interpolates between the trained values on either side or, for several
// parameters, the nearest ones. Outside their range, the centroids and the pace
// are extrapolated, and the counts are the nearest.
absl::StatusOr<Blend> BlendAt(const Model& model, const Visits& visits,
                              const Vector& parameters);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_PARAMETRIC_H_
