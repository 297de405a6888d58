#include "core/features/lower.h"

#include <numbers>
#include <vector>

namespace orrery {
namespace {

using flat::Join;
using flat::Value;

Value LowerHarmonic(Value x, Index harmonic) {
  const Value angles =
      std::numbers::pi * static_cast<double>(harmonic) * (x + 1);
  return Join({Map(kOrrerySin, angles), Map(kOrreryCos, angles)});
}

Value LowerNetwork(const Dictionary& dictionary, Value x) {
  const Network<double>& network = dictionary.network;
  x = dictionary.periodic ? LowerHarmonic(x, 1)
                          : Join({x, x.builder->Constant(1)});
  for (size_t i = 0; i < network.layers(); ++i) {
    if (i > 0) x = Map(kOrreryMax, x, kLeak * x);
    x = Times(x, network.parameters[i]);
  }
  x = x + Vector(network.bias());
  return x / Max(Norm(x), 1e-12);
}

}  // namespace

Value LowerMonomials(Value a, Index degree, MonomialOrder order) {
  std::vector<flat::Factors> table(a.size);
  for (Index j = 0; j < a.size; ++j) table[j].second = j;
  for (const auto& [column, range] : PlanMonomials(a.size, degree, order)) {
    for (Index j = range.begin; j < range.end; ++j)
      table.emplace_back(std::max(column, j), std::min(column, j) - 1);
  }
  return Products(a, table);
}

Value LowerQuadratic(Value a, ConstMatrixRef coefficients) {
  if (coefficients.rows() > 1 + a.size)
    return Times(LowerMonomials(a, 2), coefficients);
  return Times(a, coefficients.bottomRows(a.size), coefficients.row(0));
}

Value Lower(const Dictionary& dictionary, Value window) {
  const Index size = dictionary.features.size;
  std::vector parts = {window.builder->Constant(1)};
  switch (dictionary.features.kind) {
    case FeatureKind::kIdentity:
      return window;
    case FeatureKind::kChebyshev:
      for (Index k = 1; k < size; ++k)
        parts.push_back(k == 1 ? window
                               : 2 * window * parts[k - 1] - parts[k - 2]);
      return Join(parts);
    case FeatureKind::kFourier:
      for (Index h = 1; h <= size; ++h)
        parts.push_back(LowerHarmonic(window, h));
      return Join(parts);
    case FeatureKind::kPolynomial:
      return LowerMonomials(window, size, MonomialOrder::kByFirstFactor);
    case FeatureKind::kNeural:
      return LowerNetwork(dictionary, window);
    default:
      const Matrix& centers = dictionary.centers;
      const Value exponents =
          Times(window, Matrix(2 * centers.transpose()),
                -centers.rowwise().squaredNorm().transpose()) -
          Dot(window, window);
      return Map(kOrreryExp, dictionary.gamma * exponents);
  }
}

}  // namespace orrery
