// SPDX-License-Identifier: MIT

#ifndef ORRERY_RUNTIME_H_
#include "runtime.h"
#endif

#include <math.h>
#include <stddef.h>
#include <string.h>

double* OrreryAt(double* const* spaces, int32_t address) {
  if (address < 0 || spaces[address & 3] == NULL) return NULL;
  return spaces[address & 3] + (address >> 2);
}

// Null stands for zeros.
static void OrreryFill(double* to, const double* from, ptrdiff_t count) {
  if (from == NULL) {
    memset(to, 0, (size_t)count * sizeof(double));
  } else {
    memmove(to, from, (size_t)count * sizeof(double));
  }
}

static int OrreryFinite(const double* x, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    if (x == NULL || !isfinite(x[i])) return 0;
  }
  return 1;
}

// out (n) = c (n) + a (k) b (k, n), where c may be null or `out`. Four sums at
// a time stay in registers. At the end, the last column stands in for any
// beyond.
static inline void OrreryRowTimes(double* out, const double* c, const double* a,
                                  const double* b, ptrdiff_t k, ptrdiff_t n) {
  for (ptrdiff_t j = 0; j < n; j += 4) {
    const ptrdiff_t left = n - j;
    const double* row = b + j;
    double sums[4] = {0, 0, 0, 0};
    if (left >= 4) {
      for (ptrdiff_t l = 0; l < k; ++l) {
        for (int i = 0; i < 4; ++i) sums[i] += a[l] * row[l * n + i];
      }
    } else {
      for (ptrdiff_t l = 0; l < k; ++l) {
        sums[0] += a[l] * row[l * n];
        sums[1] += a[l] * row[l * n + (left > 1)];
        sums[2] += a[l] * row[l * n + left - 1];
      }
    }
    for (int i = 0; i < 4 && i < left; ++i)
      out[j + i] = sums[i] + (c ? c[j + i] : 0);
  }
}

// Sets `out` to c plus what a product or a list of terms makes of a and b.
static inline void OrreryBilinear(const OrreryFrame* frame, const int32_t* op,
                                  double* out, const double* c, const double* a,
                                  const double* b) {
  const ptrdiff_t k = op[6], m = op[7];
  if (op[0] == kOrreryProduct) {
    const ptrdiff_t n = m == 1 ? op[5] : op[5] / m;
    for (ptrdiff_t i = 0; i < m; ++i)
      OrreryRowTimes(out + i * n, c ? c + i * n : c, a + i * k, b, k, n);
    return;
  }
  const double* coefficients = OrreryAt(frame->values, frame->code[k]);
  const int32_t* places = frame->code + k + 1;
  OrreryFill(out, c, op[5]);
  for (ptrdiff_t i = 0; i < m; ++i, places += 3)
    out[places[0]] += coefficients[i] * a[places[1]] * b[places[2]];
}

static double OrreryMap(int32_t op, double x, double y) {
  // clang-format off
  switch (op) {
    case kOrreryAdd:      return x + y;
    case kOrrerySubtract: return x - y;
    case kOrreryMultiply: return x * y;
    case kOrreryDivide:   return x / y;
    case kOrreryMax:      return x < y ? y : x;
    case kOrreryLess:     return x < y;
    case kOrreryAtan2:    return atan2(x, y);
    case kOrreryExp:      return exp(x);
    case kOrreryTanh:     return 1 - 2 / (1 + exp(2 * x));
    case kOrrerySin:      return sin(x);
    case kOrreryCos:      return cos(x);
    case kOrrerySqrt:     return sqrt(x);
    default:              return floor(x);
  }
  // clang-format on
}

double OrrerySlope(int32_t op, int which, double x, double y, double z) {
  // clang-format off
  switch (op) {
    case kOrreryAdd:      return 1;
    case kOrrerySubtract: return which ? -1 : 1;
    case kOrreryMultiply: return which ? x : y;
    case kOrreryDivide:   return (which ? -z : 1) / y;
    case kOrreryMax:      return (x < y) == which;
    case kOrreryAtan2:    return (which ? -x : y) / (x * x + y * y);
    case kOrreryExp:      return z;
    case kOrreryTanh:     return 1 - z * z;
    case kOrrerySin:      return cos(x);
    case kOrreryCos:      return -sin(x);
    case kOrrerySqrt:     return z > 0 ? 0.5 / z : 0;
    default:              return 0;
  }
  // clang-format on
}

