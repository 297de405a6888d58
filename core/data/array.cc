#include "core/data/array.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/pages.h"
#include "core/base/status.h"
#include "fmt/format.h"

namespace orrery {
namespace {

std::string DescribeShape(const std::vector<Index>& shape) {
  std::vector<std::string> axes;
  axes.reserve(shape.size());
  for (const Index length : shape) {
    axes.push_back(length == kAnyLength ? "any" : std::to_string(length));
  }
  return fmt::format("({})", fmt::join(axes, ", "));
}

template <typename T>
constexpr const char* kTypeName = std::is_same_v<T, double>    ? "float64"
                                  : std::is_same_v<T, int64_t> ? "int64"
                                                               : "complex128";

}  // namespace

Array ToArray(const Matrix& matrix) {
  std::vector<double> values = LargeVector<double>(matrix.size());
  values.assign(matrix.data(), matrix.data() + matrix.size());
  return {{matrix.rows(), matrix.cols()}, std::move(values)};
}

Array ToArray(const Vector& vector) {
  return {{vector.size()},
          std::vector(vector.data(), vector.data() + vector.size())};
}

Array ToArray(std::vector<int64_t> values) {
  const Index size = std::ssize(values);
  return {{size}, std::move(values)};
}

template <typename T>
absl::StatusOr<ArrayView<T>> FindArray(const NamedArrays& arrays,
                                       const std::string& name,
                                       const std::vector<Index>& shape) {
  const auto found = arrays.find(name);
  if (found == arrays.end()) {
    return InvalidArgument("the array '{}' is missing", name);
  }
  const Array& array = found->second;
  const auto* values = std::get_if<std::vector<T>>(&array.values);
  if (values == nullptr) {
    return InvalidArgument("the array '{}' must be {}", name, kTypeName<T>);
  }
  const auto fits = [](Index length, Index wanted) {
    return wanted == kAnyLength || length == wanted;
  };
  if (!std::ranges::equal(array.shape, shape, fits)) {
    return InvalidArgument("the array '{}' has shape {}, but must have {}",
                           name, DescribeShape(array.shape),
                           DescribeShape(shape));
  }
  const auto finite = [](const T& value) {
    return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  };
  if (!std::ranges::all_of(*values, finite)) {
    return InvalidArgument("the array '{}' holds a NaN or an infinity", name);
  }
  return ArrayView<T>{array.shape, *values};
}

template absl::StatusOr<ArrayView<double>> FindArray(const NamedArrays&,
                                                     const std::string&,
                                                     const std::vector<Index>&);
template absl::StatusOr<ArrayView<int64_t>> FindArray(
    const NamedArrays&, const std::string&, const std::vector<Index>&);
template absl::StatusOr<ArrayView<std::complex<double>>> FindArray(
    const NamedArrays&, const std::string&, const std::vector<Index>&);

}  // namespace orrery
