#include "core/formats/read/variable.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/base/status.h"
#include "core/formats/common/names.h"

namespace orrery {

RowClock RowTimes::Base() const {
  RowClock clock = {.unit = unit, .epoch = epoch};
  if (SecondsIn(unit)) clock.calendar = ParseCalendar(calendar);
  return clock;
}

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

absl::StatusOr<RowTimes> Variable::LoadTimes(Range rows) const {
  const auto axis =
      static_cast<int>(std::ranges::max_element(shape) - shape.begin());
  ASSIGN_OR_RETURN(const StoredArray array, load(axis, rows));
  RowTimes clock = {{}, unit, epoch, calendar, type};
  ASSIGN_OR_RETURN(clock.times, array.ToVector());
  // A double cannot hold nanoseconds since 1970, but can their differences.
  if (array.type.kind != ElementType::kFloat && array.type.bytes() == 8 &&
      !array.type.big_endian && array.packing.scale == 1 && rows.size() > 0 &&
      std::abs(clock.times[0]) > 0x1p53) {
    clock.epoch += clock.times[0] * unit_factor * SecondsIn(unit).value_or(1);
    const auto ticks = [&](Index row) {
      uint64_t value = 0;
      std::memcpy(&value, array.data + row * array.strides[axis], 8);
      return value;
    };
    for (Index i = 0; i < rows.size(); ++i) {
      if (std::isnan(clock.times[i])) continue;
      clock.times[i] =
          static_cast<double>(static_cast<int64_t>(ticks(i) - ticks(0)));
    }
  }
  for (double& time : clock.times) time *= unit_factor;
  return clock;
}

Variable MakeVariable(std::string name, const StoredArray& array) {
  return {.name = std::move(name),
          .shape = array.shape,
          .type = array.type,
          .load = [array](int axis, Range range) {
            return array.Sliced(axis, range);
          }};
}

Variable MakeVariable(std::string name, std::vector<double> values) {
  const auto kept =
      std::make_shared<const std::vector<double>>(std::move(values));
  const Index count = std::ssize(*kept);
  return MakeVariable(
      std::move(name),
      *StoredArray::Create({AsBytes(kept->data(), count), kept}, {}, {count}));
}

Variable AsSnapshot(const Variable& variable) {
  Variable snapshot = variable;
  snapshot.shape.insert(snapshot.shape.begin(), 1);
  snapshot.time_axis = 0;
  snapshot.names.clear();
  snapshot.load = [variable](int, Range) {
    auto array = variable.LoadAll();
    if (array.ok()) {
      array->strides.insert(array->strides.begin(),
                            variable.count() * variable.type.bytes());
      array->shape.insert(array->shape.begin(), 1);
    }
    return array;
  };
  if (variable.describe_axes) {
    snapshot.describe_axes = [describe = variable.describe_axes] {
      std::vector<StateAxis> axes = describe();
      axes.insert(axes.begin(), StateAxis{"time"});
      return axes;
    };
  }
  return snapshot;
}

StateAxis DescribeAxis(const std::string& name, const Variable* coordinates) {
  StateAxis axis = {Printable(name)};
  if (coordinates == nullptr || coordinates->count() > kMostCoordinates ||
      coordinates->type.complex) {
    return axis;
  }
  auto values = coordinates->LoadValues();
  if (values.ok() &&
      std::ranges::all_of(*values, [](double x) { return std::isfinite(x); })) {
    axis.unit = coordinates->value_unit;
    axis.coordinates = *std::move(values);
  }
  return axis;
}

absl::Status CheckClaim(const Variable& variable, Index held,
                        Index compression) {
  if (variable.count() * variable.type.bytes() <= held * compression) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "it is corrupt or was never filled: '{}' claims the shape {}, which {} "
      "stored bytes cannot hold",
      Printable(variable.name), FormatShape(variable.shape), held);
}

const Variable* Contents::Find(std::string_view name) const {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

}  // namespace orrery
