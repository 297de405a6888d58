#include "core/flat/operations.h"

#include <algorithm>

namespace orrery::flat {
namespace {

Value SumInto(Value out, std::span<const Term> terms, Value a, Value b,
              Value offset) {
  Builder& builder = *out.builder;
  Vector coefficients(terms.size());
  std::ranges::transform(terms, coefficients.begin(), &Term::coefficient);
  std::vector table = {
      static_cast<int32_t>(builder.Constant(coefficients).address)};
  for (const Term& term : terms) {
    for (const Index place : {term.to, term.left, term.right})
      table.push_back(static_cast<int32_t>(place));
  }
  return builder.Emit(kOrreryTerms, out, a, b, offset, builder.Table(table),
                      std::ssize(terms));
}

}  // namespace

Value Map(int op, Value a, Value b) {
  const Index size = a.size == 1 && b.builder != nullptr ? b.size : a.size;
  return a.builder->Emit(op, a.builder->Variable(size), a, b, {},
                         a.size > 1 ? 1 : 0, b.size > 1 ? 1 : 0);
}

Value Min(Value a, double b) { return 0 - Max(0 - a, -b); }

Value Times(Value a, Value b, Index inner, Value offset) {
  // Of empty operands, only a dot product has a known shape.
  const Index rows = inner > 0 ? a.size / inner : 1;
  const Index size = inner > 0 ? rows * (b.size / inner) : 1;
  return a.builder->Emit(kOrreryProduct, a.builder->Variable(size), a, b,
                         offset, inner, rows);
}

Value Times(Value a, ConstMatrixRef b, const Vector& offset) {
  Builder& builder = *a.builder;
  const Value added = offset.isZero(0) ? Value() : builder.Constant(offset);
  if (a.size > b.rows() || 3 * (b.array() != 0).count() > b.size())
    return Times(a, builder.Constant(b), b.rows(), added);
  std::vector<Term> terms;
  for (Index i = 0; i < b.rows(); ++i) {
    for (Index j = 0; j < b.cols(); ++j) {
      if (b(i, j) != 0) terms.push_back({j, b(i, j), i});
    }
  }
  return Sum(terms, b.cols(), a, {}, added);
}

Value TimesTransposed(Value a, ConstMatrixRef b) {
  return Times(a.builder->Constant(b), a, a.size);
}

// Gauss-Jordan elimination, which needs no pivoting here.
Value Solve(Value a, Value b, Index n) {
  Builder& builder = *a.builder;
  const Value left = Copy(a);
  const Value right = Copy(b);
  const Value identity = builder.Constant(Matrix::Identity(n, n));
  builder.CountDown(builder.Constant(static_cast<double>(n - 1)), [&](Value j) {
    const Value unit = Row(identity, j, n);
    const Value column = Times(left, unit, n);
    const Value pivot = Row(column, j, 1);
    const Value shares = (0 - column) / pivot;
    for (const Value side : {left, right}) {
      // This clears row j exactly, which is then put back over its pivot.
      const Value row = Row(side, j, side.size / n);
      side.Set(Times(unit, row / pivot, 1, Times(shares, row, 1, side)));
    }
  });
  return right;
}

Value Sum(std::span<const Term> terms, Index size, Value a, Value b,
          Value offset) {
  return SumInto(a.builder->Variable(size), terms, a,
                 b.builder == nullptr ? a.builder->Constant(1) : b, offset);
}

Value Products(Value x, std::span<const Factors> table) {
  std::vector<Term> terms;
  terms.reserve(table.size());
  for (const auto& [parent, position] : table)
    terms.push_back({1 + std::ssize(terms), 1, parent, position});
  const Value all = x.builder->Variable(1 + std::ssize(table));
  return SumInto(all, terms, all, x,
                 x.builder->Constant(Vector::Unit(all.size, 0)));
}

Value Copy(Value a) { return Join({a}); }

Value Zeros(Builder& builder, Index size) {
  const Value zeros = builder.Variable(size);
  zeros.Set(0);
  return zeros;
}

Value Join(std::span<const Value> parts) {
  Index size = 0;
  for (const Value& part : parts) size += part.size;
  const Value joined = parts[0].builder->Variable(size);
  for (Index first = 0; const Value& part : parts) {
    joined.Part(first, part.size).Set(part);
    first += part.size;
  }
  return joined;
}

Value Gather(Value a, std::span<const Index> places) {
  std::vector<Term> terms;
  terms.reserve(places.size());
  for (const Index place : places)
    terms.push_back({std::ssize(terms), 1, place});
  return Sum(terms, std::ssize(places), a);
}

Value Transposed(Value a, Index rows, Index width) {
  const Index columns = a.size / width / rows;
  if (rows == 1 || columns == 1) return a;
  std::vector<Index> places(a.size);
  for (Index i = 0; i < a.size; ++i)
    places[i] =
        (i / width % rows * columns + i / width / rows) * width + i % width;
  return Gather(a, places);
}

Value Row(Value table, Value row, Index width) {
  return table.builder->Emit(kOrreryCopyRow, table.builder->Variable(width),
                             table, row);
}

Value Least(Value a) {
  return a.builder->Emit(kOrreryLeast, a.builder->Variable(1), a, {}, {},
                         a.size);
}

Value Nearest(Value x, ConstMatrixRef centers) {
  return Least(Times(x, Matrix(-2 * centers.transpose()),
                     centers.rowwise().squaredNorm().transpose()));
}

}  // namespace orrery::flat
