#ifndef ORRERY_CORE_DATA_ARRAY_READER_H_
#define ORRERY_CORE_DATA_ARRAY_READER_H_

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/check_range.h"
#include "core/base/pages.h"
#include "core/data/array.h"

namespace orrery {

// Reads arrays from outside in turn, and keeps the first error. What it cannot
// read is empty.
class ArrayReader {
 public:
  explicit ArrayReader(const NamedArrays& arrays) : arrays_(arrays) {}

  const absl::Status& status() const { return status_; }
  bool Has(const std::string& name) const { return arrays_.contains(name); }

  template <typename T = double>
  ArrayView<T> View(const std::string& name, const std::vector<Index>& shape) {
    const auto array = FindArray<T>(arrays_, name, shape);
    status_.Update(array.status());
    return array.value_or(ArrayView<T>());
  }

  // An array of one axis is read as one row.
  template <typename T = double>
  MatrixOf<T> Read(const std::string& name, const std::vector<Index>& shape) {
    const ArrayView<T> array = View<T>(name, shape);
    if (array.values.empty()) {
      status_.Update(InvalidArgument("the array '{}' is empty", name));
    }
    if (!status_.ok()) return MatrixOf<T>(1, 0);
    const Index cols = array.shape.back();
    MatrixOf<T> matrix = LargeMatrix<T>(std::ssize(array.values) / cols, cols);
    std::ranges::copy(array.values, matrix.data());
    return matrix;
  }

  double ReadNumber(const std::string& name) { return Read(name, {1}).sum(); }

  Index ReadCount(const std::string& name, Index lowest, Index highest) {
    const MatrixOf<Index> value = Read<Index>(name, {1});
    if (status_.ok()) {
      status_ = CheckRange<Index>("the array '" + name + "'", value(0), lowest,
                                  highest);
    }
    return status_.ok() ? value(0) : lowest;
  }

  double ReadPositive(const std::string& name) {
    const Matrix value = Read(name, {1});
    if (status_.ok() && value(0) <= 0) {
      status_ = InvalidArgument("the array '{}' must be positive", name);
    }
    return status_.ok() ? value(0) : 1;
  }

 private:
  const NamedArrays& arrays_;
  absl::Status status_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_ARRAY_READER_H_
