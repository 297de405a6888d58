// Orrery's runtime: C99 that runs a model which was lowered to a few operations
// on arrays. It allocates nothing and has no state of its own, so any number of
// runs can share a program, on any threads.
//
// SPDX-License-Identifier: MIT

#ifndef ORRERY_RUNTIME_H_
#define ORRERY_RUNTIME_H_

#include <stdint.h>

// A file that includes runtime.c defines ORRERY_PRIVATE, so that several
// exported models can be linked into one program.
#if !defined(ORRERY_PRIVATE)
#define ORRERY_API extern
#elif defined(__GNUC__)
#define ORRERY_API static __attribute__((unused))
#else
#define ORRERY_API static
#endif

#ifdef __cplusplus
extern "C" {
#endif

// As a file, a program is its code and then its constants, little-endian. It is
// trusted as compiled code is: nothing checks its addresses.
typedef struct {
  const int32_t* code;
  const double* constants;
} OrreryProgram;

// What the code begins with.
enum {
  kOrreryFormat,  // kOrreryThisFormat
  kOrreryCodeSize,
  kOrreryConstantCount,
  kOrreryStateSize,  // N: the values in a row of a history.
  kOrreryOutputs,    // p
  kOrreryInputs,     // m
  kOrreryParameters,
  kOrreryOrder,  // n: the values in the model's own state x.
  kOrreryFewestRows,
  kOrreryHistory,
  kOrrerySeasonal,
  // A run is that many doubles. It begins with x, and all that it needs to go
  // on is among the first kOrrerySaved. The rest is working space.
  kOrreryMemory,
  kOrrerySaved,
  // Places in a run.
  kOrreryTimeAt,  // The years at the start, and then the steps since.
  kOrreryParametersAt,
  kOrreryInputsAt,
  kOrreryOutputsAt,
  kOrreryRowsAt,  // How many rows the history has.
  // Where each section of the code begins. A step is a move within a chart, and
  // then the settling into the nearest one.
  kOrreryResetAt,
  kOrreryStartAt,
  kOrreryMoveAt,
  kOrrerySettleAt,
  kOrreryReadAt,
  kOrreryHeaderSize,
  kOrreryThisFormat = 1
};

// What the functions that can fail return. Only the last changes the run.
enum { kOrreryOk, kOrreryNotFinite, kOrreryTooFewRows, kOrreryDiverged };

// Goes to the start that the program was exported with.
ORRERY_API void OrreryReset(const OrreryProgram* program, double* run);
// Starts at the last row of `states` (rows, N) and `inputs` (rows, m). What the
// model has none of may be null. Only a seasonal model reads `years`.
ORRERY_API int OrreryStart(const OrreryProgram* program, double* run,
                           const double* states, const double* inputs, int rows,
                           const double* parameters, double years);
ORRERY_API int OrrerySetParameters(const OrreryProgram* program, double* run,
                                   const double* parameters);
// `inputs` (m) are those of the row that the step leads to.
ORRERY_API int OrreryStep(const OrreryProgram* program, double* run,
                          const double* inputs);
// Returns the outputs (p), which lie in the run.
ORRERY_API const double* OrreryRead(const OrreryProgram* program, double* run);
ORRERY_API void OrreryCopy(const OrreryProgram* program, double* to,
                           const double* from);
// Sets column j of [A B] and of C, which are A (n, n), B (n, m) and C (p, n) in
// C order: a step with these inputs takes x + dx to A dx + B du further, within
// its chart, and the outputs move by C dx. `scratch` is as large as two runs.
ORRERY_API void OrreryColumn(const OrreryProgram* program, const double* run,
                             const double* inputs, int j, double* scratch,
                             double* a, double* b, double* c);
// All n + m of them. Null `inputs` are those of the step before.
ORRERY_API void OrreryJacobian(const OrreryProgram* program, const double* run,
                               const double* inputs, double* scratch, double* a,
                               double* b, double* c);

// The rest is for tools that write programs, or differentiate whole forecasts.

// An address is 4 times a place, plus one of these. -1 stands for nothing.
enum { kOrreryRun, kOrreryConstants, kOrreryPastStates, kOrreryPastInputs };

// The operations. Each is kOrreryWidth integers: op, out, a, b, c, n, k and m.
// `out` (n) is in the run. Unless it is said here, it overlaps no operand.
enum {
  kOrreryEnd,
  kOrreryUnless,   // Goes on at code[k] if a[0] is 0.
  kOrreryLeast,    // The place of the least of a (k).
  kOrreryCopyRow,  // Row b[0] of a, or row 0. They may overlap.
  kOrreryProduct,  // c + a b, for a (m, k) and b (k, n / m).
  // c, and m terms. code[k] is the address of their coefficients, and each has
  // three integers after that: its places in out, and in the factors a and b.
  // a may be `out` itself, if no term reads a place that a later one adds to.
  kOrreryTerms,
  // For each i, a function of a[i k] and b[i m].
  kOrreryAdd,
  kOrrerySubtract,
  kOrreryMultiply,
  kOrreryDivide,
  kOrreryMax,
  kOrreryLess,
  kOrreryAtan2,
  kOrreryExp,
  kOrreryTanh,
  kOrrerySin,
  kOrreryCos,
  kOrrerySqrt,
  kOrreryFloor,
  kOrreryWidth = 8
};

// What each kind of address refers to. If the run has tangents, they follow its
// values through every operation. Null tangents are zero.
typedef struct {
  const int32_t* code;
  double* values[4];
  double* tangents[4];
} OrreryFrame;

// What an address refers to among a frame's values or tangents, or null.
ORRERY_API double* OrreryAt(double* const* spaces, int32_t address);
// Carries out the operation at code[at]. Returns where the next is, or 0.
ORRERY_API int32_t OrreryOperate(const OrreryFrame* frame, int32_t at);
// Runs a section, such as kOrreryMoveAt.
ORRERY_API void OrreryExecute(const OrreryFrame* frame, int section);
// The slope of z = op(x, y) in x if `which` is 0, and otherwise in y.
ORRERY_API double OrrerySlope(int32_t op, int which, double x, double y,
                              double z);

#ifdef __cplusplus
}
#endif

#endif  // ORRERY_RUNTIME_H_
