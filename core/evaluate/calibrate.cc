#include "core/evaluate/calibrate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/random.h"
#include "core/evaluate/error_sample.h"
#include "core/evaluate/held_out.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/passes.h"
#include "core/model/run.h"

namespace orrery {
namespace {

constexpr Index kMostFactors = 16;
// The start matters if its neighbours leave this share of the variance of the
// logarithm of its error, or less.
constexpr double kUnexplainedShare = 0.7;
// Errors above this no longer grow in proportion to a perturbation.
constexpr double kSaturatedError = 0.3;

// Sets the places, if the errors of a start's neighbours foretell its own.
// Returns what they foretell (S, L), or else the RMS.
absl::StatusOr<Matrix> FindDependenceOnStart(const Model& model,
                                             const Snapshots& data,
                                             const ErrorSample& sample,
                                             Calibration& calibration) {
  const Index starts = sample.sizes.rows();
  const Matrix alike = calibration.errors.replicate(starts, 1);
  if (starts < 24) return alike;
  Calibration local = calibration;
  const Snapshots inner = model.transform().Apply(data);
  local.probes = Random(0).Stratified(inner.cols(), 64);
  ASSIGN_OR_RETURN(local.places,
                   PickValues(inner, sample.starts, local.probes));
  local.place_errors = sample.sizes.array().isNaN().select(-1, sample.sizes);
  // Forecasts that start just before or after one share its luck.
  const Index apart =
      std::max<Index>(2, std::min(sample.leads.back() / 2, data.rows() / 50));
  Matrix foretold(starts, alike.cols());
  const auto position = [&](Index row) -> Index {
    return std::ranges::lower_bound(sample.starts, row) - sample.starts.begin();
  };
  for (Index i = 0; i < starts; ++i) {
    foretold.row(i) = local.ErrorsNear(
        local.places.row(i), {position(sample.starts[i] - apart),
                              position(sample.starts[i] + apart + 1)});
  }
  foretold = foretold.cwiseMax(1e-3 * alike);
  double before = 0;
  double after = 0;
  for (Index l = 0; l < alike.cols(); ++l) {
    const Eigen::ArrayXd sizes =
        sample.Known(l).max(1e-3 * calibration.errors[l]).log();
    const Eigen::ArrayXd ratios = sizes - sample.Known(l, foretold).log();
    before += (sizes - sizes.mean()).square().sum();
    after += (ratios - ratios.mean()).square().sum();
  }
  if (!(after < kUnexplainedShare * before)) return alike;
  calibration = std::move(local);
  return foretold;
}

// `expected` (S, L) is the size that each error is measured against.
void SetQuantiles(const ErrorSample& sample, const Matrix& expected, Index rows,
                  Calibration& calibration) {
  const Index leads = expected.cols();
  const Index profiles = calibration.deviations.rows();
  // For each lead (S, probes).
  std::vector<Matrix> standard;
  for (Index l = 0; l < leads; ++l) {
    const Vector deviations =
        calibration.deviations(l * profiles / leads, sample.probes);
    standard.emplace_back(
        (sample.at_probes[l].array().colwise() / expected.col(l).array())
            .rowwise() /
        deviations.array());
  }
  calibration.quantiles.resize(leads, kNormalSizes.size());
  calibration.persistence.setZero(leads);
  for (Index l = 0; l < leads; ++l) {
    std::vector<double> sizes;
    for (Index near = std::max<Index>(0, l - 1); near < std::min(leads, l + 2);
         ++near) {
      for (const double x : standard[near].reshaped<Eigen::RowMajor>()) {
        if (std::isfinite(x)) sizes.push_back(std::abs(x));
      }
    }
    std::ranges::sort(sizes);
    // Few errors apart in time understate the next, as Student's t has it.
    const double apart = std::min(
        static_cast<double>(sample.Known(l).size()),
        static_cast<double>(rows) / static_cast<double>(sample.leads[l]));
    for (size_t k = 0; k < kNormalSizes.size(); ++k) {
      const double size = kNormalSizes[k];
      const auto rank =
          static_cast<size_t>(std::erf(size / std::numbers::sqrt2) *
                              static_cast<double>(sizes.size()));
      calibration.quantiles(l, static_cast<Index>(k)) =
          (sizes.empty() ? size : sizes[rank]) *
          (1 + (1 + size * size) / (2 * std::max(1.0, apart)));
    }
    if (l == 0) continue;
    const auto both =
        (standard[l].array() * standard[l - 1].array()).isFinite();
    const Matrix now = both.select(standard[l], 0);
    const Matrix earlier = both.select(standard[l - 1], 0);
    const double correlation =
        now.cwiseProduct(earlier).sum() / (now.norm() * earlier.norm());
    calibration.persistence[l] =
        std::pow(std::fmin(1, std::fmax(correlation, 0)),
                 1 / static_cast<double>(calibration.leads[l] -
                                         calibration.leads[l - 1]));
  }
}

// The leading principal components of the correlation of some errors (n, N).
absl::StatusOr<Matrix> FindFactors(Matrix errors) {
  const Vector sizes = errors.colwise().norm();
  errors.array().rowwise() *=
      (sizes.array() > 0).select(sizes.cwiseInverse(), 0).array();
  const bool narrow = errors.cols() <= errors.rows();
  ASSIGN_OR_RETURN(
      const SymmetricEigen eigen,
      DecomposeSymmetric(narrow ? TransposedTimes(errors, errors)
                                : TimesTransposed(errors, errors)));
  const Index count =
      std::min({kMostFactors, errors.cols(), (errors.rows() + 1) / 2});
  const auto vectors = eigen.vectors.topRows(count);
  if (!narrow) return Times(vectors, errors);
  return Matrix(eigen.values.head(count).cwiseMax(0).cwiseSqrt().asDiagonal() *
                vectors);
}

// (starts, L): how far, in the RMS, the family's own members stray from its
// forecast from those rows. Empty if it takes no such perturbation.
absl::StatusOr<Matrix> MeasureScatter(const Model& model, const Snapshots& data,
                                      const std::vector<Index>& rows,
                                      const std::vector<Index>& leads,
                                      std::optional<double> perturbation,
                                      uint64_t seed, const Progress& progress) {
  const Index count = data.cols() > 1 << 16 ? 2 : 6;
  // The family's ensemble about the start at rows[i].
  const auto scatter = [&](Index i) -> absl::StatusOr<Run> {
    ASSIGN_OR_RETURN(Model own, model.For({.seed = seed + 1 + i, .paths = 1},
                                          data, rows[i]));
    ASSIGN_OR_RETURN(Starts starts, own.Encode(data, std::vector{rows[i]}));
    ASSIGN_OR_RETURN(starts.members, own.rom().Scatter(starts.members, count,
                                                       perturbation, seed + i));
    return Run(std::move(own), std::move(starts));
  };
  if (!scatter(0).ok()) return Matrix();
  Matrix sizes(rows.size(), leads.size());
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(rows), [&](Index i) -> absl::Status {
        ASSIGN_OR_RETURN(
            Run forecast,
            Run::Start(model, data, std::vector{rows[i]},
                       {.seed = seed, .paths = kHeldOutPaths / 2}));
        ASSIGN_OR_RETURN(Run ensemble, scatter(i));
        for (Index l = 0; l < sizes.cols(); ++l) {
          const Index steps = leads[l] - (l > 0 ? leads[l - 1] : 0);
          ASSIGN_OR_RETURN(const Track center,
                           forecast.Advance(1, steps, progress));
          ASSIGN_OR_RETURN(const Track track,
                           ensemble.Advance(1, steps, progress));
          const Matrix differences = model.metric().Differences(
              ensemble.model().Decode(track.members),
              forecast.model().Decode(center.members).replicate(count, 1));
          double squares = 0;
          for (const auto row : differences.rowwise())
            squares += std::fmin(std::pow(model.metric().Error(row), 2), 4);
          sizes(i, l) = std::sqrt(squares / static_cast<double>(count));
        }
        return absl::OkStatus();
      }));
  return sizes;
}

