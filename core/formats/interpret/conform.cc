#include "core/formats/conform.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/data/stitch.h"
#include "core/formats/common/names.h"
#include "core/formats/common/units.h"
#include "fmt/format.h"

namespace orrery {
namespace {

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
  if (given.complex && !wanted.complex) {
    return InvalidArgument("{} is complex, but {} is real", NameOf(data),
                           owner);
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
  return InvalidArgument(
      "{} has another mask than {}: {} points are missing (NaN), not {}, and "
      "{} is {}",
      NameOf(data), owner, given.size(), wanted.masked.size(),
      wanted.DescribePoint(extra ? *mine : *theirs),
      extra ? "missing but needed" : "present but should be missing");
}

absl::Status CheckUnits(const Snapshots& data, const StateLayout& wanted,
                        const std::string& owner) {
  const StateLayout& given = data.layout();
  const bool named =
      !given.names.empty() && given.names.size() == wanted.names.size();
  for (size_t i = 0; i < (named ? given.names.size() : 1); ++i) {
    const std::string& mine = named ? given.UnitOf(given.names[i]) : given.unit;
    const std::string& theirs =
        named ? wanted.UnitOf(wanted.names[i]) : wanted.unit;
    if (mine.empty() || theirs.empty() || SameUnit(mine, theirs)) continue;
    return InvalidArgument(
        "{} has values in {}, where {} has {}. Convert them or, if that is one "
        "unit, spell it as UDUNITS does",
        NameOf(data), mine, owner, theirs);
  }
  return absl::OkStatus();
}

// Whether the points lie at the same places, to a twentieth of their spacing. A
// stretch is allowed: it is another unit of length, or a larger domain.
bool SamePlaces(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() != b.size() || a.size() < 2) return true;
  const auto x = Vector::Map(a.data(), std::ssize(a));
  const auto y = Vector::Map(b.data(), std::ssize(b));
  const double span = std::abs(b.back() - b.front());
  const double stretch = span / std::abs(a.back() - a.front());
  const double gap = (stretch * x - y).cwiseAbs().maxCoeff();
  return a == b || !(gap > 0.05 * span / static_cast<double>(b.size() - 1));
}

absl::Status CheckGrid(const Snapshots& data, const StateLayout& wanted,
                       const std::string& owner) {
  const std::vector<StateAxis>& given = data.layout().axes;
  if (given.size() != wanted.axes.size()) return absl::OkStatus();
  const bool same_names = std::ranges::is_permutation(
      given, wanted.axes, {}, &StateAxis::name, &StateAxis::name);
  for (size_t i = 0; i < given.size(); ++i) {
    const StateAxis& mine = given[i];
    const StateAxis& theirs = wanted.axes[i];
    if (same_names && mine.name != theirs.name) {
      return InvalidArgument(
          "{} has the axis '{}' where {} has '{}'. Transpose its axes to match",
          NameOf(data), mine.name, owner, theirs.name);
    }
    if (SamePlaces(mine.coordinates, theirs.coordinates)) continue;
    return InvalidArgument(
        "{} is on another grid than {}: its '{}' runs from {:g} to {:g}, not "
        "from {:g} to {:g}, or by other steps. Sort or regrid it. To use it as "
        "it is, save its values alone, as .npy",
        NameOf(data), owner, mine.name, mine.coordinates.front(),
        mine.coordinates.back(), theirs.coordinates.front(),
        theirs.coordinates.back());
  }
  return absl::OkStatus();
}

absl::Status CheckMesh(const Snapshots& data, const StateLayout& wanted,
                       const std::string& owner) {
  const StateLayout& given = data.layout();
  if (!given.mesh || !wanted.mesh || given.mesh == wanted.mesh)
    return absl::OkStatus();
  if (given.names.empty() && given.fields != wanted.fields) {
    return InvalidArgument("{} has the fields {}, but {} has {}, in that order",
                           NameOf(data), ListNames(given.variables), owner,
                           ListNames(wanted.variables));
  }
  for (size_t i = 0; i < wanted.fields.size(); ++i) {
    const bool on_cells = wanted.fields[i].on_cells;
    const char* site = on_cells ? "cell" : "point";
    const MatrixView mine = given.mesh->Sites(on_cells);
    const MatrixView theirs = wanted.mesh->Sites(on_cells);
    std::string difference;
    if (!given.names.empty() && given.fields[0].on_cells != on_cells) {
      difference = fmt::format("its values are not on the {}s", site);
    } else if (mine.rows() != theirs.rows()) {
      difference = fmt::format("it has {} {}s, not {}", mine.rows(), site,
                               theirs.rows());
    } else if (const Index moved =
                   given.mesh->FirstMoved(*wanted.mesh, on_cells);
               moved >= 0) {
      difference = fmt::format("its {} {} is at ({:g}), not at ({:g})", site,
                               moved, fmt::join(mine.row(moved), ", "),
                               fmt::join(theirs.row(moved), ", "));
    } else {
      continue;
    }
    return InvalidArgument(
        "{} is on another mesh than {}: {}. Map it onto that mesh first",
        NameOf(data), owner, difference);
  }
  return absl::OkStatus();
}

absl::StatusOr<Snapshots> MatchNames(const Snapshots& data,
                                     const StateLayout& wanted,
                                     const std::string& owner) {
  const StateLayout& given = data.layout();
  // The names of a flattened field are its points', not its variables'.
  if (given.names.empty() || wanted.names.empty() ||
      given.names == wanted.names ||
      (given.points() == wanted.points() &&
       given.shape[0] != wanted.shape[0])) {
    return data;
  }
  const NameIndex index(given.names);
  std::vector<Index> columns;
  for (const std::string& name : wanted.names) {
    const std::optional<Index> found = index.Find(name);
    if (!found) {
      return InvalidArgument("{} needs the column '{}' once, but {} has {}",
                             owner, name, NameOf(data), ListNames(given.names));
    }
    columns.push_back(*found);
  }
  return KeepColumns(data, columns);
}

std::string DescribeStep(const StateLayout& layout) {
  return fmt::format("{:g}{}{}", layout.step(),
                     layout.time_unit.empty() ? "" : " ", layout.time_unit);
}

}  // namespace

