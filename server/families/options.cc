#include "server/families/options.h"

#include "proto/wire/tensor.h"

namespace orrery {

absl::StatusOr<Vector> ReadPointValues(std::string_view option,
                                       const v1::Tensor& tensor,
                                       const StateLayout& layout) {
  ASSIGN_OR_RETURN(const Matrix given, ToMatrix(tensor));
  if (tensor.type() != v1::Tensor::FLOAT64 || given.size() != layout.points()) {
    return InvalidArgument(
        "{} has {} values, but needs a real one for each of the state's {} "
        "points",
        option, given.size(), layout.points());
  }
  const Index parts = layout.complex ? 2 : 1;
  Vector values(layout.size());
  Index filled = 0;
  for (const Range columns : layout.UnmaskedColumns()) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      values[filled++] = given.data()[j / parts];
    }
  }
  return values;
}

}  // namespace orrery
