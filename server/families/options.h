// Reading the options of a request, for every family.

#ifndef ORRERY_SERVER_FAMILIES_OPTIONS_H_
#define ORRERY_SERVER_FAMILIES_OPTIONS_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/data/layout.h"
#include "fmt/format.h"
#include "orrery/v1/tensor.pb.h"

namespace orrery {

// The value of the choice that `given` names. The first is the default.
template <typename T>
absl::StatusOr<T> Choose(
    std::string_view option, std::string_view given,
    std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : choices) {
    if (given.empty() || given == name) return value;
    names.push_back(name);
  }
  return InvalidArgument("{} is '{}', but must be one of {}", option, given,
                         fmt::join(names, ", "));
}

// A tensor with a number for each point of the state, as one for each of the N
// values.
absl::StatusOr<Vector> ReadPointValues(std::string_view option,
                                       const v1::Tensor& tensor,
                                       const StateLayout& layout);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_OPTIONS_H_
