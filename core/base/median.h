#ifndef ORRERY_CORE_BASE_MEDIAN_H_
#define ORRERY_CORE_BASE_MEDIAN_H_

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace orrery {

// The two middle values, which are one if there is an odd number. `values` is
// not empty, and holds no NaN.
struct Middle {
  double lower;
  double upper;
};

inline Middle MiddleOf(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return {values.size() % 2 == 1 ? *upper
                                 : *std::max_element(values.begin(), upper),
          *upper};
}

inline double Median(std::vector<double> values) {
  const Middle middle = MiddleOf(std::move(values));
  return std::midpoint(middle.lower, middle.upper);
}

}  // namespace orrery

#endif  // ORRERY_CORE_BASE_MEDIAN_H_
