#include "core/formats/conform.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/formats/names.h"
#include "core/formats/stored_array.h"
#include "core/formats/views.h"

namespace orrery {
namespace {

std::string NameOf(const Snapshots& data) {
  const std::string& name = data.trajectories().front().name;
  return name.empty() ? "the data" : name;
}

bool ShapesFit(std::vector<Index> a, std::vector<Index> b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b || a.size() <= 1 || b.size() <= 1;
}

// For each index along the first expected axis, the data's own. Empty if the
// points correspond as they are.
absl::StatusOr<std::vector<Index>> MatchNames(const Snapshots& data,
                                              const StateLayout& expected,
                                              const std::string& owner) {
  const StateLayout& own = data.layout();
  std::vector<Index> order;
  if (own.names.empty() || expected.names.empty() ||
      own.names == expected.names ||
      !std::equal(own.shape.begin() + 1, own.shape.end(),
                  expected.shape.begin() + 1, expected.shape.end())) {
    return order;
  }
  const NameIndex index(own.names);
  for (const std::string& name : expected.names) {
    const std::optional<Index> found = index.Find(name);
    if (!found) {
      return InvalidArgument(
          "{} needs one column named '{}', but those of {} are {}", owner, name,
          NameOf(data), ListNames(own.names));
    }
    order.push_back(*found);
  }
  return order;
}

absl::Status CheckShape(const Snapshots& data, const StateLayout& expected,
                        const std::string& owner) {
  const StateLayout& own = data.layout();
  if (own.points() == expected.points() &&
      ShapesFit(own.shape, expected.shape)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "a snapshot of {} has {} values in shape {}, but {} has {} in shape {}{}",
      NameOf(data), own.points(), FormatShape(own.shape), owner,
      expected.points(), FormatShape(expected.shape),
      data.rows() == expected.points()
          ? ". Its transpose would fit: see --time-axis"
          : "");
}

// The value at which each point starts, or -1 if it is masked.
std::vector<Index> ValuesOfPoints(const StateLayout& layout) {
  std::vector<Index> values(layout.points());
  for (const Index point : layout.masked) values[point] = -1;
  Index next = 0;
  for (Index& value : values) {
    if (value < 0) continue;
    value = next;
    next += layout.complex ? 2 : 1;
  }
  return values;
}

// Where each unmasked point of `expected` starts among the data's values.
absl::StatusOr<std::vector<Index>> MatchPoints(const Snapshots& data,
                                               const StateLayout& expected,
                                               const std::vector<Index>& order,
                                               const std::string& owner) {
  const std::vector<Index> own = ValuesOfPoints(data.layout());
  const std::vector<Index> wanted = ValuesOfPoints(expected);
  const Index each = expected.points() / std::max<Index>(1, std::ssize(order));
  std::vector<Index> values;
  for (Index p = 0; p < std::ssize(wanted); ++p) {
    const Index value =
        own[order.empty() ? p : order[p / each] * each + p % each];
    if ((value < 0) != (wanted[p] < 0)) {
      return InvalidArgument(
          "{} has another mask than {}: {} is missing in {} only", NameOf(data),
          owner, expected.DescribePoint(p), value < 0 ? NameOf(data) : owner);
    }
    if (value >= 0) values.push_back(value);
  }
  return values;
}

std::string DescribeStep(const StateLayout& layout) {
  return fmt::format("{:g}{}{}", layout.step(),
                     layout.time_unit.empty() ? "" : " ", layout.time_unit);
}

}  // namespace

absl::StatusOr<Snapshots> Arrange(const Snapshots& data,
                                  const StateLayout& expected,
                                  const std::string& owner) {
  const StateLayout& own = data.layout();
  if (own.complex && !expected.complex) {
    return InvalidArgument("{} is complex, but {} is real", NameOf(data),
                           owner);
  }
  ASSIGN_OR_RETURN(const auto order, MatchNames(data, expected, owner));
  if (order.empty()) RETURN_IF_ERROR(CheckShape(data, expected, owner));
  std::vector<Trajectory> trajectories = data.trajectories();
  if (!order.empty() || own.masked != expected.masked) {
    ASSIGN_OR_RETURN(const auto values,
                     MatchPoints(data, expected, order, owner));
    for (Trajectory& trajectory : trajectories) {
      Stitcher stitcher;
      for (const Index value : values) {
        stitcher.Add(trajectory.source, {value, value + (own.complex ? 2 : 1)});
      }
      trajectory.source = std::move(stitcher).Finish();
    }
  }
  if (expected.complex && !own.complex) {
    for (Trajectory& trajectory : trajectories) {
      trajectory.source = WithZeroImaginary(trajectory.source);
    }
  }
  StateLayout layout = expected;
  layout.dt = own.dt;
  layout.time_unit = own.time_unit;
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

bool SameStep(const StateLayout& a, const StateLayout& b) {
  const auto unit_a = SecondsIn(a.time_unit);
  const auto unit_b = SecondsIn(b.time_unit);
  const bool timed = unit_a && unit_b;
  const double x = a.step() * (timed ? *unit_a : 1);
  const double y = b.step() * (timed ? *unit_b : 1);
  const auto month = [](double s) { return std::abs(s / 86400 - 29.5) <= 1.5; };
  return std::abs(x - y) <= 0.01 * std::max(x, y) ||
         (timed && month(x) && month(y));
}

absl::Status CheckStepsAgree(const Snapshots& data, const StateLayout& expected,
                             const std::string& owner) {
  if (!data.layout().dt || !expected.dt || SameStep(data.layout(), expected)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "{} has dt {}, but {} has {}. Make them agree with --resample or a step "
      "in --rows, or with --dt if a file is wrong",
      NameOf(data), DescribeStep(data.layout()), owner, DescribeStep(expected));
}

absl::StatusOr<Snapshots> Concatenate(const std::vector<Snapshots>& parts) {
  // The first part to have names sets their order, and the first with a dt
  // sets that.
  const auto first_with = [&](const auto& has) -> const Snapshots& {
    const auto found = std::ranges::find_if(parts, has, &Snapshots::layout);
    return found == parts.end() ? parts.front() : *found;
  };
  const Snapshots& named =
      first_with([](const StateLayout& own) { return !own.names.empty(); });
  const Snapshots& timed =
      first_with([](const StateLayout& own) { return own.dt.has_value(); });
  StateLayout layout = named.layout();
  layout.dt = timed.layout().dt;
  layout.time_unit = timed.layout().time_unit;
  layout.complex =
      std::ranges::any_of(parts, &StateLayout::complex, &Snapshots::layout);
  std::vector<Trajectory> trajectories;
  for (const Snapshots& part : parts) {
    RETURN_IF_ERROR(CheckStepsAgree(part, layout, NameOf(timed)));
    ASSIGN_OR_RETURN(const Snapshots same,
                     Arrange(part, layout, NameOf(named)));
    RETURN_IF_ERROR(CheckShape(part, layout, NameOf(named)));
    for (const Trajectory& one : same.trajectories()) {
      trajectories.push_back(one);
    }
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

}  // namespace orrery
