#include "core/atlas/dynamics/refine.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/atlas/dynamics/filter.h"
#include "core/features/stencil.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

using SharedTunable = std::shared_ptr<const Tunable>;

constexpr int kMostRounds = 12;
// Filter::process for clean data, whose every reading the filter takes as it
// is, and the range for noisy data.
constexpr double kCleanProcess = 1e12;
constexpr double kLeastProcess = 1e-7;
constexpr double kMostProcess = 1e3;
// A step whose relative error is below this gets no more substeps.
constexpr double kFineError = 1e-9;
// The share of itself by which a coefficient is moved for a finite difference.
constexpr double kCoefficientNudge = 1e-6;

// The filter's noise, up to a factor that the errors will tell.
Matrix GuessNoise(const Stretches& stretches, bool noisy) {
  const Index r = stretches[0].cols();
  const Index side = r <= kMostKalmanRank ? r : 1;
  const Index reach = std::min<Index>(4, (std::ssize(stretches) - 1) / 2);
  Matrix noise = Matrix::Identity(side, side) * stretches[0].cwiseAbs2().mean();
  if (!noisy || side == 1 || reach == 0) return noise;
  Matrix sum = Matrix::Zero(r, r);
  for (Index t = reach; t + reach < std::ssize(stretches); ++t) {
    const Matrix rough = Roughness(
        [&](Index offset) { return stretches[t + offset]; }, 2 * reach);
    // Each counts alike, so that a few sharp turns of the signal do not rule.
    const Matrix unit = rough.rowwise().normalized();
    if (unit.allFinite()) sum += unit.transpose().lazyProduct(unit);
  }
  sum.diagonal().array() += 1e-4 * sum.trace() + 1e-30;
  return sum * (noise(0) / sum.trace());
}

// Sums over the predictions of a pass through the stretches.
struct Misfit {
  double values = 0;
  double squares = 0;  // Of the surprises.
  double log_volume = 0;
  // (p + 1, p + 1), the lower triangle: the Gram matrix of the surprises'
  // slopes in the p coefficients, and of the surprises.
  Matrix gram = {};

  void operator+=(const Misfit& other) {
    values += other.values;
    squares += other.squares;
    log_volume += other.log_volume;
    gram += other.gram;
  }
  double variance() const { return squares / values + 1e-300; }
  // Less twice the log likelihood, at the best size of the noise.
  double cost() const {
    const double sum = values * std::log(variance()) + log_volume;
    return std::isnan(sum) ? HUGE_VAL : sum;
  }
};

// Multiplies the r rows of each member in `slopes` by one of its squares.
Matrix Transformed(const Tracker& tracker,
                   Tracker::Square Tracker::Member::*which,
                   const Matrix& slopes) {
  const Index r = tracker.estimates().cols();
  Matrix result(slopes.rows(), slopes.cols());
  for (Index row = 0; row < slopes.rows(); ++row) {
    const Tracker::Square& square = tracker.member(row / r).*which;
    const Index own = row % square.rows();
    result.row(row) = square(own, 0) * slopes.row(row - own);
    for (Index j = 1; j < square.cols(); ++j)
      result.row(row) += square(own, j) * slopes.row(row - own + j);
  }
  return result;
}

class Refinement {
 public:
  Refinement(SharedTunable dynamics, const Stretches& stretches, bool noisy)
      : stretches_(stretches),
        noisy_(noisy),
        dynamics_(std::move(dynamics)),
        filter_{GuessNoise(stretches, noisy), noisy ? 1 : kCleanProcess},
        misfit_(Measure(*dynamics_, filter_)) {
    const Matrix coefficients = dynamics_->tuning().coefficients;
    by_terms_ = stretches[0].cols() <= kMostKalmanRank &&
                dynamics_->Terms(stretches[0]).size() > 0;
    for (Index output = 0; output < coefficients.cols(); ++output) {
      for (Index term = 0; term < coefficients.rows(); ++term) {
        if (by_terms_ || coefficients(term, output) != 0)
          free_.push_back(term * coefficients.cols() + output);
      }
    }
    if (std::ssize(free_) >
        (by_terms_ ? kMostRefined : kMostRefinedByDifferences))
      free_.clear();
    precisions_.setZero(std::ssize(free_));
  }

  SharedDynamics Run() && {
    for (int round = 0; round < kMostRounds; ++round) {
      const bool finer = AddSubsteps();
      const bool looser =
          noisy_ && (ScaleProcess(0.1) || (round == 0 && ScaleProcess(10)));
      if (std::isinf(misfit_.cost())) return nullptr;
      if (!MoveCoefficients() && !finer && !looser) break;
    }
    if (!noisy_) return std::move(dynamics_);
    filter_.noise *= misfit_.variance();
    filter_.history = std::max<Index>(128, std::ssize(stretches_) * 2 / 3);
    // Nudging forgets in about 1 / √process steps.
    if (stretches_[0].cols() > kMostKalmanRank)
      filter_.history = std::min<Index>(
          filter_.history, std::lround(2 + 5 / std::sqrt(filter_.process)));
    return WithFilter(std::move(dynamics_), std::move(filter_));
  }

