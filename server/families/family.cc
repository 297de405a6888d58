#include "server/families/family.h"

#include <algorithm>

namespace orrery {

double Family::FitBytes(const FitInput& input) const {
  return DenseFitBytes(input.data);
}

double DenseFitBytes(const Snapshots& data) {
  const auto rows = static_cast<double>(data.rows());
  const auto columns = static_cast<double>(data.cols());
  const double side = std::min(rows, columns);
  return sizeof(double) * (4 * side * side + (rows + columns) * side);
}

}  // namespace orrery
