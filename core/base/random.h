#ifndef ORRERY_CORE_BASE_RANDOM_H_
#define ORRERY_CORE_BASE_RANDOM_H_

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "core/base/matrix.h"

namespace orrery {

// Seeded random numbers. Work that runs in parallel gives each part its own
// stream, so that the draws do not depend on the order of the parts.
class Random {
 public:
  explicit Random(uint64_t seed, uint64_t stream = 0);

  // In [0, 1).
  double Uniform() { return std::uniform_real_distribution<>()(engine_); }
  // In 0, ..., count - 1.
  Index Below(Index count) {
    return std::uniform_int_distribution<Index>(0, count - 1)(engine_);
  }
  // Independent standard normal values.
  Matrix Normal(Index rows, Index cols);

  // `count` rising indices, one from each equal share of the total weight, so
  // that index i is drawn count * weights[i] / total times on average.
  std::vector<Index> Stratified(std::span<const float> weights, Index count);
  // The same for `size` equal weights, without repeats; all of the indices if
  // count >= size.
  std::vector<Index> Stratified(Index size, Index count);
  // The entries of `all` at those indices.
  template <typename T>
  std::vector<T> Among(const std::vector<T>& all, Index count) {
    const std::vector<Index> drawn = Stratified(std::ssize(all), count);
    std::vector<T> some(drawn.size());
    for (size_t i = 0; i < drawn.size(); ++i) some[i] = all[drawn[i]];
    return some;
  }

  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_RANDOM_H_
