#include "server/families/family.h"

#include <algorithm>

namespace orrery {

double Family::FitBytes(const FitInput& input) const {
  return DenseFitBytes(input.data);
}

// Fits read the data in passes. They keep a few square matrices of its shorter
// side, and a block of directions along each side. Both stop growing where an
// iterative method takes over.
double DenseFitBytes(const Snapshots& data) {
  constexpr double kLargestSquare = 2048;
  constexpr double kMostDirections = 256;
  constexpr double kWorkspaceValues = 4e6;
  const auto rows = static_cast<double>(data.rows());
  const auto cols = static_cast<double>(data.cols());
  const double side = std::min({rows, cols, kLargestSquare});
  return sizeof(double) * (kWorkspaceValues + 4 * side * side +
                           (rows + cols) * std::min(side, kMostDirections));
}

}  // namespace orrery
