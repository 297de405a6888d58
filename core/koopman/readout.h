// The maps from the reduced features ψ to what they say of other quantities.

#ifndef ORRERY_CORE_KOOPMAN_READOUT_H_
#define ORRERY_CORE_KOOPMAN_READOUT_H_

#include <vector>

#include "core/koopman/estimator.h"
#include "core/koopman/lifting.h"
#include "core/linalg/affine.h"

namespace orrery::koopman {

// What is fitted about its mean.
struct Centering {
  // Only identity features are: the others hold the constant themselves, and
  // its eigenvalue 1 belongs to their spectrum.
  bool features = false;
  // The quantities to forecast.
  bool targets = false;

  static Centering Of(const Options& options) {
    return {
        options.centered() && options.features.kind == FeatureKind::kIdentity,
        options.centered()};
  }
};

// How a quantity F (m), at one time of a pair, goes with ψ at the earlier time.
struct Association {
  Vector mean;        // (m)
  Matrix covariance;  // (r, m), about both means.
};

// ψ over the training pairs, and the maps that follow from it.
struct Reduced {
  Estimator estimator;
  Centering centering;
  // From ψ to its expectation a step later.
  Affine step;
  Vector mean;  // (r), at the earlier time.
  // (r, r), at the earlier time, and about the mean if the features are.
  Matrix covariance;
  Matrix turn = {};  // As that of Moments. The targets are then complex too.

  // `moments` are those of the features that gave `op`, and `xx` is their
  // covariance as `centering` has it.
  static Reduced Of(const Operator& op, const Moments& moments,
                    const Matrix& xx, Estimator estimator, Centering centering);

  // From ψ to the least-squares estimate of F at the same time.
  absl::StatusOr<Affine> Decoder(Association now) const;
  // From ψ to the expectation of F a step later.
  absl::StatusOr<Affine> Readout(const Association& now,
                                 Association next) const;
};

// A quantity with a row for each snapshot.
struct Target {
  Snapshots values;
  Vector mean;
};

// What a last pass over the pairs finds, once the operator is known.
struct Associations {
  // The moments of the lifting's features in up to 20 consecutive blocks.
  std::vector<Moments> blocks;
  // For each target, at the earlier and at the later time of a pair.
  std::vector<Association> now;
  std::vector<Association> next;
};

// What the targets are regressed on: ψ, the lifting's features times
// `directions`, over its pairs but those `skipped`.
struct Regressors {
  Lifting lifting;
  Matrix directions;
  Reduced psi;
  Runs skipped = {};
};

// For each of the regressors, which have the same pairs, in one pass.
absl::StatusOr<std::vector<Associations>> AssociatePairs(
    const std::vector<Regressors>& regressors,
    const std::vector<Target>& targets, const Progress& progress);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_READOUT_H_