// The tangents of an operation that has just been carried out.
static void OrreryFollow(const OrreryFrame* frame, const int32_t* op) {
  const ptrdiff_t n = op[5], k = op[6], m = op[7];
  const double* out = OrreryAt(frame->values, op[1]);
  const double* a = OrreryAt(frame->values, op[2]);
  const double* b = OrreryAt(frame->values, op[3]);
  double* d = OrreryAt(frame->tangents, op[1]);
  const double* da = OrreryAt(frame->tangents, op[2]);
  const double* db = OrreryAt(frame->tangents, op[3]);
  if (op[0] == kOrreryCopyRow) {
    OrreryFill(d, da && b ? da + (ptrdiff_t)*b * n : da, n);
    return;
  }
  OrreryFill(d, OrreryAt(frame->tangents, op[4]), n);
  if (op[0] == kOrreryProduct || op[0] == kOrreryTerms) {
    // In this order, since da may be d.
    if (db) OrreryBilinear(frame, op, d, d, a, db);
    if (da) OrreryBilinear(frame, op, d, d, da, b);
  }
  for (ptrdiff_t i = 0; op[0] >= kOrreryAdd && i < n; ++i) {
    const double x = a[i * k], y = b ? b[i * m] : 0;
    if (da) d[i] += da[i * k] * OrrerySlope(op[0], 0, x, y, out[i]);
    if (db) d[i] += db[i * m] * OrrerySlope(op[0], 1, x, y, out[i]);
  }
}

int32_t OrreryOperate(const OrreryFrame* frame, int32_t at) {
  const int32_t* op = frame->code + at;
  const ptrdiff_t n = op[5], k = op[6], m = op[7];
  double* out = OrreryAt(frame->values, op[1]);
  const double* a = OrreryAt(frame->values, op[2]);
  const double* b = OrreryAt(frame->values, op[3]);
  switch (op[0]) {
    case kOrreryEnd:
      return 0;
    case kOrreryUnless:
      return *a == 0 ? op[6] : at + kOrreryWidth;
    case kOrreryLeast:
      *out = 0;
      for (ptrdiff_t i = 1; i < k; ++i) {
        if (a[i] < a[(ptrdiff_t)*out]) *out = (double)i;
      }
      break;
    case kOrreryCopyRow:
      OrreryFill(out, b ? a + (ptrdiff_t)*b * n : a, n);
      break;
    case kOrreryProduct:
    case kOrreryTerms:
      OrreryBilinear(frame, op, out, OrreryAt(frame->values, op[4]), a, b);
      break;
    default:
      for (ptrdiff_t i = 0; i < n; ++i)
        out[i] = OrreryMap(op[0], a[i * k], b ? b[i * m] : 0);
  }
  if (frame->tangents[kOrreryRun]) OrreryFollow(frame, op);
  return at + kOrreryWidth;
}

void OrreryExecute(const OrreryFrame* frame, int section) {
  int32_t at = frame->code[section];
  while (at != 0) at = OrreryOperate(frame, at);
}

// Operations write only to the run, so the casts are safe.
static OrreryFrame OrreryFrameOf(const OrreryProgram* program, double* run) {
  const OrreryFrame frame = {program->code,
                             {run, (double*)program->constants, NULL, NULL},
                             {NULL, NULL, NULL, NULL}};
  return frame;
}

void OrreryReset(const OrreryProgram* program, double* run) {
  const OrreryFrame frame = OrreryFrameOf(program, run);
  OrreryExecute(&frame, kOrreryResetAt);
}

