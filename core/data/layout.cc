#include "core/data/layout.h"

#include <cmath>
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

std::vector<Range> StateLayout::UnmaskedColumns() const {
  const Index parts = complex ? 2 : 1;
  std::vector<Range> stretches;
  Index begin = 0;
  for (size_t i = 0; i <= masked.size(); ++i) {
    const Index end = i < masked.size() ? masked[i] : points();
    if (end > begin) stretches.push_back({begin * parts, end * parts});
    begin = end + 1;
  }
  return stretches;
}

Matrix StateLayout::Unmask(ConstMatrixRef states) const {
  if (masked.empty()) return states;
  Matrix fields =
      Matrix::Constant(states.rows(), points() * (complex ? 2 : 1), NAN);
  Index value = 0;
  for (const Range columns : UnmaskedColumns()) {
    fields.middleCols(columns.begin, columns.size()) =
        states.middleCols(value, columns.size());
    value += columns.size();
  }
  return fields;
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
