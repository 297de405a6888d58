#ifndef ORRERY_CORE_FEATURES_MONOMIALS_H_
#define ORRERY_CORE_FEATURES_MONOMIALS_H_

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/matrix.h"

namespace orrery {

// The number of products a_i a_j with i <= j.
constexpr Index CountProducts(Index size) { return size * (size + 1) / 2; }

// The number of monomials of `size` values up to `degree`, or a billion if that
// is less.
constexpr Index CountMonomials(Index size, Index degree) {
  constexpr Index kCountless = 1'000'000'000;
  Index count = 1;
  for (Index k = 1; k <= degree && count < kCountless; ++k) {
    count = count * (size + k) / k;
  }
  return std::min(count, kCountless);
}

// The order within a degree, on which stored models rely. By the last factor,
// a_i a_j is product number CountProducts(j) + i, so a lower rank's come first.
enum class MonomialOrder { kByLastFactor, kByFirstFactor };

// After [1, a], consecutive monomials are one earlier one times a range of
// others. Either the one or the others are of degree 1.
inline std::vector<std::pair<Index, Range>> PlanMonomials(Index size,
                                                          Index degree,
                                                          MonomialOrder order) {
  std::vector<std::pair<Index, Range>> runs;
  std::vector<Index> last_factors(1 + size);  // Of each column, from 1.
  std::iota(last_factors.begin(), last_factors.end(), 0);
  for (Index d = 1, first = 1; d < degree; ++d) {
    const Index end = std::ssize(last_factors);
    if (order == MonomialOrder::kByLastFactor) {
      for (Index j = 1, parent = first; j <= size; ++j) {
        while (parent < end && last_factors[parent] <= j) ++parent;
        runs.emplace_back(j, Range{first, parent});
        last_factors.insert(last_factors.end(), parent - first, j);
      }
    } else {
      for (Index parent = first; parent < end; ++parent) {
        runs.emplace_back(parent, Range{last_factors[parent], size + 1});
        for (Index j = last_factors[parent]; j <= size; ++j)
          last_factors.push_back(j);
      }
    }
    first = end;
  }
  return runs;
}

// (rows, monomials): [1, a, products, ...] by rising degree from 1 on, for a
// (rows, size).
inline Matrix Monomials(ConstMatrixRef a, Index degree,
                        MonomialOrder order = MonomialOrder::kByLastFactor) {
  const Index size = a.cols();
  const auto runs = PlanMonomials(size, degree, order);
  Matrix out(a.rows(), CountMonomials(size, std::max<Index>(1, degree)));
  out.col(0).setOnes();
  out.middleCols(1, size) = a;
  for (auto row : out.rowwise()) {
    double* const first = row.data();
    double* next = first + 1 + size;
    for (const auto& [column, range] : runs) {
      const double factor = first[column];
      for (Index j = range.begin; j < range.end; ++j)
        *next++ = factor * first[j];
    }
  }
  return out;
}

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_MONOMIALS_H_
