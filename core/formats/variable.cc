#include "core/formats/variable.h"

#include <algorithm>
#include <numeric>

#include "core/base/status.h"

namespace orrery {

Index Variable::count() const {
  return std::accumulate(shape.begin(), shape.end(), Index{1},
                         std::multiplies<>());
}

absl::StatusOr<StoredArray> Variable::LoadAll() const {
  return load(0, {0, shape.empty() ? 1 : shape[0]});
}

absl::StatusOr<std::vector<double>> Variable::LoadValues() const {
  ASSIGN_OR_RETURN(const StoredArray array, LoadAll());
  return array.ToVector();
}

Variable MakeVariable(std::string name, const StoredArray& array) {
  return {.name = std::move(name),
          .shape = array.shape,
          .type = array.type,
          .load = [array](int axis, Range range) {
            return array.Sliced(axis, range);
          }};
}

const Variable* Contents::Find(std::string_view name) const {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

}  // namespace orrery
