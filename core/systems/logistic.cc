#include "core/systems/logistic.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <utility>

#include "core/base/random.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery {
namespace {

// Enough for four digits on features with kinks, as a network's have.
constexpr Index kQuadratureNodes = 1024;

class LogisticSolver final : public Solver {
 public:
  LogisticSolver(Index sharpness, uint64_t seed)
      : random_(seed), gamma_(static_cast<double>(sharpness) + 0.5) {}

  // The noise is asin(2b - 1) / π, where b ~ Beta(m + ½, m + ½).
  void Step() override {
    const double u = gamma_(random_.engine());
    const double v = gamma_(random_.engine());
    x_ = 4 * x_ * (1 - x_) + std::asin((u - v) / (u + v)) / std::numbers::pi;
    x_ -= std::floor(x_);
  }

  void Read(double* state) override { *state = x_; }

 private:
  Random random_;
  std::gamma_distribution<> gamma_;
  double x_ = 0.5;
};

// On [0, 1], by Newton's method on the Legendre polynomial.
void GaussLegendre(Index count, Vector& nodes, Vector& weights) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  const double n = static_cast<double>(count);
  Row x =
      -(std::numbers::pi * Row::LinSpaced(count, 0.75, n - 0.25) / (n + 0.5))
           .cos();
  Row slope;
  for (int iteration = 0; iteration < 5; ++iteration) {
    Row before = Row::Ones(count);
    Row value = x;
    for (Index degree = 2; degree <= count; ++degree) {
      const double k = static_cast<double>(degree);
      before = (2 - 1 / k) * x * value - (1 - 1 / k) * before;
      before.swap(value);
    }
    slope = n * (x * value - before) / (x.square() - 1);
    x -= value / slope;
  }
  nodes = (x + 1) / 2;
  weights = ((1 - x.square()) * slope.square()).inverse();
}

// The integral of aᵀ b, for functions a and b given at the nodes.
Matrix Integrate(ConstMatrixRef a, ConstMatrixRef b, const Vector& weights) {
  return TransposedTimes(a, weights.asDiagonal() * b);
}

double SumOfLeading(const Vector& values, Index count) {
  return values.head(std::min(count, values.size())).sum();
}

}  // namespace

std::unique_ptr<Solver> LogisticMap::Start(uint64_t seed) const {
  return std::make_unique<LogisticSolver>(sharpness_, seed);
}

// The binomial expansion of cos(π(y - f))^2m = (cos πy cos πf + sin πy sin
// πf)^2m.
Matrix LogisticMap::Factors(const Vector& points) const {
  const double m = static_cast<double>(sharpness_);
  const Vector cosines = (std::numbers::pi * points).array().cos();
  const Vector sines = (std::numbers::pi * points).array().sin();
  Matrix factors(points.size(), 2 * sharpness_ + 1);
  double coefficient = std::numbers::pi / std::beta(m + 0.5, 0.5);
  for (Index column = 0; column < factors.cols(); ++column) {
    const double i = static_cast<double>(column);
    for (Index j = 0; j < points.size(); ++j) {
      factors(j, column) = std::sqrt(coefficient) * std::pow(cosines[j], i) *
                           std::pow(sines[j], 2 * m - i);
    }
    coefficient *= (2 * m - i) / (i + 1);
  }
  return factors;
}

absl::StatusOr<LogisticOperator> LogisticOperator::Create(
    const LogisticMap& map) {
  LogisticOperator exact;
  GaussLegendre(kQuadratureNodes, exact.nodes_, exact.weights_);
  exact.arriving_ = map.Factors(exact.nodes_);
  exact.leaving_ =
      map.Factors(4 * exact.nodes_.array() * (1 - exact.nodes_.array()));
  const Matrix step =
      Integrate(exact.arriving_, exact.leaving_, exact.weights_);
  ASSIGN_OR_RETURN(exact.eigenvalues_, Eigenvalues(step));

  // The uniform density, carried forward until it has settled.
  Matrix amounts = Times(exact.weights_, exact.leaving_);
  for (int i = 0; i < 200; ++i) amounts = Times(amounts, step);
  exact.density_ = TimesTransposed(amounts, exact.arriving_);

  const Matrix adjoint =
      Integrate(exact.arriving_, exact.arriving_,
                exact.weights_.cwiseQuotient(exact.density_));
  ASSIGN_OR_RETURN(
      const std::vector<Complex> squares,
      Eigenvalues(Times(exact.Covariance(exact.leaving_), adjoint)));
  exact.squared_singular_values_ =
      Eigen::RowVectorXcd::Map(squares.data(), std::ssize(squares)).real();
  return exact;
}

Matrix LogisticOperator::Covariance(ConstMatrixRef features) const {
  return Integrate(features, features, weights_.cwiseProduct(density_));
}

Matrix LogisticOperator::LaggedCovariance(ConstMatrixRef features) const {
  return Times(Integrate(features, leaving_, weights_.cwiseProduct(density_)),
               Integrate(arriving_, features, weights_));
}

absl::StatusOr<FeatureScore> LogisticOperator::Score(
    ConstMatrixRef features) const {
  ASSIGN_OR_RETURN(const Matrix whitener, Whitener(Covariance(features)));
  const Matrix step = LaggedCovariance(Times(features, whitener));
  FeatureScore score;
  ASSIGN_OR_RETURN(score.eigenvalues, Eigenvalues(step));
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(TimesTransposed(step, step)));
  score.squared_singular_values = eigen.values;
  return score;
}

double LogisticOperator::SpectralDistance(
    std::span<const Complex> estimates) const {
  return DirectedHausdorff(estimates, eigenvalues_);
}

double LogisticOperator::LeadingError(
    std::span<const Complex> estimates) const {
  return DirectedHausdorff(std::span(eigenvalues_).first(3), estimates);
}

double LogisticOperator::OptimalityGap(const FeatureScore& score,
                                       Index rank) const {
  return SumOfLeading(squared_singular_values_, rank) -
         SumOfLeading(score.squared_singular_values, rank);
}

double DirectedHausdorff(std::span<const Complex> from,
                         std::span<const Complex> to) {
  double largest = 0;
  for (const Complex point : from) {
    double nearest = std::numeric_limits<double>::infinity();
    for (const Complex other : to) {
      nearest = std::min(nearest, std::abs(point - other));
    }
    largest = std::max(largest, nearest);
  }
  return largest;
}

}  // namespace orrery
