// The arithmetic of a program. Vectors are rows.

#ifndef ORRERY_CORE_FLAT_OPERATIONS_H_
#define ORRERY_CORE_FLAT_OPERATIONS_H_

#include <span>
#include <utility>
#include <vector>

#include "core/flat/builder.h"

namespace orrery::flat {

// A function of each value, such as kOrreryExp. Either operand may be a scalar.
Value Map(int op, Value a, Value b = {});
inline Value Less(Value a, Value b) { return Map(kOrreryLess, a, b); }
inline Value Max(Value a, double b) {
  return Map(kOrreryMax, a, a.builder->Constant(b));
}
Value Min(Value a, double b);

#define ORRERY_FLAT_OPERATOR(sign, op)                                   \
  inline Value operator sign(Value a, Value b) { return Map(op, a, b); } \
  inline Value operator sign(Value a, double b) {                        \
    return Map(op, a, a.builder->Constant(b));                           \
  }                                                                      \
  inline Value operator sign(double a, Value b) {                        \
    return Map(op, b.builder->Constant(a), b);                           \
  }                                                                      \
  inline Value operator sign(Value a, const Vector& b) {                 \
    return Map(op, a, a.builder->Constant(b));                           \
  }
ORRERY_FLAT_OPERATOR(+, kOrreryAdd)
ORRERY_FLAT_OPERATOR(-, kOrrerySubtract)
ORRERY_FLAT_OPERATOR(*, kOrreryMultiply)
ORRERY_FLAT_OPERATOR(/, kOrreryDivide)
#undef ORRERY_FLAT_OPERATOR

// a (rows, inner) b (inner, columns), plus any `offset` of that shape.
Value Times(Value a, Value b, Index inner, Value offset = {});
// The same for a constant b, whose zeros are skipped if it has many.
Value Times(Value a, ConstMatrixRef b, const Vector& offset = {});
// a bᵀ for one row a. It shares the constants of Times(…, b).
Value TimesTransposed(Value a, ConstMatrixRef b);
inline Value Dot(Value a, Value b) { return Times(a, b, a.size); }
inline Value Norm(Value a) { return Map(kOrrerySqrt, Dot(a, a)); }
// The x (n, columns) with a x = b, for a positive definite a (n, n).
Value Solve(Value a, Value b, Index n);

// out[to] += coefficient a[left] b[right]
struct Term {
  Index to;
  double coefficient;
  Index left;
  Index right = 0;
};
// (size), added to any `offset`. Without a b, that factor is 1.
Value Sum(std::span<const Term> terms, Index size, Value a, Value b = {},
          Value offset = {});

// An earlier term, and the place of the value of x that it is multiplied by.
using Factors = std::pair<Index, Index>;
// 1, and then a term for each of the `table`.
Value Products(Value x, std::span<const Factors> table);

Value Copy(Value a);
Value Zeros(Builder& builder, Index size);
Value Join(std::span<const Value> parts);
inline Value Join(std::initializer_list<Value> parts) {
  return Join(std::span(parts.begin(), parts.size()));
}
Value Gather(Value a, std::span<const Index> places);
// Of a (rows, columns), whose entries are each `width` values.
Value Transposed(Value a, Index rows, Index width = 1);
// One row of a table (rows, width), chosen as the program runs.
Value Row(Value table, Value row, Index width);
// The place of the least value.
Value Least(Value a);
// The row of `centers` (K, n) that is nearest to x (n). All should lie about 0.
Value Nearest(Value x, ConstMatrixRef centers);

}  // namespace orrery::flat

#endif  // ORRERY_CORE_FLAT_OPERATIONS_H_
