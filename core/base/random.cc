#include "core/base/random.h"

#include <algorithm>
#include <numeric>

namespace orrery {
namespace {

std::mt19937_64 SeededEngine(uint64_t seed, uint64_t stream) {
  std::seed_seq words{seed, seed >> 32, stream, stream >> 32};
  return std::mt19937_64(words);
}

}  // namespace

Random::Random(uint64_t seed, uint64_t stream)
    : engine_(SeededEngine(seed, stream)) {}

Matrix Random::Normal(Index rows, Index cols) {
  std::normal_distribution<> normal;
  Matrix values(rows, cols);
  std::generate_n(values.data(), values.size(),
                  [&] { return normal(engine_); });
  return values;
}

std::vector<Index> Random::Stratified(std::span<const float> weights,
                                      Index count) {
  const double share = std::accumulate(weights.begin(), weights.end(), 0.0) /
                       static_cast<double>(count);
  std::vector<Index> drawn(count);
  Index index = 0;
  double reached = weights[0];
  for (Index i = 0; i < count; ++i) {
    const double target = (static_cast<double>(i) + Uniform()) * share;
    while (reached <= target && index + 1 < std::ssize(weights)) {
      reached += weights[++index];
    }
    drawn[i] = index;
  }
  return drawn;
}

std::vector<Index> Random::Stratified(Index size, Index count) {
  count = std::min(count, size);
  std::vector<Index> drawn(count);
  for (Index i = 0; i < count; ++i) {
    const Index begin = i * size / count;
    drawn[i] = begin + Below((i + 1) * size / count - begin);
  }
  return drawn;
}

}  // namespace orrery
