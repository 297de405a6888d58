// The eigenfunctions of a fitted operator, and how far to trust each: by its
// residual (ResDMD; Colbrook and Townsend, 2024) and a block jackknife (Künsch,
// 1989).

#ifndef ORRERY_CORE_KOOPMAN_SPECTRUM_H_
#define ORRERY_CORE_KOOPMAN_SPECTRUM_H_

#include <span>
#include <vector>

#include "core/koopman/model.h"
#include "core/koopman/readout.h"
#include "core/koopman/summary.h"

namespace orrery::koopman {

// Sets the model's eigenvalues and eigenfunctions. `moments` are those of ψ.
absl::Status SetEigenfunctions(const Reduced& psi, const Moments& moments,
                               Model& model);

// Everything but the standard errors. `moments` are those of ψ, `overlaps`
// (r, r) is C Cᵀ for its covariance C with the state, and `step` is lag × dt.
std::vector<SpectralLine> DescribeSpectrum(const Model& model,
                                           const Moments& moments,
                                           const Matrix& overlaps, double step);

// Puts eigenvalues of the step on the unit circle: a dictionary's constant,
// which a penalty or a low rank lets decay, and an oscillation whose growth is
// within its error of zero. Returns whether the model's eigenfunctions must be
// set again.
absl::StatusOr<bool> Neutralize(const Model& model,
                                const std::vector<SpectralLine>& spectrum,
                                const Moments& moments, Reduced& psi);

// From the line with the nearest eigenvalue.
void CopyStandardErrors(const std::vector<SpectralLine>& from,
                        std::vector<SpectralLine>& to);

// Refits without each of the consecutive `blocks` of pairs in turn, and matches
// every eigenvalue with the nearest of each refit.
absl::Status SetStandardErrors(std::span<const Moments> blocks,
                               const EstimatorSettings& settings,
                               Centering centering,
                               std::vector<SpectralLine>& spectrum);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_SPECTRUM_H_