int OrreryStart(const OrreryProgram* program, double* run, const double* states,
                const double* inputs, int rows, const double* parameters,
                double years) {
  const int32_t* code = program->code;
  const ptrdiff_t size = code[kOrreryStateSize], m = code[kOrreryInputs];
  const int used = rows < code[kOrreryHistory] ? rows : code[kOrreryHistory];
  if (rows < code[kOrreryFewestRows]) return kOrreryTooFewRows;
  if (states) states += (rows - used) * size;
  if (inputs) inputs += (rows - used) * m;
  if (!OrreryFinite(states, used * size) || !OrreryFinite(inputs, used * m) ||
      !OrreryFinite(&years, code[kOrrerySeasonal]) ||
      OrrerySetParameters(program, run, parameters) != kOrreryOk)
    return kOrreryNotFinite;
  OrreryFrame frame = OrreryFrameOf(program, run);
  frame.values[kOrreryPastStates] = (double*)states;
  frame.values[kOrreryPastInputs] = (double*)inputs;
  run[code[kOrreryTimeAt]] = years;
  run[code[kOrreryRowsAt]] = used;
  OrreryExecute(&frame, kOrreryStartAt);
  return OrreryFinite(run, code[kOrreryOrder]) ? kOrreryOk : kOrreryDiverged;
}

int OrrerySetParameters(const OrreryProgram* program, double* run,
                        const double* parameters) {
  const int32_t count = program->code[kOrreryParameters];
  if (!OrreryFinite(parameters, count)) return kOrreryNotFinite;
  OrreryFill(run + program->code[kOrreryParametersAt], parameters, count);
  return kOrreryOk;
}

int OrreryStep(const OrreryProgram* program, double* run,
               const double* inputs) {
  const int32_t* code = program->code;
  const OrreryFrame frame = OrreryFrameOf(program, run);
  if (!OrreryFinite(inputs, code[kOrreryInputs])) return kOrreryNotFinite;
  OrreryFill(run + code[kOrreryInputsAt], inputs, code[kOrreryInputs]);
  OrreryExecute(&frame, kOrreryMoveAt);
  OrreryExecute(&frame, kOrrerySettleAt);
  // What has decayed this far would soon be subnormal, which is slow.
  for (int32_t i = 0; i < code[kOrreryOrder]; ++i) {
    if (fabs(run[i]) < 1e-150) run[i] = 0;
  }
  return OrreryFinite(run, code[kOrreryOrder]) ? kOrreryOk : kOrreryDiverged;
}

const double* OrreryRead(const OrreryProgram* program, double* run) {
  const OrreryFrame frame = OrreryFrameOf(program, run);
  OrreryExecute(&frame, kOrreryReadAt);
  return run + program->code[kOrreryOutputsAt];
}

void OrreryCopy(const OrreryProgram* program, double* to, const double* from) {
  OrreryFill(to, from, program->code[kOrrerySaved]);
}

void OrreryColumn(const OrreryProgram* program, const double* run,
                  const double* inputs, int j, double* scratch, double* a,
                  double* b, double* c) {
  const int32_t* code = program->code;
  const ptrdiff_t n = code[kOrreryOrder], m = code[kOrreryInputs];
  OrreryFrame frame = OrreryFrameOf(program, scratch);
  double* d = frame.tangents[kOrreryRun] = scratch + code[kOrreryMemory];
  OrreryCopy(program, scratch, run);
  if (inputs) OrreryFill(scratch + code[kOrreryInputsAt], inputs, m);
  OrreryFill(d, NULL, code[kOrrerySaved]);
  d[j < n ? j : code[kOrreryInputsAt] + j - n] = 1;
  if (j < n) OrreryExecute(&frame, kOrreryReadAt);
  for (ptrdiff_t i = 0; j < n && i < code[kOrreryOutputs]; ++i)
    c[i * n + j] = d[code[kOrreryOutputsAt] + i];
  OrreryExecute(&frame, kOrreryMoveAt);
  for (ptrdiff_t i = 0; i < n; ++i)
    *(j < n ? &a[i * n + j] : &b[i * m + j - n]) = d[i];
}

void OrreryJacobian(const OrreryProgram* program, const double* run,
                    const double* inputs, double* scratch, double* a, double* b,
                    double* c) {
  const int32_t* code = program->code;
  for (int j = 0; j < code[kOrreryOrder] + code[kOrreryInputs]; ++j)
    OrreryColumn(program, run, inputs, j, scratch, a, b, c);
}
