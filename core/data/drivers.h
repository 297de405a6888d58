// What acts on a system from outside: inputs, which vary in time, and
// parameters, which are fixed for a trajectory.

#ifndef ORRERY_CORE_DATA_DRIVERS_H_
#define ORRERY_CORE_DATA_DRIVERS_H_

#include <string>
#include <vector>

#include "core/data/array.h"

namespace orrery {

inline constexpr Index kMostInputs = 256;
inline constexpr Index kMostParameters = 32;
// That of a single parameter which was given without one.
inline constexpr const char* kUsualParameterName = "parameter";

struct Driver {
  std::string name;
  // Its range in the training data.
  double low = 0;
  double high = 0;
  // Of an input that was a column of that data: which one. Otherwise -1.
  Index column = -1;
  std::string unit = {};

  bool operator==(const Driver&) const = default;
};

struct Drivers {
  std::vector<Driver> inputs = {};
  std::vector<Driver> parameters = {};

  bool empty() const { return inputs.empty() && parameters.empty(); }

  void Save(NamedArrays& arrays) const;
  // The arrays are checked. Empty if they hold none.
  static absl::StatusOr<Drivers> Load(const NamedArrays& arrays);

  bool operator==(const Drivers&) const = default;
};

std::vector<std::string> NamesOf(const std::vector<Driver>& drivers);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_DRIVERS_H_
