#include "core/report/picture.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>
#include <utility>

#include "core/report/raster.h"
#include "fmt/format.h"

namespace orrery::report {
namespace {

// A state with no more points than this is no field, even without names.
constexpr Index kMostSeries = 12;
constexpr Index kMostFieldParts = 4;
constexpr Index kMostProfileCells = 256;
constexpr Index kMostImageCells = 1 << 14;

// An axis of the state's shape that has several points.
struct Direction {
  Index length = 1;
  Index stride = 0;  // Between the flat indices of neighbouring points.
  StateAxis axis = {};
  std::vector<std::string> names = {};
  Index step = 1;  // Between the points that are drawn.

  Index count() const { return (length + step - 1) / step; }
};

bool IsStrictlyMonotonic(const std::vector<double>& values) {
  const auto breaks = [&](auto order) {
    return std::ranges::adjacent_find(values, std::not_fn(order)) !=
           values.end();
  };
  return std::isfinite(values.front() - values.back()) &&
         !(breaks(std::less()) && breaks(std::greater()));
}

std::vector<Direction> DirectionsOf(const StateLayout& layout) {
  std::vector<Direction> directions;
  const Index undescribed = std::ssize(layout.shape) - std::ssize(layout.axes);
  Index stride = layout.points();
  for (Index i = 0; i < std::ssize(layout.shape); ++i) {
    const Index length = layout.shape[i];
    stride /= length;
    if (length == 1) continue;
    StateAxis axis = {fmt::format("axis {}", i + 1)};
    if (i >= undescribed) axis = layout.axes[i - undescribed];
    if (std::ssize(axis.coordinates) != length ||
        !IsStrictlyMonotonic(axis.coordinates)) {
      axis = {axis.name, "index"};
    }
    directions.push_back({length, stride, std::move(axis)});
    if (i == 0) directions[0].names = layout.names;
  }
  return directions;
}

// Maps have north up, in whichever order a file keeps its axes.
bool PointsUp(const StateAxis& axis) {
  return axis.name == "y" || axis.name == "lat" || axis.name == "latitude" ||
         axis.unit == "degrees_north";
}

StateAxis Thinned(const Direction& direction) {
  const std::vector<double>& known = direction.axis.coordinates;
  StateAxis axis = {direction.axis.name, direction.axis.unit};
  for (Index i = 0; i < direction.length; i += direction.step) {
    axis.coordinates.push_back(known.empty() ? static_cast<double>(i)
                                             : known[i]);
  }
  return axis;
}

std::string NameAlong(const Direction& direction, Index i) {
  if (!direction.names.empty()) return direction.names[i];
  const StateAxis& axis = direction.axis;
  if (axis.coordinates.empty()) return fmt::format("{} = {}", axis.name, i);
  return fmt::format("{} = {:g}", axis.name, axis.coordinates[i]);
}

// The first point of a part, and whether it is the imaginary one.
struct Part {
  std::string name;
  Index point = 0;
  bool imaginary = false;
};

// Takes the direction that tells parts apart, if there is one, out of the list.
std::vector<Part> TakeParts(const StateLayout& layout,
                            std::vector<Direction>& directions,
                            std::string& note) {
  const std::string whole = layout.quantity.empty() ? "value" : layout.quantity;
  if (directions.empty())
    return {{layout.names.empty() ? whole : layout.names[0]}};
  // Arrays often keep the components of a vector last.
  if (layout.names.empty() && layout.axes.empty() && directions.size() > 1 &&
      directions.back().length <= 3 && directions[0].length > kMostFieldParts) {
    std::ranges::rotate(directions, directions.end() - 1);
  }
  const Direction first = directions[0];
  const bool series = directions.size() == 1;
  const Index most = series ? kMostSeries : kMostFieldParts;
  const bool few = first.length <= (directions.size() == 2 ? 3 : most);
  if (first.names.empty() && !few)
    return {{layout.names.size() == 1 ? layout.names[0] : layout.quantity}};
  directions.erase(directions.begin());
  const bool plain = first.names.empty() && layout.axes.empty();
  std::vector<Part> parts;
  for (Index i = 0; i < first.length && std::ssize(parts) < most; ++i) {
    if (series && std::ranges::binary_search(layout.masked, i)) continue;
    parts.push_back(
        {plain ? fmt::format("{} {}", series ? "column" : "component", i)
               : NameAlong(first, i),
         i * first.stride});
  }
  if (first.length > most) {
    note += fmt::format(" The first {} of {} {} are shown.", parts.size(),
                        first.length, series ? "columns" : "variables");
  }
  return parts;
}

std::vector<Part> SplitComplex(const std::vector<Part>& parts) {
  std::vector<Part> halves;
  for (const Part& part : parts) {
    const std::string name = part.name.empty() ? "value" : part.name;
    halves.push_back({"Re " + name, part.point});
    halves.push_back({"Im " + name, part.point, true});
  }
  return halves;
}

// Which of the N values a point holds, or -1 if it is masked.
Index ValueAt(const StateLayout& layout, Index point, bool imaginary) {
  const auto masked = std::ranges::lower_bound(layout.masked, point);
  if (masked != layout.masked.end() && *masked == point) return -1;
  const Index present = point - (masked - layout.masked.begin());
  return layout.complex ? 2 * present + (imaginary ? 1 : 0) : present;
}

void DrawMesh(const StateLayout& layout, Picture& picture) {
  const Raster raster(*layout.mesh, kMostImageCells);
  picture.kind =
      raster.y.coordinates.size() > 1 ? Picture::kImage : Picture::kProfile;
  picture.x = raster.x;
  picture.y = raster.y;
  picture.note = raster.note;
  std::vector<StateLayout::Component> all = layout.Components();
  // In a plane, the third component of a vector is nearly always zero.
  std::erase_if(all, [&](const StateLayout::Component& one) {
    return raster.flat && one.field->components == 3 &&
           one.index == raster.normal;
  });
  if (std::ssize(all) > kMostFieldParts) {
    picture.note += fmt::format(" The first {} of {} components are shown.",
                                kMostFieldParts, all.size());
    all.resize(kMostFieldParts);
  }
  std::unordered_map<Index, Index> drawn = {{-1, -1}};
  for (const StateLayout::Component& one : all) {
    std::vector<Part> parts = {{one.name(), one.points.begin}};
    for (const Part& part : layout.complex ? SplitComplex(parts) : parts) {
      picture.parts.push_back(part.name);
      for (const Index site : raster.sites(one.field->on_cells)) {
        const Index value =
            site < 0 ? -1 : ValueAt(layout, part.point + site, part.imaginary);
        const auto [place, fresh] =
            drawn.try_emplace(value, picture.values.size());
        if (fresh) picture.values.push_back(value);
        picture.cells.push_back(place->second);
      }
    }
  }
}

}  // namespace

Picture::Picture(const StateLayout& layout) {
  if (layout.mesh) {
    DrawMesh(layout, *this);
    return;
  }
  std::vector<Direction> directions = DirectionsOf(layout);
  std::vector<Part> chosen = TakeParts(layout, directions, note);
  if (layout.complex) chosen = SplitComplex(chosen);
  Index cut = 0;
  for (; directions.size() > 2; directions.erase(directions.begin())) {
    const Index middle = directions[0].length / 2;
    cut += middle * directions[0].stride;
    note += fmt::format(" The cut is at {}.", NameAlong(directions[0], middle));
  }
  kind = static_cast<Kind>(directions.size());
  directions.insert(directions.begin(), 2 - directions.size(), {});
  Direction& up = directions[0];
  Direction& across = directions[1];
  if (kind == kImage && PointsUp(across.axis)) std::swap(up, across);

  const Index most =
      kind == kImage ? kMostImageCells / std::ssize(chosen) : kMostProfileCells;
  while (up.count() * across.count() > most) {
    Direction& longer = up.count() > across.count() ? up : across;
    longer.step += 1 + longer.step / 16;
  }
  if (up.step * across.step > 1)
    note += fmt::format(" One point in {} is drawn.", up.step * across.step);
  x = Thinned(across);
  y = Thinned(up);

  for (const Part& part : chosen) {
    parts.push_back(part.name);
    for (Index i = 0; i < up.length; i += up.step) {
      for (Index j = 0; j < across.length; j += across.step) {
        const Index point =
            part.point + cut + i * up.stride + j * across.stride;
        const Index value = ValueAt(layout, point, part.imaginary);
        cells.push_back(value < 0 ? -1 : std::ssize(values));
        if (value >= 0) values.push_back(value);
      }
    }
  }
}

}  // namespace orrery::report
