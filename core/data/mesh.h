// Where the values of a state lie, if that is no regular grid.

#ifndef ORRERY_CORE_DATA_MESH_H_
#define ORRERY_CORE_DATA_MESH_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/array.h"

namespace orrery {

// The names of a model's arrays that hold its mesh start with this.
inline constexpr std::string_view kMeshPrefix = "mesh_";

// A scalar, vector or tensor at each of a mesh's cells, or at each of its
// points. Those are its sites.
struct MeshField {
  std::string name;
  Index components = 1;
  bool on_cells = false;

  // "p", "U_x" or "stress_4".
  std::string NameOf(Index component) const;

  bool operator==(const MeshField&) const = default;
};

// Immutable. A cloud of points has no cells.
class Mesh {
 public:
  // The arrays, which docs/meshes.md lists, may come from anywhere: they are
  // checked. Null if there is no "mesh_points" among them.
  static absl::StatusOr<std::shared_ptr<const Mesh>> Load(
      const NamedArrays& arrays);
  // The same, without a copy.
  static absl::StatusOr<std::shared_ptr<const Mesh>> Take(NamedArrays arrays);
  const NamedArrays& arrays() const { return arrays_; }

  Index cells() const { return std::ssize(ends_); }
  // (sites, 3). A cell lies at the mean of its points.
  MatrixView Sites(bool on_cells) const;
  std::span<const Index> PointsOf(Index cell) const;
  // 2 for a surface, and 0 for a cloud.
  int dimension() const;
  // (sites): the volume, area or length that each stands for, with a mean of 1.
  Vector Weights(bool on_cells) const;
  // The first of the sites that lies elsewhere in `other`, which has as many,
  // by more than files round them. -1 if there is none.
  Index FirstMoved(const Mesh& other, bool on_cells) const;
  // The one that is nearest to `place`, in as many coordinates as that has.
  Index NearestSite(const Vector& place, bool on_cells) const;

 private:
  Mesh() = default;
  absl::Status CheckFaces() const;

  NamedArrays arrays_;
  // Parts of those.
  std::span<const double> points_;
  std::span<const Index> connectivity_;
  std::span<const Index> ends_;
  std::span<const Index> types_;
  std::span<const double> volumes_;
  Matrix centers_;  // (cells, 3)
};

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_MESH_H_