 private:
  Vector FreeValues(const Tunable& dynamics) const {
    const Matrix coefficients = dynamics.tuning().coefficients;
    return Vector::Map(coefficients.data(), coefficients.size())(free_);
  }

  SharedTunable Moved(const Vector& change) const {
    Tunable::Tuning tuning = dynamics_->tuning();
    for (Index j = 0; j < change.size(); ++j)
      tuning.coefficients(free_[j]) += change[j];
    return dynamics_->With(tuning);
  }

  // Takes the `slopes` (members r, p + 1) of the estimates `before` a step to
  // those of the predictions. An equation's terms count half at each end.
  void CarryByTerms(const Tracker& tracker, const Matrix& before,
                    bool continuous, Matrix& slopes) const {
    const Index r = before.cols();
    const auto add = [&](const Matrix& terms) {
      for (Index row = 0; row < slopes.rows(); ++row) {
        slopes.row(row).segment(row % r * terms.cols(), terms.cols()) +=
            (continuous ? 0.5 : 1) * terms.row(row / r);
      }
    };
    if (continuous) add(dynamics_->Terms(before));
    slopes = Transformed(tracker, &Tracker::Member::jacobian, slopes);
    add(dynamics_->Terms(continuous ? tracker.predictions() : before));
  }

  // The same from dynamics that each have one coefficient `nudged`.
  void CarryByDifferences(const Tracker& tracker, const Matrix& before,
                          const std::vector<SharedTunable>& nudged,
                          Matrix& slopes) const {
    const Vector nudges = kCoefficientNudge * FreeValues(*dynamics_);
    Dynamics::Workspace workspace;
    for (Index j = 0; j < nudges.size(); ++j) {
      Matrix near = before;
      near.reshaped<Eigen::RowMajor>() += nudges[j] * slopes.col(j);
      nudged[j]->Step(0, near, workspace);
      near = (near - tracker.predictions()) / nudges[j];
      slopes.col(j) = near.reshaped<Eigen::RowMajor>();
    }
  }

  // With `nudged`, which is empty if the terms serve, it fills the Gram matrix.
  Misfit Measure(const Tunable& dynamics, const Filter& filter,
                 const std::vector<SharedTunable>* nudged = nullptr) const {
    const Index r = stretches_[0].cols();
    const Index width = nudged == nullptr ? 0 : std::ssize(free_) + 1;
    const bool continuous = dynamics.tuning().substeps > 0;
    const Blocks groups(stretches_[0].rows(),
                        std::min<Index>(32, (stretches_[0].rows() + 1) / 2));
    const auto follow = [&](Index g) -> absl::StatusOr<Misfit> {
      const auto at = [&](Index t) {
        return Matrix(
            stretches_[t].middleRows(groups[g].begin, groups[g].size()));
      };
      Tracker tracker(dynamics, filter, at(0));
      Misfit misfit = {.gram = Matrix::Zero(width, width)};
      Matrix slopes = Matrix::Zero(groups[g].size() * r, width);
      for (Index t = 1; t < std::ssize(stretches_) && misfit.squares < HUGE_VAL;
           ++t) {
        UnwindIfStopped();
        const Matrix before = tracker.estimates();
        tracker.Follow(at(t), /*restart=*/false);
        misfit.values += static_cast<double>(before.size());
        misfit.squares += tracker.surprises().squaredNorm();
        if (nudged == nullptr) continue;
        if (by_terms_) {
          CarryByTerms(tracker, before, continuous, slopes);
        } else {
          CarryByDifferences(tracker, before, *nudged, slopes);
        }
        Matrix rows = Transformed(tracker, &Tracker::Member::whitening, slopes);
        rows.rightCols<1>() = tracker.surprises().reshaped<Eigen::RowMajor>();
        AddColumnGram(rows, misfit.gram);
        slopes = Transformed(tracker, &Tracker::Member::kept, slopes);
      }
      misfit.log_volume = tracker.log_volume();
      return misfit;
    };
    return *ParallelSum<Misfit>({0, groups.count()}, follow);
  }

  bool AddSubsteps() {
    bool added = false;
    for (Tunable::Tuning tuning = dynamics_->tuning();
         tuning.substeps > 0 && tuning.substeps < kMostSubstepsLearned &&
         (noisy_ ||
          !(misfit_.variance() * kCleanProcess < kFineError * kFineError));) {
      tuning.substeps *= 2;
      const SharedTunable finer = dynamics_->With(tuning);
      const Misfit misfit = Measure(*finer, filter_);
      if (misfit.cost() > misfit_.cost() - 0.02 * misfit.values) break;
      dynamics_ = finer;
      misfit_ = misfit;
      added = true;
    }
    return added;
  }

