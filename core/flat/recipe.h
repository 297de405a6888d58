// What a family tells of its model so that it can be exported: see Rom::Lower.

#ifndef ORRERY_CORE_FLAT_RECIPE_H_
#define ORRERY_CORE_FLAT_RECIPE_H_

#include <functional>
#include <span>

#include "core/flat/operations.h"

namespace orrery::flat {

// The variables of a run.
struct Member {
  Value state;     // (order)
  Value discrete;  // (1)
  // In the user's units: (m), of the coming step, and (q).
  Value inputs;
  Value parameters;
};

// The history that a run starts from, in the family's units.
struct Past {
  Value rows;  // At least Signature::window, unless the model has drivers.
  // (N) and (m), so many rows before the last. The first row stands in for any
  // before it.
  std::function<Value(Value ago)> state;
  std::function<Value(Value ago)> inputs;
};

// Each function records the operations of its namesake in Rom, whose object
// must outlive it.
struct Recipe {
  // The size of the state. It is Members::latent, cut short or padded with
  // zeros to this.
  Index order = 0;
  // It finds the state and the discrete state set to zero.
  std::function<void(const Member&, const Past&)> encode;
  std::function<void(const Member&)> step;
  // Only the listed values, if any are listed.
  std::function<Value(const Member&, std::span<const Index> values)> decode;
  // The end of a step, if it may change the coordinates that the state is in.
  std::function<void(const Member&)> settle = {};
};

// Those columns, or all if none are listed.
inline Matrix Columns(ConstMatrixRef matrix, std::span<const Index> listed) {
  return listed.empty() ? Matrix(matrix) : Matrix(matrix(Eigen::all, listed));
}

}  // namespace orrery::flat

#endif  // ORRERY_CORE_FLAT_RECIPE_H_
