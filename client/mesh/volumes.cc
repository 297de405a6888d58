#include "client/mesh/volumes.h"

#include <vtkCell3D.h>
#include <vtkCellData.h>
#include <vtkCellSizeFilter.h>
#include <vtkDoubleArray.h>
#include <vtkGenericCell.h>
#include <vtkSmartPointer.h>
#include <vtkVector.h>
#include <vtkVectorOperators.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>

namespace orrery::mesh {
namespace {

using Ids = std::span<const vtkIdType>;

// The corners of each face, as places among a cell's points. None unless such
// cells are solids with straight edges.
std::vector<std::vector<vtkIdType>> FacesOfType(int type) {
  const auto cell =
      vtkSmartPointer<vtkCell>::Take(vtkGenericCell::InstantiateCell(type));
  auto* const solid = vtkCell3D::SafeDownCast(cell);
  std::vector<std::vector<vtkIdType>> faces;
  if (solid == nullptr || type == VTK_CONVEX_POINT_SET || type == VTK_VOXEL)
    return faces;
  faces.resize(solid->GetNumberOfFaces());
  for (vtkIdType i = 0; i < std::ssize(faces); ++i) {
    const vtkIdType* corners = nullptr;
    const vtkIdType count = solid->GetFacePoints(i, corners);
    faces[i].assign(corners, corners + count);
  }
  return faces;
}

// Adds up the pyramids from a cell's middle to its faces, as solvers do.
class Solids {
 public:
  explicit Solids(vtkUnstructuredGrid& grid)
      : grid_(grid), points_(grid.GetNumberOfPoints()) {
    for (vtkIdType i = 0; i < std::ssize(points_); ++i)
      grid.GetPoint(i, points_[i].GetData());
  }

  std::optional<double> Volume(vtkIdType cell) {
    vtkIdType count = 0;
    const vtkIdType* ids = nullptr;
    grid_.GetCellPoints(cell, count, ids);
    const vtkVector3d apex = Middle(Ids(ids, count));
    double volume = 0;
    const int type = grid_.GetCellType(cell);
    if (type == VTK_POLYHEDRON) {
      const vtkIdType* stream = grid_.GetFaces(cell);
      for (vtkIdType left = *stream++; left > 0; --left, stream += 1 + *stream)
        volume += Pyramid(apex, Ids(stream + 1, *stream));
      return volume;
    }
    if (!faces_.contains(type)) faces_[type] = FacesOfType(type);
    for (const auto& face : faces_[type]) {
      corners_.resize(face.size());
      for (size_t i = 0; i < face.size(); ++i) corners_[i] = ids[face[i]];
      volume += Pyramid(apex, corners_);
    }
    return faces_[type].empty() ? std::nullopt : std::optional(volume);
  }

 private:
  vtkVector3d Middle(Ids ids) const {
    vtkVector3d sum(0.0);
    for (const vtkIdType id : ids) sum = sum + points_[id];
    return sum * (1 / static_cast<double>(ids.size()));
  }

  double Pyramid(const vtkVector3d& apex, Ids face) const {
    vtkVector3d area(0.0);
    for (size_t i = 2; i < face.size(); ++i)
      area = area + (points_[face[i - 1]] - points_[face[0]])
                        .Cross(points_[face[i]] - points_[face[0]]);
    return std::abs(area.Dot(Middle(face) - apex)) / 6;
  }

  vtkUnstructuredGrid& grid_;
  std::vector<vtkVector3d> points_;
  std::map<int, std::vector<std::vector<vtkIdType>>> faces_;
  std::vector<vtkIdType> corners_;
};

// It knows every kind of cell, but takes fifty times as long for a solid.
std::vector<double> VolumesByVtk(vtkUnstructuredGrid& grid) {
  const auto sizes = vtkSmartPointer<vtkCellSizeFilter>::New();
  sizes->SetInputData(&grid);
  sizes->Update();
  vtkCellData& found =
      *vtkDataSet::SafeDownCast(sizes->GetOutput())->GetCellData();
  std::vector<double> volumes;
  for (const char* name : {"Volume", "Area", "Length", "VertexCount"}) {
    const double* first =
        vtkDoubleArray::SafeDownCast(found.GetArray(name))->GetPointer(0);
    volumes.assign(first, first + grid.GetNumberOfCells());
    if (std::ranges::any_of(volumes, [](double size) { return size != 0; }))
      break;
  }
  return volumes;
}

}  // namespace

std::vector<double> VolumesOf(vtkUnstructuredGrid& grid) {
  Solids solids(grid);
  std::vector<double> volumes(grid.GetNumberOfCells());
  for (vtkIdType cell = 0; cell < std::ssize(volumes); ++cell) {
    const std::optional<double> volume = solids.Volume(cell);
    if (!volume) return VolumesByVtk(grid);
    volumes[cell] = *volume;
  }
  return volumes;
}

}  // namespace orrery::mesh
