#include "core/koopman/exponentials.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/median.h"
#include "core/evaluate/statistics.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery::koopman {
namespace {

constexpr int kMostIterations = 30;
// A growth within this many standard errors of 0 is taken for 0.
constexpr double kNeutralErrors = 3;
// The frequencies on each side of one whose noise is taken for its own.
constexpr Index kNeighbouringFrequencies = 12;

Index CountTerms(const std::vector<Exponent>& exponents) {
  Index count = 0;
  for (const Exponent& one : exponents) count += one.terms();
  return count;
}

std::optional<Matrix> Invert(Matrix matrix) {
  const Matrix identity = Matrix::Identity(matrix.rows(), matrix.cols());
  matrix.diagonal() *= 1 + 1e-12;
  return SolvePositiveDefinite(std::move(matrix), identity);
}

// The power of the weighted residual, in steps of 2π / (2 (size - 1)) a row.
// Unit noise gives the number of columns.
Vector ResidualPower(const Vector& times, const Matrix& residual) {
  const auto span = static_cast<Index>(times[times.size() - 1]) + 1;
  Matrix series = Matrix::Zero(span, residual.cols());
  for (Index i = 0; i < times.size(); ++i)
    series.row(static_cast<Index>(times[i])) = residual.row(i);
  return Periodogram(series,
                     static_cast<Index>(std::bit_ceil<size_t>(4 * span))) /
         static_cast<double>(times.size());
}

// The median of that about an entry, over what white noise would have there.
double LocalNoise(const Vector& power, Index at) {
  const Index reach = 6 * kNeighbouringFrequencies;
  const auto near = power.segment(
      std::max<Index>(0, at - reach),
      std::min(power.size(), at + reach) - std::max<Index>(0, at - reach));
  return std::fmax(1, Median({near.begin(), near.end()}) /
                          Median({power.begin(), power.end()}));
}

}  // namespace

Exponentials::Exponentials(std::vector<Samples> trajectories,
                           std::vector<Exponent> exponents)
    : trajectories_(std::move(trajectories)),
      exponents_(std::move(exponents)),
      origin_(trajectories_[0].values.colwise().mean()),
      weights_(Vector::Ones(origin_.size())) {
  for (Samples& one : trajectories_) one.values.rowwise() -= origin_;
  // Guesses that are nearly equal have no fit together.
  while (!std::isfinite(squares_ = Solve(exponents_, solved_)) &&
         !exponents_.empty())
    exponents_.pop_back();
  Reweigh();
}

double Exponentials::Solve(const std::vector<Exponent>& exponents,
                           std::vector<Solved>& solved) const {
  solved.clear();
  double squares = 0;
  for (const auto& [times, values] : trajectories_) {
    Matrix terms = Matrix::Ones(times.size(), CountTerms(exponents) + 1);
    for (Index k = 0; const Exponent& one : exponents) {
      // Counted from where it is largest, so that it cannot overflow.
      const double peak = one.growth > 0 ? times[times.size() - 1] : 0;
      for (Index i = 0; i < times.size(); ++i) {
        const double size =
            std::exp(std::max(-200.0, one.growth * (times[i] - peak)));
        terms(i, k) = size * std::cos(one.frequency * times[i]);
        if (one.turns)
          terms(i, k + 1) = size * std::sin(one.frequency * times[i]);
      }
      k += one.terms();
    }
    std::optional<Matrix> inverse = Invert(TransposedTimes(terms, terms));
    if (!inverse) return HUGE_VAL;
    const Matrix weighted = values * weights_.asDiagonal();
    Matrix amplitudes = Times(*inverse, TransposedTimes(terms, weighted));
    Matrix residual = weighted - Times(terms, amplitudes);
    squares += residual.squaredNorm();
    solved.push_back({std::move(terms), *std::move(inverse),
                      std::move(amplitudes), std::move(residual)});
  }
  return std::isnan(squares) ? HUGE_VAL : squares;
}