absl::StatusOr<Snapshots> Conform(const Snapshots& data,
                                  const StateLayout& wanted,
                                  const std::string& owner) {
  RETURN_IF_ERROR(CheckMesh(data, wanted, owner));
  ASSIGN_OR_RETURN(const Snapshots matched, MatchNames(data, wanted, owner));
  RETURN_IF_ERROR(CheckShape(matched, wanted, owner));
  RETURN_IF_ERROR(CheckUnits(matched, wanted, owner));
  RETURN_IF_ERROR(CheckGrid(matched, wanted, owner));
  RETURN_IF_ERROR(CheckMask(matched, wanted, owner));
  std::vector<Trajectory> trajectories = matched.trajectories();
  if (wanted.complex && !data.layout().complex) {
    for (Trajectory& trajectory : trajectories) {
      trajectory.source = WithZeroImaginary(trajectory.source);
    }
  }
  StateLayout layout = wanted;
  layout.dt = data.layout().dt;
  layout.time_unit = data.layout().time_unit;
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

bool SameStep(const StateLayout& a, const StateLayout& b) {
  const auto unit_a = SecondsIn(a.time_unit);
  const auto unit_b = SecondsIn(b.time_unit);
  const bool timed = unit_a && unit_b;
  if (!timed && !a.time_unit.empty() && !b.time_unit.empty() &&
      a.time_unit != b.time_unit) {
    return false;
  }
  const double x = a.step() * (timed ? *unit_a : 1);
  const double y = b.step() * (timed ? *unit_b : 1);
  const auto month = [](double s) { return std::abs(s / 86400 - 29.5) <= 1.5; };
  return std::abs(x - y) <= 0.01 * std::max(x, y) ||
         (timed && month(x) && month(y));
}

absl::Status CheckSameStep(const Snapshots& data, const StateLayout& wanted,
                           const std::string& owner) {
  if (!data.layout().dt || !wanted.dt || SameStep(data.layout(), wanted)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "{} has dt = {}, but {} has dt = {}. Make them agree with --resample or "
      "a step in --rows, or with --dt if a file is wrong",
      NameOf(data), DescribeStep(data.layout()), owner, DescribeStep(wanted));
}

absl::StatusOr<Snapshots> WithRowStepAsDt(const Snapshots& data) {
  StateLayout layout = data.layout();
  const Index step = data.trajectories().front().row_step;
  if (layout.dt || step == 1) return data;
  layout.dt = static_cast<double>(step);
  return Snapshots::Create(std::move(layout), data.trajectories());
}

absl::StatusOr<Snapshots> Join(const std::vector<Snapshots>& parts) {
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
    RETURN_IF_ERROR(CheckSameStep(part, layout, NameOf(timed)));
    ASSIGN_OR_RETURN(const Snapshots same,
                     Conform(part, layout, NameOf(named)));
    // Conform alone would drop the named columns that the first part lacks.
    RETURN_IF_ERROR(CheckShape(part, layout, NameOf(named)));
    for (const Trajectory& one : same.trajectories()) {
      trajectories.push_back(one);
    }
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

}  // namespace orrery
