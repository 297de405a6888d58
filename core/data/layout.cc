#include "core/data/layout.h"

#include <functional>
#include <numeric>

#include "fmt/format.h"

namespace orrery {

Index StateLayout::points() const {
  return std::accumulate(shape.begin(), shape.end(), Index{1},
                         std::multiplies<>());
}

Index StateLayout::size() const {
  return (points() - std::ssize(masked)) * (complex ? 2 : 1);
}

Index StateLayout::PointOf(Index value) const {
  Index point = complex ? value / 2 : value;
  for (const Index skipped : masked) {
    if (skipped > point) break;
    ++point;
  }
  return point;
}

std::string StateLayout::DescribeValue(Index value) const {
  const Index point = PointOf(value);
  if (shape.size() <= 1) {
    return names.empty() ? fmt::format("column {}", point)
                         : fmt::format("column '{}'", names[point]);
  }
  std::vector<Index> position(shape.size());
  Index rest = point;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    position[axis] = rest % shape[axis];
    rest /= shape[axis];
  }
  return fmt::format("column {} (point {})", point, fmt::join(position, ", "));
}

}  // namespace orrery
