#include "core/formats/places.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/check_range.h"
#include "core/formats/common/names.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// Each costs a pass over the sites.
constexpr Index kMostPlaces = 1000;
constexpr Index kMostGridPoints = 1 << 26;

// For each of the last axes of the shape, which of x, y and z it runs along.
std::vector<Index> DirectionsInSpace(const std::vector<StateAxis>& axes,
                                     Index count) {
  std::vector<Index> usual(count);
  std::vector<Index> named;
  for (Index i = 0; i < count; ++i) {
    usual[i] = count - 1 - i;
    const std::string name =
        std::ssize(axes) == count ? absl::AsciiStrToLower(axes[i].name) : "";
    if (name.size() == 1 && name[0] >= 'x' && name[0] <= 'z' &&
        std::ranges::count(named, name[0] - 'x') == 0)
      named.push_back(name[0] - 'x');
  }
  return std::ssize(named) == count ? named : usual;
}

// Lines, quadrilaterals or hexahedra between the points of a grid.
void AddGridCells(const StateLayout& grid, NamedArrays& arrays) {
  std::vector<Index>
      strides;  // Of the axes with several points, the last first.
  for (Index axis = std::ssize(grid.shape) - 1, stride = 1; axis >= 0;
       stride *= grid.shape[axis--]) {
    if (grid.shape[axis] > 1) strides.push_back(stride);
  }
  if (strides.empty()) return;
  std::vector<Index> connectivity;
  std::vector<Index> ends;
  for (Index point = 0; point < grid.points(); ++point) {
    const std::vector<Index> position = grid.PositionOf(point);
    if (!std::ranges::equal(position, grid.shape, [](Index i, Index n) {
          return n == 1 || i + 1 < n;
        }))
      continue;
    for (unsigned corner = 0; corner < 1U << strides.size(); ++corner) {
      // VTK goes round each face.
      const unsigned bits = corner ^ (corner >> 1 & 1);
      Index& index = connectivity.emplace_back(point);
      for (size_t d = 0; d < strides.size(); ++d)
        index += (bits >> d & 1) * strides[d];
    }
    ends.push_back(std::ssize(connectivity));
  }
  const Index type = std::array{3, 9, 12}[strides.size() - 1];
  arrays["mesh_types"] = ToArray(std::vector(ends.size(), type));
  arrays["mesh_volumes"] = ToArray(Vector(Vector::Ones(std::ssize(ends))));
  arrays["mesh_connectivity"] = ToArray(std::move(connectivity));
  arrays["mesh_offsets"] = ToArray(std::move(ends));
}

absl::StatusOr<Vector> ParseCoordinates(const std::string& place) {
  const size_t at = place.rfind('@');
  const std::vector<std::string> words =
      absl::StrSplit(place.substr(at + 1), ':');
  Vector coordinates(words.size());
  bool sound = at != std::string::npos && words.size() <= 3;
  for (size_t i = 0; sound && i < words.size(); ++i)
    sound = absl::SimpleAtod(words[i], &coordinates[i]);
  if (sound && coordinates.allFinite()) return coordinates;
  return InvalidArgument(
      "'{}' is no place: write it as FIELD@X:Y or FIELD@X:Y:Z",
      Printable(place));
}

}  // namespace

absl::StatusOr<StateLayout> AsMesh(StateLayout layout) {
  if (layout.mesh) return layout;
  StateLayout grid;
  grid.shape.assign(layout.shape.begin() +
                        (layout.names.empty() || layout.shape.empty() ? 0 : 1),
                    layout.shape.end());
  const Index count = std::ssize(grid.shape);
  if (count < 1 || count > 3 || grid.points() > kMostGridPoints ||
      !layout.fields.empty() || !layout.variable_points.empty())
    return InvalidArgument(
        "the state is neither on a mesh nor on a grid of up to three axes");
  const std::vector<Index> directions = DirectionsInSpace(layout.axes, count);
  Matrix points = Matrix::Zero(grid.points(), 3);
  for (Index point = 0; point < points.rows(); ++point) {
    const std::vector<Index> position = grid.PositionOf(point);
    for (Index i = 0; i < count; ++i) {
      const Index axis = i + std::ssize(layout.axes) - count;
      const bool known =
          axis >= 0 &&
          std::ssize(layout.axes[axis].coordinates) == grid.shape[i];
      points(point, directions[i]) =
          known ? layout.axes[axis].coordinates[position[i]]
                : static_cast<double>(position[i]);
    }
  }
  NamedArrays arrays = {{"mesh_points", ToArray(points)}};
  AddGridCells(grid, arrays);
  ASSIGN_OR_RETURN(layout.mesh, Mesh::Take(std::move(arrays)));
  for (const std::string& name : layout.names) layout.fields.push_back({name});
  if (layout.names.empty())
    layout.fields = {{layout.quantity.empty() ? "state" : layout.quantity}};
  return layout;
}

absl::StatusOr<std::vector<Index>> FindPlaces(
    const StateLayout& layout, const std::vector<std::string>& places) {
  RETURN_IF_ERROR(CheckRange<Index>("the number of places", std::ssize(places),
                                    0, kMostPlaces));
  ASSIGN_OR_RETURN(const StateLayout meshed, AsMesh(layout));
  const MatrixView all = meshed.mesh->Sites(/*on_cells=*/false);
  const Vector low = all.colwise().minCoeff();
  const Vector high = all.colwise().maxCoeff();
  std::vector<Index> points;
  for (const std::string& place : places) {
    ASSIGN_OR_RETURN(const Vector at, ParseCoordinates(place));
    const Index n = at.size();
    if ((low.head(n) - at).cwiseMax(at - high.head(n)).maxCoeff() >
        0.01 * (high - low).maxCoeff()) {
      return InvalidArgument(
          "'{}' is outside the mesh, which reaches from {:g} to {:g}",
          Printable(place), fmt::join(low, ":"), fmt::join(high, ":"));
    }
    const std::string name = place.substr(0, place.rfind('@'));
    const size_t before = points.size();
    std::vector<std::string> names;
    for (const StateLayout::Component& one : meshed.Components()) {
      names.push_back(one.name());
      if (name.empty() || name == one.field->name || name == names.back())
        points.push_back(one.points.begin +
                         meshed.mesh->NearestSite(at, one.field->on_cells));
    }
    if (points.size() == before)
      return InvalidArgument("there is no field '{}', only {}", Printable(name),
                             ListNames(names));
  }
  return points;
}

}  // namespace orrery