// Lets the family's own dynamics supply as much of the error as they can.
absl::Status MatchEnsembles(const Model& model, const Snapshots& data,
                            const ErrorSample& sample, uint64_t seed,
                            const Progress& progress,
                            Calibration& calibration) {
  const Vector& errors = calibration.errors;
  calibration.lacking.setOnes(errors.size());
  std::vector<Index> rows =
      SpreadStarts(data, data.extents(), model.signature().window, 0,
                   std::clamp<Index>((1 << 16) / data.cols(), 2, 12));
  const auto measure = [&](std::optional<double> perturbation) {
    return MeasureScatter(model, data, rows, calibration.leads, perturbation,
                          seed, progress);
  };
  std::optional<double> perturbation;
  if (!model.signature().stochastic) {
    const double tried = std::clamp(errors[0], 1e-12, 0.1);
    ASSIGN_OR_RETURN(const Matrix sizes, measure(tried));
    if (sizes.size() == 0) return absl::OkStatus();
    // Growth differs so much between starts that only geometric means compare.
    double excess = -HUGE_VAL;
    for (Index l = 0;
         l < errors.size() && (l == 0 || errors[l] < kSaturatedError); ++l) {
      excess = std::fmax(excess, sizes.col(l).array().log().mean() -
                                     sample.Known(l).max(1e-16).log().mean());
    }
    perturbation = calibration.perturbation =
        std::clamp(tried * std::exp(-excess), 1e-16, 0.5);
  }
  ASSIGN_OR_RETURN(const Matrix sizes, measure(perturbation));
  if (sizes.size() == 0) return absl::OkStatus();
  for (Index l = 0; l < errors.size(); ++l) {
    const double supplied = sizes.col(l).mean() / sample.Known(l).mean();
    calibration.lacking[l] =
        supplied < 0.85 ? std::sqrt(1 - supplied * supplied) : 0;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Calibration> Calibrate(Model finalist, const Model& model,
                                      const Snapshots& data, uint64_t seed,
                                      const Progress& progress) {
  ASSIGN_OR_RETURN(ErrorSample sample,
                   SampleErrors(finalist, data, seed, progress));
  Calibration calibration;
  const Index leads = std::ssize(sample.leads);
  if (leads == 0) return calibration;
  calibration.errors.resize(leads);
  for (Index l = 0; l < leads; ++l) {
    calibration.leads.push_back(sample.leads[l] / model.signature().lag);
    // No forecast is better than round-off.
    calibration.errors[l] =
        std::max(1e-15, std::sqrt(sample.Known(l).square().mean()));
  }
  calibration.deviations = sample.squares.cwiseSqrt();
  for (auto profile : calibration.deviations.rowwise()) {
    if (const double size = finalist.metric().Error(profile); size > 0)
      profile /= size;
  }
  finalist = model;  // Frees it, to make room for the ensembles.
  ASSIGN_OR_RETURN(const Matrix expected,
                   FindDependenceOnStart(model, data, sample, calibration));
  SetQuantiles(sample, expected, data.rows(), calibration);
  ASSIGN_OR_RETURN(calibration.factors,
                   FindFactors(std::move(sample.examples)));
  RETURN_IF_ERROR(
      MatchEnsembles(model, data, sample, seed, progress, calibration));
  return calibration;
}

}  // namespace orrery