// Kaufman's Jacobian. The parameters are each exponent's growth and frequency.
// One that is held has a curvature of 1 and no gradient.
Exponentials::Normal Exponentials::Linearize() const {
  const Index count = CountTerms(exponents_);
  const Index parameters = 2 * std::ssize(exponents_);
  // Which parameter each term's two kinds of change belong to.
  Matrix owners = Matrix::Zero(2 * count, parameters);
  for (Index k = 0, p = 0; const Exponent& one : exponents_) {
    owners.col(p++).segment(k, one.terms()).setConstant(one.neutral ? 0 : 1);
    owners.col(p++)
        .segment(count + k, one.terms())
        .setConstant(one.turns ? 1 : 0);
    k += one.terms();
  }
  Normal normal = {Matrix::Zero(parameters, parameters),
                   Matrix::Zero(parameters, 1)};
  for (size_t t = 0; t < solved_.size(); ++t) {
    const auto& [terms, inverse, amplitudes, residual] = solved_[t];
    Matrix changes = Matrix::Zero(2 * count, amplitudes.cols());
    changes.topRows(count) = amplitudes.topRows(count);
    for (Index k = 0; const Exponent& one : exponents_) {
      if (one.turns) {
        changes.row(count + k) = amplitudes.row(k + 1);
        changes.row(count + k + 1) = -amplitudes.row(k);
      }
      k += one.terms();
    }
    Matrix slopes = trajectories_[t].times.asDiagonal() * terms.leftCols(count);
    slopes -= Times(terms, Times(inverse, TransposedTimes(terms, slopes)));
    const Matrix products =
        TransposedTimes(slopes, slopes)
            .replicate(2, 2)
            .cwiseProduct(TimesTransposed(changes, changes));
    normal.curvature += TransposedTimes(owners, Times(products, owners));
    normal.gradient +=
        TransposedTimes(owners, Matrix(TransposedTimes(slopes, residual)
                                           .replicate(2, 1)
                                           .cwiseProduct(changes)
                                           .rowwise()
                                           .sum()));
  }
  for (double& entry : normal.curvature.diagonal())
    entry = entry > 0 ? entry : 1;
  return normal;
}

absl::Status Exponentials::Optimize(const Progress& progress) {
  double damping = 1e-3;
  for (int i = 0; i < kMostIterations && !exponents_.empty(); ++i) {
    RETURN_IF_ERROR(progress.Report("refining the spectrum", 0));
    const Normal normal = Linearize();
    const double before = squares_;
    while (squares_ == before && damping < 1e4) {
      Matrix damped = normal.curvature;
      damped.diagonal() *= 1 + damping;
      damping *= 10;
      const std::optional<Matrix> step =
          SolvePositiveDefinite(std::move(damped), normal.gradient);
      if (!step) continue;
      std::vector<Exponent> tried = exponents_;
      for (Index p = 0; Exponent & one : tried) {
        one.growth = std::clamp(one.growth + (*step)(p++), -3.0, 3.0);
        one.frequency = std::abs(
            std::remainder(one.frequency + (*step)(p++), 2 * std::numbers::pi));
      }
      std::vector<Solved> solved;
      const double squares = Solve(tried, solved);
      if (!(squares < squares_)) continue;
      exponents_ = std::move(tried);
      solved_ = std::move(solved);
      squares_ = squares;
      damping /= 100;
    }
    // A hundredth of one residual's variance is far within any standard error.
    if (before - squares_ <
        0.01 * squares_ / static_cast<double>(solved_[0].residual.size()))
      break;
  }
  Reweigh();
  return absl::OkStatus();
}

void Exponentials::Reweigh() {
  Vector squares = Vector::Zero(weights_.size());
  Index rows = 0;
  for (const Solved& one : solved_) {
    squares += one.residual.colwise().squaredNorm();
    rows += one.residual.rows();
  }
  const Vector variances =
      squares.cwiseQuotient(weights_.cwiseAbs2()) / static_cast<double>(rows);
  weights_ = variances.cwiseMax(1e-8 * variances.maxCoeff() + 1e-150)
                 .cwiseSqrt()
                 .cwiseInverse();
  squares_ = Solve(exponents_, solved_);
}

double Exponentials::Worth(size_t trajectory, Index first, Index terms) const {
  const Solved& one = solved_[trajectory];
  const Matrix amplitudes = one.amplitudes.middleRows(first, terms);
  const auto solved = SolvePositiveDefinite(
      one.inverse.block(first, first, terms, terms), amplitudes);
  return solved ? solved->cwiseProduct(amplitudes).sum() : 0;
}

// The tail of a chi-squared variable (Laurent and Massart, 2000).
double Exponentials::Threshold() const {
  const auto freedom =
      static_cast<double>(2 * weights_.size() * std::ssize(solved_));
  const double odds = std::log(trajectories_[0].times.size()) + 3;
  return freedom + 2 * std::sqrt(freedom * odds) + 2 * odds;
}

