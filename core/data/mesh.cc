#include "core/data/mesh.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/data/array_reader.h"

namespace orrery {
namespace {

// Text files often keep six digits.
constexpr double kPlaceRounding = 1e-5;

bool AllBelow(std::span<const Index> indices, Index end) {
  return std::ranges::all_of(indices,
                             [&](Index i) { return i >= 0 && i < end; });
}

}  // namespace

std::string MeshField::NameOf(Index component) const {
  if (components == 1) return name;
  return components <= 3 ? name + "_" + "xyz"[component]
                         : fmt::format("{}_{}", name, component);
}

absl::StatusOr<std::shared_ptr<const Mesh>> Mesh::Load(
    const NamedArrays& arrays) {
  if (!arrays.contains("mesh_points")) return nullptr;
  NamedArrays own;
  for (const auto& [name, array] : arrays) {
    if (name.starts_with(kMeshPrefix)) own[name] = array;
  }
  return Take(std::move(own));
}

absl::StatusOr<std::shared_ptr<const Mesh>> Mesh::Take(NamedArrays arrays) {
  const std::shared_ptr<Mesh> mesh(new Mesh);
  mesh->arrays_ = std::move(arrays);
  ArrayReader reader(mesh->arrays_);
  mesh->points_ = reader.View("mesh_points", {kAnyLength, 3}).values;
  if (reader.Has("mesh_offsets")) {
    mesh->ends_ = reader.View<Index>("mesh_offsets", {kAnyLength}).values;
    mesh->connectivity_ =
        reader.View<Index>("mesh_connectivity", {kAnyLength}).values;
    mesh->types_ = reader.View<Index>("mesh_types", {mesh->cells()}).values;
    mesh->volumes_ = reader.View("mesh_volumes", {mesh->cells()}).values;
  }
  RETURN_IF_ERROR(reader.status());
  const MatrixView points = mesh->Sites(/*on_cells=*/false);
  const std::span<const Index> ends = mesh->ends_;
  if (points.rows() == 0 || !AllBelow(mesh->connectivity_, points.rows()) ||
      !AllBelow(mesh->types_, 256) ||
      std::ranges::adjacent_find(ends, std::greater_equal()) != ends.end() ||
      (!ends.empty() &&
       (ends.front() < 1 || ends.back() != std::ssize(mesh->connectivity_)))) {
    return InvalidArgument(
        "the mesh must have points, and each of its cells must list some of "
        "them");
  }
  RETURN_IF_ERROR(mesh->CheckFaces());
  mesh->centers_.resize(mesh->cells(), 3);
  for (Index cell = 0; cell < mesh->cells(); ++cell) {
    Eigen::RowVector3d sum = Eigen::RowVector3d::Zero();
    for (const Index point : mesh->PointsOf(cell)) sum += points.row(point);
    mesh->centers_.row(cell) =
        sum / static_cast<double>(mesh->PointsOf(cell).size());
  }
  return mesh;
}

// Nothing here reads the faces, which only pass through to files.
absl::Status Mesh::CheckFaces() const {
  ArrayReader reader(arrays_);
  if (reader.Has("mesh_faces") || reader.Has("mesh_faceoffsets")) {
    reader.View<Index>("mesh_faces", {kAnyLength});
    reader.View<Index>("mesh_faceoffsets", {cells()});
  }
  return reader.status();
}

MatrixView Mesh::Sites(bool on_cells) const {
  return {on_cells ? centers_.data() : points_.data(),
          on_cells ? cells() : std::ssize(points_) / 3, 3,
          Eigen::OuterStride<>(3)};
}

std::span<const Index> Mesh::PointsOf(Index cell) const {
  const Index first = cell > 0 ? ends_[cell - 1] : 0;
  return connectivity_.subspan(first, ends_[cell] - first);
}

// By VTK's numbers for the types of cell.
int Mesh::dimension() const {
  const Index type = types_.empty() ? 0 : types_[0];
  if (type <= 2) return 0;
  const auto among = [&](std::initializer_list<Index> types) {
    return std::ranges::count(types, type) > 0;
  };
  if (type <= 4 || among({21, 35, 68, 75})) return 1;
  return type <= 9 || among({22, 23, 28, 30, 34, 36, 69, 70, 76, 77}) ? 2 : 3;
}

Vector Mesh::Weights(bool on_cells) const {
  Vector weights = Vector::Zero(Sites(on_cells).rows());
  for (Index cell = 0; cell < cells(); ++cell) {
    const double volume = std::abs(volumes_[cell]);
    if (on_cells) weights[cell] = volume;
    for (const Index point :
         on_cells ? std::span<const Index>() : PointsOf(cell))
      weights[point] += volume / static_cast<double>(PointsOf(cell).size());
  }
  const double mean = weights.mean();
  if (!std::isnormal(mean)) return Vector::Ones(weights.size());
  // A site without a volume must not be divided away.
  return (weights / mean).cwiseMax(1e-12);
}

Index Mesh::FirstMoved(const Mesh& other, bool on_cells) const {
  const MatrixView own = Sites(on_cells);
  const MatrixView theirs = other.Sites(on_cells);
  const double slack = kPlaceRounding * own.cwiseAbs().maxCoeff();
  for (Index i = 0; i < own.rows(); ++i) {
    if ((own.row(i) - theirs.row(i)).cwiseAbs().maxCoeff() > slack) return i;
  }
  return -1;
}

Index Mesh::NearestSite(const Vector& place, bool on_cells) const {
  Index nearest = 0;
  (Sites(on_cells).leftCols(place.size()).rowwise() - place)
      .rowwise()
      .squaredNorm()
      .minCoeff(&nearest);
  return nearest;
}

}  // namespace orrery
