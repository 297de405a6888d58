#include "server/service/states.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "core/base/status.h"
#include "core/data/select.h"
#include "fmt/format.h"
#include "proto/wire/tensor.h"

namespace orrery {
namespace {

// Steps that were read from rounded times differ by this much.
constexpr double kStepTolerance = 1e-4;

std::string NameOf(const Snapshots& data) {
  const std::string& name = data.trajectories().front().name;
  return name.empty() ? "the data" : name;
}

std::vector<Index> LongAxes(std::vector<Index> shape) {
  std::erase(shape, 1);
  return shape;
}

absl::Status CheckShape(const Snapshots& data, const StateLayout& wanted,
                        const std::string& owner) {
  const StateLayout& given = data.layout();
  if (given.complex != wanted.complex) {
    return InvalidArgument("{} is {}, but {} is {}", NameOf(data),
                           given.complex ? "complex" : "real", owner,
                           wanted.complex ? "complex" : "real");
  }
  if (given.points() != wanted.points()) {
    const bool transposed = data.extents().front().size() == wanted.points();
    return InvalidArgument(
        "a state of {} has {} values, but a state of {} has {}{}", NameOf(data),
        given.points(), owner, wanted.points(),
        transposed ? ". Its transpose would fit: the first axis is taken as "
                     "time, unless --time-axis names another"
                   : "");
  }
  // A flattened field is still that field, but a (3, 4) one is no (4, 3) one.
  const std::vector<Index> axes = LongAxes(given.shape);
  const std::vector<Index> wanted_axes = LongAxes(wanted.shape);
  if (axes.size() > 1 && wanted_axes.size() > 1 && axes != wanted_axes) {
    return InvalidArgument(
        "a state of {} has shape ({}), but a state of {} has shape ({}){}",
        NameOf(data), fmt::join(given.shape, ", "), owner,
        fmt::join(wanted.shape, ", "),
        std::ranges::is_permutation(axes, wanted_axes)
            ? ". Transpose its axes to match"
            : "");
  }
  return absl::OkStatus();
}

absl::Status CheckMask(const Snapshots& data, const StateLayout& wanted,
                       const std::string& owner) {
  const std::vector<Index>& given = data.layout().masked;
  const auto [mine, theirs] = std::ranges::mismatch(given, wanted.masked);
  if (mine == given.end() && theirs == wanted.masked.end()) {
    return absl::OkStatus();
  }
  const bool extra =
      theirs == wanted.masked.end() || (mine != given.end() && *mine < *theirs);
  StateLayout points = wanted;
  points.masked.clear();
  points.complex = false;
  return InvalidArgument(
      "{} has another mask than {}: {} points are missing (NaN), not {}, and "
      "{} is {}",
      NameOf(data), owner, given.size(), wanted.masked.size(),
      points.DescribeValue(extra ? *mine : *theirs),
      extra ? "missing but needed" : "present but should be missing");
}

absl::StatusOr<Snapshots> MatchNames(const Snapshots& data,
                                     const StateLayout& wanted,
                                     const std::string& owner) {
  const std::vector<std::string>& names = data.layout().names;
  if (names.empty() || wanted.names.empty() || names == wanted.names) {
    return data;
  }
  const std::unordered_set<std::string_view> given(names.begin(), names.end());
  for (const std::string& name : wanted.names) {
    if (!given.contains(name)) {
      return InvalidArgument("{} needs the column '{}', but {} has only {}",
                             owner, name, NameOf(data), fmt::join(names, ", "));
    }
  }
  return SelectColumns(data, wanted.names);
}

}  // namespace

absl::StatusOr<Snapshots> Conform(const Snapshots& data,
                                  const StateLayout& wanted,
                                  const std::string& owner) {
  ASSIGN_OR_RETURN(const Snapshots matched, MatchNames(data, wanted, owner));
  RETURN_IF_ERROR(CheckShape(matched, wanted, owner));
  RETURN_IF_ERROR(CheckMask(matched, wanted, owner));
  StateLayout layout = wanted;
  layout.dt = data.layout().dt;
  layout.time_unit = data.layout().time_unit;
  return Snapshots::Create(std::move(layout), matched.trajectories());
}

absl::Status CheckSameStep(const Snapshots& data, const StateLayout& wanted,
                           const std::string& owner) {
  const StateLayout& given = data.layout();
  if (!given.dt || !wanted.dt) return absl::OkStatus();
  const bool same_unit = given.time_unit.empty() || wanted.time_unit.empty() ||
                         given.time_unit == wanted.time_unit;
  if (same_unit && std::abs(*given.dt / *wanted.dt - 1) <= kStepTolerance) {
    return absl::OkStatus();
  }
  const auto describe = [](const StateLayout& layout) {
    return fmt::format("{:g}{}{}", layout.step(),
                       layout.time_unit.empty() ? "" : " ", layout.time_unit);
  };
  return InvalidArgument("{} has dt = {}, but {} has dt = {}", NameOf(data),
                         describe(given), owner, describe(wanted));
}

absl::StatusOr<Snapshots> Join(const std::vector<Snapshots>& parts) {
  if (parts.size() == 1) return parts.front();
  StateLayout layout = parts.front().layout();
  const std::string first = NameOf(parts.front());
  std::vector<Trajectory> trajectories;
  for (const Snapshots& part : parts) {
    // Conform alone would drop the named columns that the first part lacks.
    RETURN_IF_ERROR(CheckShape(part, layout, first));
    RETURN_IF_ERROR(CheckSameStep(part, layout, first));
    ASSIGN_OR_RETURN(const Snapshots conformed, Conform(part, layout, first));
    trajectories.insert(trajectories.end(), conformed.trajectories().begin(),
                        conformed.trajectories().end());
    if (!layout.dt) {
      layout.dt = part.layout().dt;
      layout.time_unit = part.layout().time_unit;
    }
    if (layout.names.empty() && layout.shape == part.layout().shape) {
      layout.names = part.layout().names;
    }
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

absl::StatusOr<Snapshots> ReadStates(const v1::Tensor& states,
                                     const StateLayout& wanted,
                                     const std::string& owner) {
  ASSIGN_OR_RETURN(Matrix fields, ToMatrix(states));
  if (fields.size() == 0 || states.shape().empty()) {
    return InvalidArgument("the request's tensor holds no states");
  }
  StateLayout given;
  given.shape.assign(states.shape().begin() + 1, states.shape().end());
  given.complex = states.type() == v1::Tensor::COMPLEX128;
  ASSIGN_OR_RETURN(const Snapshots whole,
                   Snapshots::Create(given, {{MakeSource(std::move(fields))}}));
  RETURN_IF_ERROR(CheckShape(whole, wanted, owner));

  StateLayout layout = wanted;
  layout.dt.reset();
  if (wanted.masked.empty()) {
    return Snapshots::Create(std::move(layout), whole.trajectories());
  }
  Matrix values(whole.rows(), wanted.size());
  Index filled = 0;
  for (const Range columns : wanted.UnmaskedColumns()) {
    RETURN_IF_ERROR(whole.trajectories().front().source->Read(
        {0, whole.rows()}, columns, values.middleCols(filled, columns.size())));
    filled += columns.size();
  }
  return Snapshots::Create(std::move(layout),
                           {{MakeSource(std::move(values))}});
}

v1::Tensor WriteStates(ConstMatrixRef values, const StateLayout& layout) {
  v1::Tensor states = layout.masked.empty() ? ToTensor(values)
                                            : ToTensor(layout.Unmask(values));
  states.mutable_shape()->Truncate(1);
  states.mutable_shape()->Add(layout.shape.begin(), layout.shape.end());
  if (layout.complex) states.set_type(v1::Tensor::COMPLEX128);
  return states;
}

Index BlockRows(const StateLayout& layout) {
  // About 2 MB stay in the cache. Wide states get a few rows all the same, to
  // share each pass over the model, as long as they stay under 64 MB.
  const Index points = layout.points();
  const Index fewest = std::clamp<Index>((1 << 23) / points, 1, 16);
  return std::clamp<Index>((1 << 18) / points, fewest, 4096);
}

}  // namespace orrery
