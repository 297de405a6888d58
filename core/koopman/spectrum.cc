#include "core/koopman/spectrum.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/linalg/parallel.h"

namespace orrery::koopman {
namespace {

using ComplexRow = Eigen::RowVectorXcd;

// vᴴ A v for each column v of `vectors`.
ComplexRow QuadraticForms(const Matrix& a, const ComplexMatrix& vectors) {
  return vectors.conjugate()
      .cwiseProduct(TimesComplex(a, vectors))
      .colwise()
      .sum();
}

// The constant c that makes ψv + c an eigenfunction of an affine step. There is
// none for a steady drift, whose eigenvalue is 1.
Complex EigenfunctionOffset(Complex drift, Complex eigenvalue) {
  return std::abs(eigenvalue - 1.0) < 1e-9 ? 0 : drift / (eigenvalue - 1.0);
}

}  // namespace

absl::Status SetEigenfunctions(const Reduced& psi, const Moments& moments,
                               Model& model) {
  ASSIGN_OR_RETURN(GeneralEigen eigen, DecomposeGeneral(psi.step.matrix));
  const Index rank = eigen.vectors.rows();
  const ComplexRow drifts = TimesComplex(psi.step.offset, eigen.vectors);
  const ComplexRow means = TimesComplex(moments.mean_x, eigen.vectors);
  const Vector variances =
      QuadraticForms(moments.sums.xx, eigen.vectors).real() / moments.count;
  model.right.resize(rank + 1, rank);
  model.right.topRows(rank) = eigen.vectors;
  for (Index j = 0; j < rank; ++j) {
    model.right(rank, j) = EigenfunctionOffset(drifts[j], eigen.values[j]);
    const double square =
        variances[j] + std::norm(means[j] + model.right(rank, j));
    if (square > 0) model.right.col(j) /= std::sqrt(square);
  }
  model.eigenvalues = std::move(eigen.values);

  ASSIGN_OR_RETURN(const ComplexMatrix inverse,
                   PseudoInverse(model.right.topRows(rank)));
  ASSIGN_OR_RETURN(const Matrix whitener, Whitener(psi.covariance));
  model.left.setZero(rank + 1, rank);
  model.left.topRows(rank) =
      TimesComplex(TimesTransposed(whitener, whitener), inverse.adjoint());
  if (psi.centering.features) {
    model.left.row(rank) = -TimesComplex(psi.mean, model.left.topRows(rank));
  }
  return absl::OkStatus();
}

std::vector<SpectralLine> DescribeSpectrum(const Model& model,
                                           const Moments& moments,
                                           const Association& state,
                                           double step) {
  const ComplexMatrix vectors = model.right.topRows(model.rank());
  const Covariances covariances = moments.Average(true);
  const ComplexRow xx = QuadraticForms(covariances.xx, vectors);
  const ComplexRow xy = QuadraticForms(covariances.xy, vectors);
  const ComplexRow yy = QuadraticForms(covariances.yy, vectors);
  const ComplexRow mean_x = model.RightEigenfunctions(moments.mean_x);
  const ComplexRow mean_y = model.RightEigenfunctions(moments.mean_y);
  const Vector explained =
      QuadraticForms(TimesTransposed(state.covariance, state.covariance),
                     vectors)
          .real()
          .cwiseMax(0);
  std::vector<SpectralLine> spectrum(model.rank());
  for (Index j = 0; j < model.rank(); ++j) {
    const Complex value = model.eigenvalues[j];
    SpectralLine& line = spectrum[j];
    line.eigenvalue = value;
    line.frequency = std::arg(value) / (2 * std::numbers::pi * step);
    line.growth_rate = std::log(std::abs(value)) / step;
    line.time_scale = 1 / std::abs(line.growth_rate);
    const double square =
        (yy[j] - 2.0 * std::conj(value) * xy[j] + std::norm(value) * xx[j])
            .real() +
        std::norm(mean_y[j] - value * mean_x[j]);
    line.residual = std::sqrt(std::max(0.0, square));
    line.share = explained[j] > 0 ? explained[j] / explained.sum() : 0;
  }
  return spectrum;
}

absl::Status SetStandardErrors(std::span<const Moments> blocks,
                               const EstimatorSettings& settings,
                               Centering centering,
                               std::vector<SpectralLine>& spectrum) {
  const Index count = std::ssize(blocks);
  if (count < 3) return absl::OkStatus();
  std::vector<std::vector<Complex>> refits(count);
  RETURN_IF_ERROR(TryParallelFor(count, [&](Index b) -> absl::Status {
    ASSIGN_OR_RETURN(
        const Operator op,
        Estimate(SumWithout(blocks, b).Average(centering.features), settings));
    ASSIGN_OR_RETURN(refits[b], Eigenvalues(op.transition));
    return absl::OkStatus();
  }));
  if (std::ranges::any_of(refits, &std::vector<Complex>::empty))
    return absl::OkStatus();
  const auto n = static_cast<double>(count);
  for (SpectralLine& line : spectrum) {
    ComplexRow matched(count);
    for (Index b = 0; b < count; ++b) {
      matched[b] = std::ranges::min(refits[b], {}, [&](Complex value) {
        return std::norm(value - line.eigenvalue);
      });
    }
    line.standard_error = std::sqrt(
        (n - 1) / n * (matched.array() - matched.mean()).abs2().sum());
  }
  return absl::OkStatus();
}

}  // namespace orrery::koopman