bool Exponentials::DropWeakest() {
  std::vector<double> worths;
  for (Index k = 0; const Exponent& one : exponents_) {
    double& worth = worths.emplace_back();
    for (size_t t = 0; t < solved_.size(); ++t)
      worth += Worth(t, k, one.terms());
    k += one.terms();
  }
  const auto weakest = std::ranges::min_element(worths);
  if (weakest == worths.end() || *weakest >= Threshold()) return false;
  exponents_.erase(exponents_.begin() + (weakest - worths.begin()));
  squares_ = Solve(exponents_, solved_);
  return true;
}

// Noise that is not white counts as it is near each frequency.
void Exponentials::SetErrors() {
  if (exponents_.empty()) return;
  const Matrix curvature = Linearize().curvature;
  const Vector variances =
      Invert(curvature)
          .value_or(Matrix::Constant(curvature.rows(), curvature.cols(), NAN))
          .diagonal();
  const Vector power =
      ResidualPower(trajectories_[0].times, solved_[0].residual);
  for (Index p = 0; Exponent & one : exponents_) {
    const double noise =
        LocalNoise(power, std::lround(one.frequency / std::numbers::pi *
                                      static_cast<double>(power.size() - 1)));
    if (!one.neutral) one.growth_error = std::sqrt(noise * variances[p]);
    one.frequency_error = one.turns ? std::sqrt(noise * variances[p + 1]) : 0;
    p += 2;
  }
}

absl::Status Exponentials::Select(Index most_terms, const Progress& progress) {
  while (DropWeakest()) RETURN_IF_ERROR(Optimize(progress));
  for (Index tries = 0;
       tries < most_terms && CountTerms(exponents_) + 2 <= most_terms;
       ++tries) {
    const Vector power =
        ResidualPower(trajectories_[0].times, solved_[0].residual);
    Index peak = 0;
    const double worth = 2 * power.segment(1, power.size() - 2).maxCoeff(&peak);
    if (!(worth > Threshold() * LocalNoise(power, ++peak))) break;
    const Exponentials before = *this;
    exponents_.push_back({0, std::numbers::pi * static_cast<double>(peak) /
                                 static_cast<double>(power.size() - 1)});
    squares_ = Solve(exponents_, solved_);
    if (!std::isfinite(squares_)) {
      *this = before;
      break;
    }
    RETURN_IF_ERROR(Optimize(progress));
    while (DropWeakest()) RETURN_IF_ERROR(Optimize(progress));
    if (Unexplained() > 0.9999 * before.Unexplained() &&
        exponents_.size() <= before.exponents_.size())
      break;
  }
  SetErrors();
  for (Exponent& one : exponents_) {
    one.neutral = one.turns &&
                  std::abs(one.growth) < kNeutralErrors * one.growth_error &&
                  std::abs(one.growth) * trajectories_[0].times.maxCoeff() < 2;
    if (one.neutral) one.growth = 0;
  }
  while (!std::isfinite(squares_ = Solve(exponents_, solved_)) &&
         !exponents_.empty())
    exponents_.pop_back();
  RETURN_IF_ERROR(Optimize(progress));
  SetErrors();
  return absl::OkStatus();
}

double Exponentials::Unexplained() const {
  double left = 0;
  double all = 0;
  for (size_t t = 0; t < solved_.size(); ++t) {
    const Matrix& values = trajectories_[t].values;
    left += solved_[t]
                .residual.colwise()
                .squaredNorm()
                .cwiseQuotient(weights_.cwiseAbs2())
                .sum();
    all += (values.rowwise() - Vector(values.colwise().mean())).squaredNorm();
  }
  return left / all;
}

Matrix Exponentials::Amplitudes() const {
  Matrix amplitudes = solved_[0].amplitudes;
  for (Index k = 0; const Exponent& one : exponents_) {
    size_t best = 0;
    for (size_t t = 1; t < solved_.size(); ++t) {
      if (Worth(t, k, one.terms()) > Worth(best, k, one.terms())) best = t;
    }
    amplitudes.middleRows(k, one.terms()) =
        solved_[best].amplitudes.middleRows(k, one.terms());
    k += one.terms();
  }
  amplitudes *= weights_.cwiseInverse().asDiagonal();
  amplitudes.bottomRows(1) += origin_;
  return amplitudes;
}

}  // namespace orrery::koopman
