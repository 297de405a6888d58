#include "core/model/scaling.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/common/units.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

// Fewer names that differ by a number, such as x1, x2 and x3, may be anything.
constexpr size_t kFewestNumbered = 8;

// The variance over time of each value: (N).
absl::StatusOr<Vector> Variances(const Snapshots& data,
                                 const Progress& progress) {
  // Sums about the first row lose nothing to a large mean.
  ASSIGN_OR_RETURN(const Vector origin, data.Read({0, 1}));
  ASSIGN_OR_RETURN(Matrix means, CenteredRows(data, Range{0, data.rows()},
                                              origin, progress, "scaling")
                                     .ColumnSums());
  if (!means.allFinite()) {
    RETURN_IF_ERROR(CheckAllFinite(data));
    return InvalidArgument(
        "the data is too large to scale: its squares overflow");
  }
  means /= static_cast<double>(data.rows());
  const Vector variances = means.row(1) - means.row(0).cwiseAbs2();
  // What varies only in its last digits is constant.
  return (variances.array() > (1e-15 * origin).array().square())
      .select(variances, 0);
}

// Whether all have one unit, are numbered as probes and modes are, or are the
// components of a vector field.
bool AreOfOneKind(const StateLayout& layout) {
  const std::vector<StateLayout::Group> groups = layout.Groups();
  std::set<std::string> names;
  std::set<std::string> stems;
  std::set<std::string> units;
  for (const StateLayout::Group& group : groups) {
    std::string name = absl::AsciiStrToLower(group.name);
    names.insert(name);
    std::erase_if(name, absl::ascii_isdigit);
    stems.insert(name);
    units.insert(layout.UnitOf(group.name));
  }
  if (groups.size() < 2) return true;
  if (units != std::set<std::string>{""}) {
    return std::ranges::all_of(units, [&](const std::string& unit) {
      return SameUnit(unit, *units.begin());
    });
  }
  const auto among = [&](const std::set<std::string>& components) {
    return groups[0].values.size() > 2 &&
           std::ranges::includes(components, names);
  };
  return (stems.size() == 1 && groups.size() >= kFewestNumbered) ||
         among({"u", "v", "w"}) || among({"ux", "uy", "uz"}) ||
         among({"vx", "vy", "vz"});
}

// The axis of `shape` that is the latitude of a field that also has longitudes.
std::optional<size_t> FindLatitude(const StateLayout& layout) {
  if (layout.axes.size() < 2 || layout.axes.size() > layout.shape.size())
    return std::nullopt;
  const auto is = [](const StateAxis& axis, const char* name,
                     const char* side) {
    const std::string unit = absl::AsciiStrToLower(axis.unit);
    return absl::AsciiStrToLower(axis.name).starts_with(name)
               ? unit.empty() || unit.starts_with("deg")
               : unit.starts_with("degree") && unit.ends_with(side);
  };
  if (std::ranges::none_of(layout.axes, [&](const StateAxis& axis) {
        return is(axis, "lon", "east");
      }))
    return std::nullopt;
  for (size_t i = 0; i < layout.axes.size(); ++i) {
    const std::vector<double>& degrees = layout.axes[i].coordinates;
    const size_t axis = layout.shape.size() - layout.axes.size() + i;
    const auto off_globe = [](double x) { return !(std::abs(x) <= 90); };
    const bool ordered =
        std::ranges::is_sorted(degrees, std::less_equal<>()) ||
        std::ranges::is_sorted(degrees, std::greater_equal<>());
    if (is(layout.axes[i], "lat", "north") && degrees.size() > 1 && ordered &&
        std::ssize(degrees) == layout.shape[axis] &&
        std::ranges::none_of(degrees, off_globe)) {
      return axis;
    }
  }
  return std::nullopt;
}

// The area of each value's cell (N), with a mean of 1. Cells reach half way to
// their neighbours, so those at a pole have some too.
Vector AreasOf(const StateLayout& layout, size_t axis) {
  const std::vector<double>& degrees =
      layout.axes[axis + layout.axes.size() - layout.shape.size()].coordinates;
  const Index count = std::ssize(degrees);
  const auto edge = [&](Index i) {
    const Index next = std::clamp<Index>(i, 1, count - 1);
    const double at = std::lerp(degrees[next - 1], degrees[next],
                                static_cast<double>(i - next) + 0.5);
    return std::sin(std::clamp(at, -90.0, 90.0) * std::numbers::pi / 180);
  };
  Vector bands(count);
  for (Index i = 0; i < count; ++i)
    bands[i] = std::max(1e-12, std::abs(edge(i + 1) - edge(i)));
  Index stride = 1;
  for (size_t later = axis + 1; later < layout.shape.size(); ++later)
    stride *= layout.shape[later];
  Vector areas(layout.size());
  for (Index j = 0; j < areas.size(); ++j)
    areas[j] = bands[layout.PointOf(j) / stride % count];
  return areas / areas.mean();
}

// The same for the volume of each value's site.
Vector VolumesOf(const StateLayout& layout) {
  Vector all(layout.points());
  for (const StateLayout::Component& one : layout.Components())
    all.segment(one.points.begin, one.points.size()) =
        layout.mesh->Weights(one.field->on_cells);
  Vector volumes(layout.size());
  for (Index j = 0; j < volumes.size(); ++j)
    volumes[j] = all[layout.PointOf(j)];
  return volumes;
}

}  // namespace

bool Standardizes(Scaling scaling, const StateLayout& layout) {
  return scaling == Scaling::kStandard ||
         (scaling == Scaling::kAuto && !AreOfOneKind(layout));
}

std::string_view WeightsFor(Scaling scaling, const StateLayout& layout) {
  if (scaling != Scaling::kAuto) return "";
  if (layout.mesh && layout.mesh->dimension() > 0) return "volume";
  return FindLatitude(layout) ? "area" : "";
}

absl::StatusOr<Vector> ChooseScale(const Snapshots& data, Scaling scaling,
                                   const Progress& progress) {
  const StateLayout& layout = data.layout();
  const bool standard = Standardizes(scaling, layout);
  const std::string_view weights = WeightsFor(scaling, layout);
  if (!standard && weights.empty()) return Vector();
  const Vector areas = weights.empty() ? Vector::Ones(data.cols())
                       : weights == "area"
                           ? AreasOf(layout, *FindLatitude(layout))
                           : VolumesOf(layout);
  Vector scale = areas.cwiseSqrt().cwiseInverse();
  if (!standard) return scale;
  ASSIGN_OR_RETURN(const Vector variances, Variances(data, progress));
  const auto divide = [&](Range values) {
    const auto own = Eigen::seqN(values.begin, values.size());
    const double variance = variances(own).dot(areas(own)) / areas(own).sum();
    if (variance > 0) scale(own) *= std::sqrt(variance);
  };
  const std::vector<StateLayout::Group> groups = layout.Groups();
  for (const StateLayout::Group& group : groups) divide(group.values);
  const Index parts = layout.complex ? 2 : 1;
  for (Index j = 0; j < data.cols() && groups.empty(); j += parts)
    divide({j, j + parts});
  return scale;
}

}  // namespace orrery
