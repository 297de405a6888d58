#ifndef ORRERY_CORE_DATA_LAYOUT_H_
#define ORRERY_CORE_DATA_LAYOUT_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/matrix.h"
#include "core/data/drivers.h"
#include "core/data/mesh.h"

namespace orrery {

// Where the points along one axis of a field lie.
struct StateAxis {
  std::string name;
  std::string unit = {};
  // One for each point, rising or falling. Empty if they are unknown.
  std::vector<double> coordinates = {};

  bool operator==(const StateAxis&) const = default;
};

// The range of an angle, whose two ends are one point.
struct Turn {
  double low = 0;
  double high = 0;

  bool operator==(const Turn&) const = default;
};

// A longer axis goes without coordinates, which every message would carry.
inline constexpr Index kMostCoordinates = 8192;

// What the N values of a snapshot mean. The numerics see only the flat values:
// the points of `shape` in C order, without the masked ones, and two values
// (real, imaginary) for each complex point.
struct StateLayout {
  // The axes after time. Empty for a scalar series.
  std::vector<Index> shape;
  // The names along the first axis of `shape`: a table's columns, or the
  // variables that were joined. Empty if they have none.
  std::vector<std::string> names;
  // The points that are missing at all times, as rising flat indices.
  std::vector<Index> masked;
  bool complex = false;
  // The time between snapshots, if known, and its unit, if it has one.
  std::optional<double> dt;
  std::string time_unit;
  // For pictures, where the file tells: what the values are, their unit, and
  // the last axes of `shape`.
  std::string quantity;
  std::string unit;
  std::vector<StateAxis> axes;
  // The unit of each of `names`, where they differ.
  std::map<std::string, std::string> units;
  // The arrays of a file that it was read from, as --var names them.
  std::vector<std::string> variables;
  // The points of each, if they differ in shape and were joined in a flat row.
  std::vector<Index> variable_points;
  // Those of `names` that the file declares periodic.
  std::map<std::string, Turn> angles;
  // What the trajectories carry beside their states: see forcing.h.
  Drivers drivers;
  // For a state on a mesh: its fields, whose components follow one another,
  // each with a point for each site. They mean nothing without the mesh.
  std::vector<MeshField> fields;
  std::shared_ptr<const Mesh> mesh;

  // The product of `shape`.
  Index points() const;
  // N.
  Index size() const;
  // dt, or 1 if it is unknown.
  double step() const { return dt.value_or(1); }

  const std::string& UnitOf(const std::string& name) const {
    return units.contains(name) ? units.at(name) : unit;
  }

  // The flat index in `shape` of the point that holds one of the N values.
  Index PointOf(Index value) const;
  // "column 3", "column 'lift'" or "column 273 (point 4, 17)", for messages.
  std::string DescribeValue(Index value) const;
  std::string DescribePoint(Index point) const;
  // A flat index as an index along each axis of `shape`.
  std::vector<Index> PositionOf(Index point) const;

  // A named column or variable, and which of the N values are its own.
  struct Group {
    std::string name;
    Range values;
  };
  // Those that have any. Empty if the state has no names. On a mesh, they are
  // the fields.
  std::vector<Group> Groups() const;

  // One component of a field, and which of the points are its own.
  struct Component {
    const MeshField* field;
    Index index;
    Range points;

    std::string name() const { return field->NameOf(index); }
  };
  // Empty without a mesh.
  std::vector<Component> Components() const;
  // Those fields on that mesh, with the shape (components, sites) if they share
  // their sites.
  static StateLayout OnMesh(std::shared_ptr<const Mesh> mesh,
                            std::vector<MeshField> fields);

  // The stretches of values that are not masked, as columns of a whole field.
  std::vector<Range> UnmaskedColumns() const;
  // Whole fields from states (rows, N), with NaN at the masked points:
  // (rows, points()), or twice as wide if they are complex.
  Matrix Unmask(ConstMatrixRef states) const;

  // The layout of several such states side by side, as one. Their names end in
  // "_" and one of `parts`, unless that is empty.
  StateLayout Stacked(const std::vector<std::string>& parts) const;

  bool operator==(const StateLayout&) const = default;
};

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_LAYOUT_H_