  // Goes on while the likelihood rises.
  bool ScaleProcess(double factor) {
    const double before = filter_.process;
    for (Filter filter = filter_; (filter.process *= factor) > kLeastProcess &&
                                  filter.process < kMostProcess;) {
      const Misfit misfit = Measure(*dynamics_, filter);
      if (misfit.cost() >= misfit_.cost()) break;
      filter_ = filter;
      misfit_ = misfit;
    }
    return filter_.process != before;
  }

  // Gives each term's coefficients the Gaussian prior that the data makes the
  // likeliest (MacKay, 1992), so that terms which fit only the noise vanish.
  void UpdatePriors(const Matrix& curvature, const Vector& slope) {
    const Index p = slope.size();
    const Index r = stretches_[0].cols();
    const Vector values = FreeValues(*dynamics_);
    const Vector diagonal = curvature.diagonal();
    const Vector target =
        slope + values * curvature.selfadjointView<Eigen::Lower>();
    // They start anew, so that a term that went too early can come back.
    precisions_.setZero();
    for (int pass = 0; pass < 3; ++pass) {
      Matrix posterior = curvature;
      posterior.diagonal() += (precisions_ + 1e-12 * diagonal).transpose();
      const std::optional<Matrix> covariance =
          SolvePositiveDefinite(std::move(posterior), Matrix::Identity(p, p));
      if (!covariance.has_value()) return;
      const Vector means = Times(target, *covariance);
      const Vector used =
          1 - precisions_.array() * covariance->diagonal().transpose().array();
      const auto by_term = [&](const Vector& all) -> Vector {
        return Matrix::Map(all.data(), r, p / r).colwise().sum();
      };
      // The outputs may differ in size, so each counts by its own curvature.
      const Vector weights = diagonal.cwiseSqrt();
      const Vector shared = by_term(used).cwiseMax(1e-9).cwiseQuotient(
          by_term(means.cwiseProduct(weights).cwiseAbs2()).cwiseMax(1e-12));
      precisions_ = shared.replicate(1, r).cwiseProduct(diagonal);
    }
  }

  // One step of Levenberg-Marquardt. Returns whether another is worth taking.
  bool MoveCoefficients() {
    const Index p = std::ssize(free_);
    if (p == 0) return false;
    const Vector values = FreeValues(*dynamics_);
    std::vector<SharedTunable> nudged(by_terms_ ? 0 : p);
    ParallelFor(std::ssize(nudged), [&](Index j) {
      nudged[j] = Moved(kCoefficientNudge * values[j] * Vector::Unit(p, j));
    });
    const Matrix gram =
        Measure(*dynamics_, filter_, &nudged).gram / misfit_.variance();
    const Matrix curvature = gram.topLeftCorner(p, p);
    const Vector slope = gram.row(p).head(p);
    if (noisy_ && by_terms_) UpdatePriors(curvature, slope);
    const double before = misfit_.cost() + values.cwiseAbs2().dot(precisions_);
    for (int attempt = 0; attempt < 4;
         ++attempt, damping_ = std::max(100 * damping_, 1e-6)) {
      Matrix damped = curvature;
      damped.diagonal() +=
          damping_ * curvature.diagonal() + precisions_.transpose();
      const std::optional<Matrix> change = SolvePositiveDefinite(
          std::move(damped),
          (slope - values.cwiseProduct(precisions_)).transpose());
      if (!change.has_value()) continue;
      const SharedTunable moved = Moved(change->transpose());
      const Misfit misfit = Measure(*moved, filter_);
      const double gain = before - misfit.cost() -
                          FreeValues(*moved).cwiseAbs2().dot(precisions_);
      if (!(gain > 0)) continue;
      dynamics_ = moved;
      misfit_ = misfit;
      damping_ = std::max(damping_ / 100, 1e-13);
      return gain > (noisy_ ? 4 + 1e-3 * misfit.values : 0.2 * misfit.values);
    }
    return false;
  }

  const Stretches& stretches_;
  const bool noisy_;
  bool by_terms_ = false;
  // The p coefficients that move, output by output, as flat indices.
  std::vector<Index> free_;
  Vector precisions_;  // (p): of their priors.
  double damping_ = 1e-10;
  SharedTunable dynamics_;
  Filter filter_;
  Misfit misfit_;
};

}  // namespace

SharedDynamics Refine(std::shared_ptr<const Tunable> dynamics,
                      const Stretches& stretches, bool noisy) {
  if (stretches.empty()) return dynamics;
  return Refinement(std::move(dynamics), stretches, noisy).Run();
}

}  // namespace orrery::atlas
