#include "core/export/tape.h"

#include <algorithm>

#include "core/base/matrix.h"
#include "core/base/status.h"

namespace orrery {
namespace {

// An operation with its addresses looked up.
struct Operation {
  Operation(const OrreryFrame& frame, const int32_t* op)
      : code(op[0]),
        n(op[5]),
        k(op[6]),
        m(op[7]),
        out(OrreryAt(frame.values, op[1])),
        a(OrreryAt(frame.values, op[2])),
        b(OrreryAt(frame.values, op[3])),
        by_a(OrreryAt(frame.tangents, op[2])),
        by_b(OrreryAt(frame.tangents, op[3])),
        by_c(OrreryAt(frame.tangents, op[4])) {}

  int32_t code;
  Index n, k, m;
  double* out;
  const double *a, *b;
  double *by_a, *by_b, *by_c;  // The adjoints, or null.
};

void PullBackProduct(const Operation& op, const double* by_out) {
  const Index columns = op.n / op.m;
  const auto slopes = Matrix::Map(by_out, op.m, columns);
  const auto b = Matrix::Map(op.b, op.k, columns);
  for (Index i = 0; i < op.m; ++i) {
    for (Index l = 0; l < op.k; ++l) {
      if (op.by_a) op.by_a[i * op.k + l] += slopes.row(i).dot(b.row(l));
      if (op.by_b)
        Vector::Map(op.by_b + l * columns, columns) +=
            op.a[i * op.k + l] * slopes.row(i);
    }
  }
}

void PullBackTerms(const OrreryFrame& frame, const Operation& op,
                   double* by_out) {
  const double* coefficients = OrreryAt(frame.values, frame.code[op.k]);
  double* const by_a = op.a == op.out ? by_out : op.by_a;
  for (Index i = op.m - 1; i >= 0; --i) {
    const int32_t* places = frame.code + op.k + 1 + 3 * i;
    const double slope = coefficients[i] * by_out[places[0]];
    if (by_a) by_a[places[1]] += slope * op.b[places[2]];
    if (op.by_b) op.by_b[places[2]] += slope * op.a[places[1]];
  }
}

void PullBackMap(const Operation& op, const double* by_out) {
  for (Index i = 0; i < op.n; ++i) {
    const double x = op.a[i * op.k];
    const double y = op.b ? op.b[i * op.m] : 0;
    if (op.by_a)
      op.by_a[i * op.k] += by_out[i] * OrrerySlope(op.code, 0, x, y, op.out[i]);
    if (op.by_b)
      op.by_b[i * op.m] += by_out[i] * OrrerySlope(op.code, 1, x, y, op.out[i]);
  }
}

// Adds to the adjoints of the operands.
void PullBack(const OrreryFrame& frame, const Operation& op, double* by_out) {
  const auto slopes = Vector::Map(by_out, op.n);
  // Values that the result never used may well be NaN.
  if (slopes.isZero(0)) return;
  if (op.code == kOrreryCopyRow && op.by_a)
    Vector::Map(op.by_a + (op.b ? static_cast<Index>(*op.b) * op.n : 0),
                op.n) += slopes;
  if (op.code == kOrreryProduct) PullBackProduct(op, by_out);
  if (op.code == kOrreryTerms) PullBackTerms(frame, op, by_out);
  if (op.code >= kOrreryAdd) PullBackMap(op, by_out);
  if (op.by_c) Vector::Map(op.by_c, op.n) += slopes;
}

}  // namespace

absl::Status Tape::Record(const OrreryFrame& frame, int section) {
  for (int32_t at = frame.code[section]; at != 0;
       at = OrreryOperate(&frame, at)) {
    const Operation op(frame, frame.code + at);
    if (op.n == 0) continue;
    if (8 * (overwritten_.size() + op.n) + 4 * operations_.size() >
        kMostBytes) {
      return InvalidArgument(
          "the gradient of this model's {} would take more than {} MB",
          section == kOrreryStartAt ? "start, from so long a history," : "step",
          kMostBytes >> 20);
    }
    operations_.push_back(at);
    overwritten_.insert(overwritten_.end(), op.out, op.out + op.n);
  }
  return absl::OkStatus();
}

void Tape::Unwind(const OrreryFrame& frame) {
  for (; !operations_.empty(); operations_.pop_back()) {
    const int32_t* code = frame.code + operations_.back();
    const Operation op(frame, code);
    double* const by_out = OrreryAt(frame.tangents, code[1]);
    adjoint_.assign(by_out, by_out + op.n);
    std::fill_n(by_out, op.n, 0);
    PullBack(frame, op, adjoint_.data());
    std::copy(overwritten_.end() - op.n, overwritten_.end(), op.out);
    overwritten_.resize(overwritten_.size() - op.n);
  }
}

}  // namespace orrery
