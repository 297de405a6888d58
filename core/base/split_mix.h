#ifndef ORRERY_CORE_BASE_SPLIT_MIX_H_
#define ORRERY_CORE_BASE_SPLIT_MIX_H_

#include <cstdint>

namespace orrery {

// The generator SplitMix64 (Steele, Lea and Flood, 2014), for a great many
// streams. The standard library's are large and slow to seed, or have 31 bits.
class SplitMix {
 public:
  using result_type = uint64_t;  // NOLINT(readability-identifier-naming)

  // Streams start at scrambled places in the one cycle of 2⁶⁴ values.
  SplitMix(uint64_t seed, uint64_t stream)
      : state_(Scramble(Scramble(seed) + stream)) {}

  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }
  uint64_t operator()() { return Scramble(state_ += 0x9e3779b97f4a7c15); }

 private:
  static uint64_t Scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  uint64_t state_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_SPLIT_MIX_H_
