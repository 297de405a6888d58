#include "core/driven/step_map.h"

#include <algorithm>
#include <cmath>

namespace orrery::driven {

Index StepMap::window() const {
  const Index latent = size - observed;
  const Index unveiled =
      std::min<Index>(16, (latent + observed - 1) / observed);
  return std::max(delays, span - 1) + unveiled;
}

Vector StepMap::Weights() const {
  Vector all(weights());
  all << Vector::Map(coefficients.data(), coefficients.size()),
      Vector::Map(layer.data(), layer.size());
  return all;
}

void StepMap::AddToWeights(const Vector& change) {
  Vector::Map(coefficients.data(), coefficients.size()) +=
      change.head(coefficients.size());
  Vector::Map(layer.data(), layer.size()) += change.tail(layer.size());
}

bool StepMap::IsLinear() const {
  return layer.size() == 0 && centroids.size() == 0 && substeps == 0 &&
         Degrees().maxCoeff() <= 1;
}

Eigen::ArrayXi StepMap::Degrees() const {
  Eigen::ArrayXi degrees = Eigen::ArrayXi::Zero(terms() - layer.rows());
  for (Index k = 1; const auto& [parent, position] : products)
    degrees[k++] = degrees[parent] + (position < width() - parameters ? 1 : 0);
  return degrees;
}

Stepper::Stepper(const StepMap& map)
    : map_(map),
      state_(map.width()),
      terms_(map.terms()),
      next_(map.size),
      stages_(map.size, 4) {}

void Stepper::Feed(double* state, const double* inputs) const {
  double* const first = state + map_.moving();
  std::shift_right(first, first + map_.span * map_.inputs, map_.inputs);
  std::copy_n(inputs, map_.inputs, first);
}

void Stepper::Dither(double size, Index row, double* state) const {
  // SplitMix64's mixing, for bits that are as good as random.
  auto bits = static_cast<uint64_t>(row) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  for (Index j = map_.observed; j < map_.size; ++j)
    state[j] += (bits >> (63 - j % 64) & 1) == 1 ? size : -size;
}

Index Stepper::ChartOf(const double* state) const {
  Index chart = 0;
  if (map_.centroids.rows() > 1) {
    (map_.centroids.rowwise() - Vector::Map(state, map_.observed))
        .rowwise()
        .squaredNorm()
        .minCoeff(&chart);
  }
  return chart;
}

const Eigen::VectorXd& Stepper::Evaluate(const double* state) {
  std::copy_n(state, state_.size(), state_.data());
  chart_ = ChartOf(state);
  double* const terms = terms_.data();
  double* next = terms;
  *next++ = 1;
  for (const auto& [parent, position] : map_.products)
    *next++ = terms[parent] * state[position];
  for (const auto unit : map_.layer.rowwise())
    *next++ = 1 - 2 / (1 + std::exp(2 * unit.dot(terms_.head(unit.size()))));
  return terms_;
}

void Stepper::Integrate(double* state) {
  const double h = 1 / static_cast<double>(map_.substeps);
  auto now = Eigen::VectorXd::Map(state, map_.size);
  for (Index substep = 0; substep < map_.substeps; ++substep) {
    next_ = now;
    for (Index stage = 0; stage < 4; ++stage) {
      if (stage > 0)
        now = next_ + (stage < 3 ? h / 2 : h) * stages_.col(stage - 1);
      Evaluate(state);
      stages_.col(stage).noalias() = Coefficients() * terms_;
    }
    now = next_ + h / 6 *
                      (stages_.col(0) + 2 * stages_.col(1) +
                       2 * stages_.col(2) + stages_.col(3));
  }
}

void Stepper::Advance(double* state) {
  if (map_.substeps > 0) return Integrate(state);
  Evaluate(state);
  next_.noalias() = Coefficients() * terms_;
  std::shift_right(state, state + map_.moving(), map_.size);
  std::ranges::copy(next_, state);
}

// In reverse through the table of products.
Matrix Stepper::Slopes() {
  const Index units = map_.layer.rows();
  const Index products = std::ssize(map_.products);
  adjoints_ = Coefficients();
  for (Index k = 0; k < units; ++k) {
    const double unit = terms_[1 + products + k];
    adjoints_.leftCols(map_.layer.cols()).noalias() +=
        adjoints_.col(1 + products + k) *
        ((1 - unit * unit) * map_.layer.row(k));
  }
  Matrix slopes = Matrix::Zero(map_.size, map_.moving());
  for (Index k = products; k > 0; --k) {
    const auto [parent, position] = map_.products[k - 1];
    for (Index i = 0; i < map_.size; ++i) {
      adjoints_(i, parent) += adjoints_(i, k) * state_[position];
      if (position < slopes.cols())
        slopes(i, position) += adjoints_(i, k) * terms_[parent];
    }
  }
  return slopes;
}

const Matrix& Stepper::AdvanceWithSlopes(double* state) {
  if (map_.substeps == 0) {
    Advance(state);
    return slopes_ = Slopes();
  }
  Evaluate(state);
  Matrix rates = Slopes();
  Advance(state);
  Evaluate(state);
  rates = (rates + Slopes()) / (2 * static_cast<double>(map_.substeps));
  const Matrix substep = Matrix::Identity(map_.size, map_.size) + rates +
                         rates.lazyProduct(rates) / 2;
  slopes_ = substep;
  for (Index k = 1; k < map_.substeps; ++k)
    slopes_ = substep.lazyProduct(slopes_).eval();
  return slopes_;
}

void Stepper::AddWeightSlopes(double share, MatrixRef slopes) const {
  const Index terms = terms_.size();
  const Index reach = map_.layer.cols();
  for (Index i = 0; i < map_.size; ++i) {
    slopes.row(i).segment((chart_ * map_.size + i) * terms, terms) +=
        share * terms_.transpose();
    for (Index k = 0; k < map_.layer.rows(); ++k) {
      const Index unit = terms - map_.layer.rows() + k;
      slopes.row(i).segment(map_.coefficients.size() + k * reach, reach) +=
          share * Coefficients()(i, unit) * (1 - terms_[unit] * terms_[unit]) *
          terms_.head(reach).transpose();
    }
  }
}

}  // namespace orrery::driven
