#include "core/koopman/spectrum.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/linalg/parallel.h"

namespace orrery::koopman {
namespace {

using ComplexRow = Eigen::RowVectorXcd;

// Less growth in a step is round-off.
constexpr double kNoGrowth = 1e-12;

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

// Those of the eigenfunctions with g(i state) = i g(state). The step commutes
// with the turn, so adding a multiple of that parts them from their conjugates.
absl::StatusOr<GeneralEigen> DecomposeComplex(const Matrix& step,
                                              const Matrix& turn) {
  const double shift = 2 * (1 + step.norm() / std::sqrt(step.rows()));
  ASSIGN_OR_RETURN(const GeneralEigen all,
                   DecomposeGeneral(step + shift * turn));
  std::vector<Index> order(all.values.size());
  std::iota(order.begin(), order.end(), 0);
  const ComplexRow sides = QuadraticForms(turn, all.vectors);
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index j) { return sides[j].imag(); });
  order.resize(std::max<size_t>(1, order.size() / 2));
  const ComplexRow values = QuadraticForms(step, all.vectors);
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index j) { return std::abs(values[j]); });
  GeneralEigen eigen = {{}, all.vectors(Eigen::all, order)};
  for (const Index j : order) eigen.values.push_back(values[j]);
  return eigen;
}

}  // namespace

absl::Status SetEigenfunctions(const Reduced& psi, const Moments& moments,
                               Model& model) {
  ASSIGN_OR_RETURN(GeneralEigen eigen,
                   psi.turn.size() > 0
                       ? DecomposeComplex(psi.step.matrix, psi.turn)
                       : DecomposeGeneral(psi.step.matrix));
  const Index count = eigen.vectors.cols();
  const Index rank = eigen.vectors.rows();
  const ComplexRow drifts = TimesComplex(psi.step.offset, eigen.vectors);
  const ComplexRow means = TimesComplex(moments.mean_x, eigen.vectors);
  const Vector variances =
      QuadraticForms(moments.sums.xx, eigen.vectors).real() / moments.count;
  model.right.resize(rank + 1, count);
  model.right.topRows(rank) = eigen.vectors;
  for (Index j = 0; j < count; ++j) {
    model.right(rank, j) = EigenfunctionOffset(drifts[j], eigen.values[j]);
    const double square =
        variances[j] + std::norm(means[j] + model.right(rank, j));
    if (square > 0) model.right.col(j) /= std::sqrt(square);
  }
  model.eigenvalues = std::move(eigen.values);

  ASSIGN_OR_RETURN(const ComplexMatrix inverse, model.InverseEigenvectors());
  ASSIGN_OR_RETURN(const Matrix whitener, Whitener(psi.covariance));
  model.left.setZero(rank + 1, count);
  model.left.topRows(rank) =
      TimesComplex(TimesTransposed(whitener, whitener), inverse.adjoint());
  if (psi.centering.features) {
    model.left.row(rank) = -TimesComplex(psi.mean, model.left.topRows(rank));
  }
  return absl::OkStatus();
}

std::vector<SpectralLine> DescribeSpectrum(const Model& model,
                                           const Moments& moments,
                                           const Matrix& overlaps,
                                           double step) {
  const ComplexMatrix vectors = model.right.topRows(model.rank());
  const Covariances covariances = moments.Average(true);
  const ComplexRow xx = QuadraticForms(covariances.xx, vectors);
  const ComplexRow xy = QuadraticForms(covariances.xy, vectors);
  const ComplexRow yy = QuadraticForms(covariances.yy, vectors);
  const ComplexRow mean_x = model.RightEigenfunctions(moments.mean_x);
  const ComplexRow mean_y = model.RightEigenfunctions(moments.mean_y);
  const Vector explained = QuadraticForms(overlaps, vectors).real().cwiseMax(0);
  std::vector<SpectralLine> spectrum(model.eigenvalues.size());
  for (Index j = 0; j < std::ssize(spectrum); ++j) {
    const Complex value = model.eigenvalues[j];
    SpectralLine& line = spectrum[j];
    line.eigenvalue = value;
    line.frequency = std::arg(value) / (2 * std::numbers::pi * step);
    const double growth = std::log(std::abs(value));
    line.growth_rate = std::abs(growth) < kNoGrowth ? 0 : growth / step;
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

absl::StatusOr<bool> Neutralize(const Model& model,
                                const std::vector<SpectralLine>& spectrum,
                                const Moments& moments, Reduced& psi) {
  const ComplexRow means = model.RightEigenfunctions(moments.mean_x);
  ComplexRow changes = ComplexRow::Zero(means.size());
  for (Index j = 0; j < changes.size(); ++j) {
    const Complex value = spectrum[j].eigenvalue;
    const double growth = std::abs(std::log(std::abs(value)));
    // An eigenfunction has a mean square of 1. One that lasts a good part of
    // the recording, and turns in it, may be an oscillation that lasts for
    // ever.
    const bool constant =
        value.imag() == 0 && value.real() > 0 && std::norm(means[j]) > 0.9;
    const bool lasting =
        growth < 2 * spectrum[j].standard_error && growth * moments.count < 4 &&
        std::abs(std::arg(value)) * moments.count > 4 * std::numbers::pi;
    if (growth > kNoGrowth && (psi.centering.features ? lasting : constant))
      changes[j] = value / std::abs(value) - value;
  }
  if (changes.isZero(0)) return false;
  ASSIGN_OR_RETURN(const ComplexMatrix inverse, model.InverseEigenvectors());
  const ComplexMatrix scaled =
      model.right.topRows(model.rank()) * changes.asDiagonal();
  const Matrix change =
      (model.complex() ? 2 : 1) * (Times(scaled.real(), inverse.real()) -
                                   Times(scaled.imag(), inverse.imag()));
  psi.step.matrix += change;
  if (psi.centering.features) psi.step.offset -= Times(psi.mean, change);
  return true;
}

void CopyStandardErrors(const std::vector<SpectralLine>& from,
                        std::vector<SpectralLine>& to) {
  for (SpectralLine& line : to) {
    line.standard_error =
        std::ranges::min(from, {}, [&](const SpectralLine& other) {
          return std::norm(other.eigenvalue - line.eigenvalue);
        }).standard_error;
  }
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
