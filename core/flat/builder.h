// Writes programs for the C runtime (runtime/runtime.h). Code that takes and
// returns Values reads like the mathematics, but only records its operations.

#ifndef ORRERY_CORE_FLAT_BUILDER_H_
#define ORRERY_CORE_FLAT_BUILDER_H_

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "runtime/runtime.h"

namespace orrery::flat {

struct Program {
  std::vector<int32_t> code;
  std::vector<double> constants;

  // An entry of the header, such as kOrreryOrder.
  Index operator[](int field) const { return code[field]; }
  OrreryProgram view() const { return {code.data(), constants.data()}; }
};

class Builder;

// Consecutive doubles of a run or of the constants. A matrix is in C order.
struct Value {
  Builder* builder = nullptr;
  Index address = -1;
  Index size = 0;

  Value Part(Index first, Index count) const {
    return {builder, address + 4 * first, count};
  }
  Value Head(Index count) const { return Part(0, count); }
  Value From(Index first) const { return Part(first, size - first); }
  Value operator[](Index i) const { return Part(i, 1); }

  // These write to a value of the run, whereas operations make new ones. Set
  // takes as much as it needs from the front of `from`.
  void Set(Value from) const;
  void Set(double each) const;
  // Set, for a result that nothing else reads and that was not made from this
  // value. That often saves the copy.
  void Take(Value result) const;
  // Puts `newest` first, and drops as much from the end.
  void Push(Value newest) const;
};

class Builder {
 public:
  Builder();

  // Equal ones are stored once.
  Value Constant(ConstMatrixRef values);
  Value Constant(double value) { return Constant(Vector{{value}}); }
  // Room in the run, until the end of the body that asks for it.
  Value Variable(Index size);

  // What a body computes is lost at its end, unless it is Set or Pushed.
  void Scope(absl::FunctionRef<void()> body);
  void If(Value condition, absl::FunctionRef<void()> body);
  // Counts from `first` down to 0.
  void CountDown(Value first, absl::FunctionRef<void(Value)> body);
  void Repeat(Index times, absl::FunctionRef<void()> body);
  // Runs the body of the `index`, or of the nearest one among `cases`.
  void Switch(Value index, Range cases, absl::FunctionRef<void(Index)> body);
  // The code that the header's `field`, such as kOrreryMoveAt, points to.
  void Section(int field, absl::FunctionRef<void()> body);

  // An operation as runtime.h describes it. Returns `out`.
  Value Emit(int op, Value out, Value a, Value b = {}, Value c = {},
             Index k = 0, Index m = 0);
  // Makes the last operation write to `to`, if it is a product that made
  // `from`.
  bool Redirect(Value from, Value to);
  // Where these integers will be, after the last section.
  Index Table(std::span<const int32_t> table);
  void SetField(int field, Index value);

  // Makes Finish fail.
  void Refuse(const absl::Status& reason) { status_.Update(reason); }
  absl::StatusOr<Program> Finish() &&;

 private:
  // False, and refuses, if the program would be too large with them.
  bool HasRoom(size_t bytes);

  Program program_;
  std::vector<int32_t> tables_;
  // From a hash to where such constants or tables begin.
  std::unordered_multimap<size_t, Index> known_constants_;
  std::unordered_multimap<size_t, Index> known_tables_;
  Index used_ = 0;  // Of a run: now, and at the most.
  Index memory_ = 0;
  absl::Status status_;
};

}  // namespace orrery::flat

#endif  // ORRERY_CORE_FLAT_BUILDER_H_
